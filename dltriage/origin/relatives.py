"""Code that is not on a value's trail but has to change with it: comparisons, counterparts and other callers."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tracer import Tracer
from dltriage.origin.writes import place_of, writes_in

_HELD_OUT = re.compile(r"(?<![a-z])(validation|valid|val|test|dev|eval|holdout|va|te)(?![a-z])", re.IGNORECASE)
_RECENT_CELLS = 200


def _steps(tracer: Tracer, near: Trail, mentioning: str) -> Iterator[Step]:
    """Every node of the recent cells, and of the files on a trail, whose text has `mentioning` in it."""
    newest: dict[object, Source] = {}
    for source in (
        *(run.source for run in tracer.history.executions[-_RECENT_CELLS:]),
        *(step.source for step in near),
    ):
        newest[source.path or source.cell_id or source.text] = source
    known = {step.scope.function: step.scope for step in reversed(near.steps) if step.scope.function}
    for source in {source.text: source for source in newest.values()}.values():
        for node in ast.walk(source.tree) if mentioning in source.text else ():
            if isinstance(node, ast.expr):
                yield Step(node, known.get(source.function_of(node)) or tracer.scope_at(source, node))  # type: ignore[arg-type]


def comparisons_with(tracer: Tracer, trail: Trail, value: int) -> list[Step]:
    """Where a variable of the trail is tested against `value`: the step of the number in `labels != -1`."""
    known = {syntax.last_name(step.node) or step.variable for step in trail} | {
        part for step in trail for part in step.path if isinstance(part, str)
    }
    found = []
    for step in _steps(tracer, trail, ""):
        node = step.node
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
            tested, against = node.left, node.comparators[0]
        elif isinstance(node, ast.Call) and step.callee_name in ("eq", "ne") and len(node.args) == 1:
            tested, against = node.func, node.args[0]
        else:
            continue
        words = {syntax.last_name(inner) or syntax.string(inner) for inner in ast.walk(tested)} - {None, ""}
        other = Step(against, step.scope)
        if words & known and other.equals(value):
            found.append(other)
    return found


def keywords_with(tracer: Tracer, trail: Trail, name: str, value: int) -> list[Step]:
    """Where any call is given `name=value`."""
    calls = (step for step in _steps(tracer, trail, name) if isinstance(step.node, ast.Call))
    given = (Step(found, step.scope) for step in calls if (found := syntax.argument(step.node, None, name)))  # type: ignore[arg-type]
    return [step for step in given if step.equals(value)]


def counterparts_of(tracer: Tracer, trail: Trail, step: Step) -> list[Step]:
    """The same expression written for another split: `test["y"].values` beside `train["y"].values`."""
    pattern = _outline(step.node)
    return [
        other
        for other in _steps(tracer, trail, "")
        if type(other.node) is type(step.node)
        and (span_of(other.node), other.source.text) != (span_of(step.node), step.source.text)
        and _outline(other.node) == pattern
    ]


def calls_like(tracer: Tracer, trail: Trail, call: Step) -> list[Step]:
    """The other calls of the same function or object."""
    callee = call.source.segment(getattr(call.node, "func", call.node))
    return [
        other
        for other in _steps(tracer, trail, callee)
        if isinstance(other.node, ast.Call)
        and other.source.segment(other.node.func) == callee
        and (span_of(other.node), other.source.text) != (span_of(call.node), call.source.text)
    ]


def sign_tests(step: Step) -> bool:
    """Whether the code around `step` tells negative values from the rest, as `labels >= 0` does."""
    comparisons = (node for node in ast.walk(step.scope.function or step.source.tree) if isinstance(node, ast.Compare))
    return any(
        isinstance(node.ops[0], (ast.GtE, ast.Lt)) and syntax.number(node.comparators[0]) == 0 for node in comparisons
    )


def calls_named(tracer: Tracer, *names: str) -> list[Step]:
    return [step for name in names for step in _steps(tracer, Trail(), name) if step.callee_name == name]


def expressions(tracer: Tracer, mentioning: str = "") -> Iterator[Step]:
    """Every expression of the recent cells whose cell has `mentioning` in it."""
    return _steps(tracer, Trail(), mentioning)


def around(step: Step) -> Iterator[Step]:
    """Every expression and statement of the function or cell that `step` is in, in source order."""
    nodes = syntax.walk_scope(step.scope.function or step.source.tree)
    return (Step(node, step.scope) for node in nodes if isinstance(node, (ast.expr, ast.stmt)))


def is_read_once(tracer: Tracer, step: Step) -> bool:
    """Whether a variable, attribute or key has no other reader, so that changing it changes only this use."""
    node, function = step.node, step.scope.function
    if (
        isinstance(node, ast.Name)
        and function
        and (node.id in syntax.all_parameters(function) or writes_in(function, node.id))
    ):
        return times_read(step, node.id) == 1
    word = syntax.string(getattr(node, "slice", None)) or syntax.last_name(node)
    others = (other.node for other in _steps(tracer, Trail([step]), word))
    reads = (
        other for other in others if type(other) is type(node) and isinstance(getattr(other, "ctx", None), ast.Load)
    )
    return (
        sum(word == (syntax.string(getattr(other, "slice", None)) or syntax.last_name(other)) for other in reads) == 1
    )


def top_level_cause(tracer: Tracer, step: Step) -> Step | None:
    """The code at the top level of a cell that makes `step` run."""
    for _ in range(4):
        function = step.source.enclosing(step.node, ast.FunctionDef)
        if function is None:
            return step
        holder = step.source.parent(function)
        name = holder.name if isinstance(holder, ast.ClassDef) and function.name == "__init__" else function.name
        if not (sites := list(tracer.call_sites(name, step.source))):
            break
        step = Step(*sites[-1])
    return None


def is_field_read(tracer: Tracer, trail: Trail, name: str) -> bool:
    """Whether any code reads an attribute or key of this name."""
    nodes = (step.node for step in _steps(tracer, trail, name) if isinstance(getattr(step.node, "ctx", None), ast.Load))
    return any(name in (getattr(node, "attr", None), syntax.string(getattr(node, "slice", None))) for node in nodes)


def times_read(step: Step, name: str) -> int:
    """How often the function or cell of `step` reads the variable `name`."""
    nodes = ast.walk(step.scope.function or step.source.tree)
    return sum(isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load) for node in nodes)


def is_defined_at(tracer: Tracer, step: Step, expression: Step) -> bool:
    """Whether `expression` could be written in the place of `step` and mean the same."""
    for name in syntax.names_in(expression.node):
        there = Step(step.source.stand_in(name, step.node), step.scope)
        if there.value is not Step(expression.source.stand_in(name, expression.node), expression.scope).value:
            return False
        if name in step.scope.globals and not tracer.trace(there).steps[1:]:
            return False
    return True


def training_names(name: str) -> list[str]:
    """What a held-out split's counterpart would be called: `y_train` for `y_val`."""
    if not _HELD_OUT.search(name) and not re.match("val|test", name):
        return []
    pattern = _HELD_OUT if _HELD_OUT.search(name) else re.compile("^(valid|val|test)")
    return [pattern.sub(word, name) for word in ("train", "training", "tr", "trn", "fit", "TRAIN")]


def _outline(node: ast.AST) -> str:
    """A node's syntax without the words that tell one split from another."""
    text = ast.unparse(node)
    column = place_of(node.value if isinstance(node, ast.Attribute) else node)
    if column and any(isinstance(part, str) for part in column[1]):
        text = text.replace(column[0], "", 1)
    return re.sub(r"(?i)(?<![a-z])(training|train|trn|tr|fit)(?![a-z])", "", _HELD_OUT.sub("", text))


def same_but_split(first: ast.AST, second: ast.AST) -> bool:
    return isinstance(first, ast.expr) and type(first) is type(second) and _outline(first) == _outline(second)
