"""The training split is encoded, and the validation or test split is not.

The rule follows the labels of both splits and looks for a step that only the training split goes through: a mapping, a
shift, an encoder, a transform in a list. The patch gives the other split the same step.
"""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say, shorten
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.paths import first_field
from dltriage.origin.steps import Step, Trail, unique
from dltriage.report import Finding

_ENCODING_CALLS = frozenset(
    "apply bucketize factorize fit_transform get index map replace searchsorted transform where".split()
)
Gap = tuple[Step, str, list[Change]]  # where the held-out split lacks a step, that step's text, and the mend


class SplitNotEncoded(RangeRule):
    name = "split-not-encoded"
    families = ("label", "embedding", "probability")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        for step in mismatch.trail:
            for name, counterpart, healthy in _training_trails(mismatch, step):
                for where, missing, mend in _gaps(step, name, counterpart, healthy, mismatch.trail):
                    slots = {"split": name, "train": counterpart, "step": shorten(missing, 60)}
                    origins = [where, *(own for own in step.children if own.write), *healthy.steps[1:2]]
                    return self._describe(mismatch, slots, origins, mend)
        return self._among_parts(mismatch)

    def _among_parts(self, mismatch: RangeMismatch) -> Finding | None:
        """Datasets of one class that are joined, of which only some are told how to encode."""
        made = unique(step for step in mismatch.trail if step.write and step.callee_name[:1].isupper())
        for good, bad in itertools.permutations(made, 2):
            if good.callee_name != bad.callee_name or not isinstance(bad.node, ast.Call):
                continue
            for given in getattr(good.node, "keywords", []):
                is_lacking = given.arg and not syntax.keyword(bad.node, given.arg)
                if is_lacking and _maps_the_offenders(mismatch, Step(given.value, good.scope), given.arg):
                    slots = {"split": bad.variable, "train": good.variable, "step": good.source.segment(given)}
                    mend = builders.with_keywords(bad, **{given.arg: good.source.segment(given.value)})
                    return self._describe(mismatch, slots, [bad, good], mend)
        return None

    def _describe(
        self, mismatch: RangeMismatch, slots: dict[str, Any], origins: list[Step], mend: list[Change]
    ) -> Finding:
        title = say("Encode `{split}` as `{train}` is encoded", **slots)
        return self.finding(
            mismatch,
            say("`{split}` was never encoded the way `{train}` was", **slots),
            say("`{train}` goes through `{step}`, and `{split}` does not, so it still holds the raw values.", **slots),
            say("Give every split the same encoding, fitted on the training split."),
            origins=origins,
            patches=[changes.make_patch(title, mend, say("both splits start from the same raw codes"))],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _maps_the_offenders(mismatch: RangeMismatch, given: Step, keyword: str) -> bool:
    tables = (given.scope.lookup(name, given.node) for name in syntax.names_in(given.node))
    keys = {key for table in tables if type(table) is dict for key in table if type(key) is int}
    return set(mismatch.offenders) <= keys or (mismatch.family == "label" and keyword == "target_transform")


def _training_trails(mismatch: RangeMismatch, step: Step) -> Iterator[tuple[str, str, Trail]]:
    """Where a step is a held-out split, by its variable or its key: its name, and the training one with its trail."""
    if isinstance(step.node, ast.Name):
        for counterpart in relatives.training_names(step.node.id):
            yield (
                step.node.id,
                counterpart,
                mismatch.tracer.trace_near(step, step.source.stand_in(counterpart, step.node), step.path),
            )
    if step.path and isinstance(key := step.path[0], str):
        for counterpart in relatives.training_names(key):
            yield key, counterpart, mismatch.tracer.trace_near(step, step.node, (counterpart, *step.path[1:]))


def _gaps(held_out: Step, name: str, counterpart: str, healthy: Trail, trail: Trail) -> Iterator[Gap]:
    """Compare the writes to the two splits: a whole statement may be missing, or a part of an expression."""
    shared = {step.node for step in trail}
    encoders = [step for step in healthy if step.node not in shared and _encodes(step)]
    ours = held_out.children
    theirs = [step for step in healthy.steps[0].children if step.node not in shared]
    for write in theirs if encoders and ours else ():
        statement = write.source.statement_of(write.node)
        reads_itself = (
            isinstance(write.node, ast.AugAssign) or re.search(rf"\b{re.escape(counterpart)}\b", write.text) is not None
        )
        is_extra = reads_itself and not any(_same_shape(write.node, own.node) and name in own.text for own in ours)
        if (
            is_extra
            and write.write
            and any(
                write in found.route() and (_within(found.node, statement) or _enters(write, found))
                for found in encoders
            )
        ):
            text = write.source.segment(statement)
            copy = re.sub(rf"\b{re.escape(counterpart)}\b", name, text).replace("fit_transform", "transform")
            later = max(write, ours[0], key=lambda step: step.order)
            yield write, text, [changes.insert_after(later.source, later.node, copy)]
        elif not is_extra:
            for own in ours:
                yield from _differences(write, write.node, own, own.node, encoders)


def _enters(write: Step, encoder: Step) -> bool:
    return (
        write in encoder.route() and encoder.scope.function is not write.scope.function and write.callee_name == "map"
    )


def _within(node: ast.AST, outer: ast.AST) -> bool:
    return any(node is inner for inner in ast.walk(outer))


def _same_shape(first: ast.AST, second: ast.AST) -> bool:
    return type(first) is type(second) and syntax.callee_name(first).removeprefix("fit_") == syntax.callee_name(
        second
    ).removeprefix("fit_")


def _encodes(step: Step) -> bool:
    node, function = step.node, step.scope.function
    if function is not None and not isinstance(step.source.parent(function), ast.ClassDef) and syntax.draws(function):
        return False
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, (ast.Constant, ast.Slice, ast.Tuple)):
        table = step.scope.evaluate(node.value)
        return type(table) is dict or (
            isinstance(node.value, ast.Name)
            and function is not None
            and node.value.id not in syntax.all_parameters(function)
            and not step.path
        )
    if isinstance(node, (ast.BinOp, ast.AugAssign)):
        return isinstance(node.op, (ast.Sub, ast.FloorDiv, ast.Div))
    return (step.callee_name in _ENCODING_CALLS and not first_field(step.path)) or (
        isinstance(node, ast.Attribute) and node.attr == "codes"
    )


def _brings_encoder(node: ast.AST, encoders: list[Step]) -> bool:
    """Whether an argument or list item that only the training split has is, or names, an encoding step."""
    names = syntax.names_in(node)
    for found in encoders:
        holder = found.source.enclosing(found.node, (ast.FunctionDef, ast.Assign))
        function = found.scope.function
        defined_as = getattr(function, "name", None) or (
            syntax.last_name(holder.targets[0]) if isinstance(holder, ast.Assign) else ""
        )
        if (
            _within(found.node, node)
            or defined_as in names
            or names & syntax.names_in(getattr(found.node, "value", found.node))
        ):
            return True
    return False


def _differences(theirs: Step, good: ast.AST, ours: Step, bad: ast.AST, encoders: list[Step]) -> Iterator[Gap]:
    source, where = ours.source, Step(bad, ours.scope)
    if isinstance(good, ast.List) and isinstance(bad, ast.List):
        present = [source.segment(item) for item in bad.elts]
        for item in good.elts:
            text = theirs.source.segment(item)
            if text not in present and _brings_encoder(item, encoders):
                yield where, text, [changes.replace(source, bad, f"[{', '.join([*present, text])}]")]
    elif _same_shape(good, bad) and not any(found.node is good for found in encoders if not _same_kind(good, bad)):
        if isinstance(good, ast.Call) and isinstance(bad, ast.Call):
            for given in good.keywords:
                if given.arg and not syntax.keyword(bad, given.arg) and _brings_encoder(given.value, encoders):
                    mend = changes.set_keywords(source, bad, **{given.arg: theirs.source.segment(given.value)})
                    yield where, theirs.source.segment(given), mend
        for first, second in zip(ast.iter_child_nodes(good), ast.iter_child_nodes(bad), strict=False):
            yield from _differences(theirs, first, ours, second, encoders)
    elif (
        any(_within(found.node, good) for found in encoders)
        and isinstance(good, ast.expr)
        and isinstance(bad, ast.expr)
    ):
        pairs = ((one, other) for other in ast.walk(bad) for one in ast.walk(good) if one is not good)
        if found := next((pair for pair in pairs if _is_same_data(*pair)), None):
            text = theirs.source.segment(good)
            mended = text.replace(theirs.source.segment(found[0]), changes.operand(source, found[1]), 1).replace(
                "fit_transform", "transform"
            )
            yield (
                where,
                text,
                [
                    (changes.replace_with_operation if isinstance(good, ast.BinOp) else changes.replace)(
                        source, bad, mended
                    )
                ],
            )


def _is_same_data(one: ast.AST, other: ast.AST) -> bool:
    return relatives.same_but_split(one, other) and ast.dump(one) != ast.dump(other)


def _same_kind(good: ast.AST, bad: ast.AST) -> bool:
    return not isinstance(good, ast.Subscript) or relatives.same_but_split(good, bad)
