"""Samples that are cut from one long series, of which the last run past its end."""

from __future__ import annotations

import ast

from dltriage.causes.cause import Cause
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.mismatch.samples import Samples
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import own_attributes


def cut_off_windows(samples: Samples, trail: Trail, shapes: dict[object, tuple[int, ...]]) -> Cause | None:
    """Padding them would train on targets that are not there."""
    window = next(filter(_is_a_window, trail), None)
    rows = sorted(row for row in shapes if type(row) is int)
    if window is None or not rows:
        return None
    short = [row for row in rows if shapes[row] != shapes[rows[0]]]
    tail = [shapes[row] for row in short]
    if not short or short != rows[-len(short) :] or tail != sorted(tail, reverse=True) or tail[0] > shapes[rows[0]]:
        return None
    counted = _length_of(window)
    mend = []
    if counted and samples.is_whole and (excess := _in_terms_of(samples.dataset, len(short))):
        text = f"{changes.operand(counted.source, counted.node)} - {excess}"
        mend = [changes.replace(counted.source, counted.node, text)]
    return Cause(
        say("From row {row} on, the windows run past the end of the data", row=short[0]),
        say("`__len__` counts places at which `{code}` has no whole window left.", code=window.brief),
        [counted, window],
        changes.make_patch(say("Count only whole windows"), mend, say("the incomplete ones may be left out")),
    )


def _is_a_window(step: Step) -> bool:
    cut, function = getattr(step.node, "slice", None), step.scope.function
    cut = cut.elts[0] if isinstance(cut, ast.Tuple) and cut.elts else cut
    if function is None or getattr(function, "name", "") != "__getitem__" or not isinstance(cut, ast.Slice):
        return False
    index = set(syntax.positional_parameters(function)[1:])
    for node in syntax.walk_scope(function):  # as in `end = i + width`
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp) and syntax.names_in(node.value) & index:
            is_looked_up = any(isinstance(inner, ast.Subscript) for inner in ast.walk(node.value))
            index |= set() if is_looked_up else syntax.names_in(node.targets[0])
    is_moving = all(bound and syntax.names_in(bound) & index for bound in (cut.lower, cut.upper))
    return is_moving and not any(isinstance(node, ast.Subscript) for node in ast.walk(cut))  # as in `offsets[i]`


def _length_of(window: Step) -> Step | None:
    owner = window.source.enclosing(window.node, ast.ClassDef)
    methods = [node for node in getattr(owner, "body", []) if getattr(node, "name", "") == "__len__"]
    results = [node.value for method in methods for node in ast.walk(method) if isinstance(node, ast.Return)]
    return Step(results[0], window.scope) if len(results) == 1 and results[0] else None


def _in_terms_of(dataset: object, count: int) -> str | None:
    """By the one attribute that is the window's length, so that it holds for other datasets of the class."""
    numbers = {name: value for name, value in own_attributes(dataset).items() if type(value) is int and value > 1}
    for offset, form in ((0, "self.{}"), (1, "self.{} + 1"), (-1, "self.{} - 1")):
        if len(names := [name for name, value in numbers.items() if value == count + offset]) == 1:
            return form.format(names[0])
    return None
