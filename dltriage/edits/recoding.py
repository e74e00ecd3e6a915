"""Recode a column of labels or ids at the place where a person would: where it is first taken from the raw data."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.libraries.huggingface import columns_of
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.survey import data_at, holds_offenders
from dltriage.origin import relatives
from dltriage.origin.alterations import filters_rows, is_unaltered, picked_column
from dltriage.origin.paths import first_field, last_field
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, is_a
from dltriage.probes.tally import as_array, shape_of, tally_of
from dltriage.probes.tensors import is_tensor
from dltriage.report import Patch

Kind = Literal["tensor", "array", "column", "number", "list", "dataset"]
# Given the text of a value and its kind, the text of the recoded value. None where it cannot be written.
Formula = Callable[[str, Kind], str | None]

_KIND_BY_CALL: dict[str, Kind] = {
    **dict.fromkeys("FloatTensor LongTensor as_tensor from_numpy long tensor to_tensor".split(), "tensor"),
    **dict.fromkeys(("array", "asarray", "genfromtxt", "loadtxt", "to_numpy"), "array"),
    "int": "number",
}
MOST_CODES_WRITTEN_OUT = 24


@dataclass
class Recoding:
    step: Step
    changes: list[Change]


def patch_of(recoded: Recoding | None, title: str, assumption: str) -> Patch | None:
    return changes.make_patch(title, recoded.changes, assumption) if recoded else None


def shift(amount: int) -> Formula:
    return lambda text, _: f"{text} {'+' if amount > 0 else '-'} {abs(amount)}"


def renumber(mismatch: RangeMismatch, codes: list[int]) -> Formula:
    """Replace each code by its rank among `codes`."""
    numpy, torch = module_alias(mismatch, "numpy"), module_alias(mismatch, "torch")

    def formula(text: str, kind: Kind) -> str | None:
        if len(codes) > MOST_CODES_WRITTEN_OUT:
            return None
        if kind == "column":
            return f"{text}.map({ {code: rank for rank, code in enumerate(codes)} })"
        if kind == "array":
            return numpy and f"{numpy}.searchsorted({codes}, {text})"
        if kind == "tensor":
            return torch and f"{torch}.bucketize({text}, {torch}.tensor({codes}))"
        return f"{codes}.index({text})"

    return formula


def module_alias(mismatch: RangeMismatch, module: str) -> str | None:
    return builders.module_aliases(mismatch.case.site).get(module) if mismatch.case.site else None


def recoding_point(mismatch: RangeMismatch) -> Step | None:
    return next((step for step, _ in _candidates(mismatch)), None)


def recode(mismatch: RangeMismatch, formula: Formula) -> Recoding | None:
    for step, kind in _candidates(mismatch):
        if not _holds_text(mismatch, step) and (change := _apply(step, kind, formula)):
            counterparts = [
                counterpart
                for counterpart in relatives.counterparts_of(mismatch.tracer, mismatch.trail, step)
                if _is_counterpart(mismatch, step, counterpart)
            ]
            for counterpart in counterparts:
                counterpart.path = step.path
            return Recoding(
                step, [change, *filter(None, (_apply(counterpart, kind, formula) for counterpart in counterparts))]
            )
    return None


def recode_operand(mismatch: RangeMismatch, formula: Formula) -> Recoding | None:
    """Only the operator gets the new values, where the data has other uses too."""
    given = mismatch.trail.given
    change = _apply(given, "tensor", formula) if given else None
    return Recoding(given, [change]) if given and change else None


def _is_counterpart(mismatch: RangeMismatch, step: Step, counterpart: Step) -> bool:
    """The other split needs the same change. The same expression used for something else does not."""
    if counterpart.text == step.text or any(counterpart.node is other.node for other in mismatch.trail):
        return False
    holders = [syntax.callee_name(item.source.parent(item.node)) for item in (step, counterpart)]
    if holders[0] != holders[1] or isinstance(getattr(counterpart.node, "ctx", None), ast.Store):
        return False
    statement = counterpart.source.statement_of(counterpart.node)
    kept = [Step(node, counterpart.scope) for node in getattr(statement, "targets", ()) if isinstance(node, ast.Name)]
    values = [data_at(Step(counterpart.node, counterpart.scope, step.path))]
    values += [found.scope.variables.get(found.text, UNKNOWN) for found in kept]
    tallies = [tally for value in values if value is not UNKNOWN and (tally := tally_of(value, mismatch.bounds))]
    known = mismatch.values  # where they lie close together, one between them may only not have been seen yet
    alike = range(known[0], known[-1] + 1) if known[-1] - known[0] <= mismatch.limit.size else known
    is_numbered_otherwise = any(
        not tally.bad and any(value not in alike for value in tally.values) for tally in tallies
    )
    return not is_numbered_otherwise and not _is_allowed_for(mismatch, counterpart, kept)


def _is_allowed_for(mismatch: RangeMismatch, labels: Step, variables: list[Step]) -> bool:
    """Whether the user's code already shifts these labels, or what they are compared with."""

    def shifts(node: ast.AST) -> bool:
        return (
            isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)) and bool(syntax.number(node.right))
        )

    uses = (use for found in variables for use in relatives.expressions(mismatch.tracer, found.text))
    names = {found.text for found in variables}
    compared = (use.node for use in uses if isinstance(use.node, ast.Compare) and names & syntax.names_in(use.node))
    is_compared_so = any(shifts(part) for node in compared for part in ast.iter_child_nodes(node))
    return is_compared_so or any(map(shifts, labels.source.ancestors(labels.node)))


def _apply(step: Step, kind: Kind, formula: Formula) -> Change | None:
    text = changes.operand(step.source, step.node)
    if kind == "list":
        each = formula("value", "number")
        return builders.rewritten(step, f"[{each} for value in {text}]") if each else None
    if kind == "dataset":
        column = _column_of(step)
        each = formula(f'row["{column}"]', "number")
        return builders.rewritten(step, f'{text}.map(lambda row: {{"{column}": {each}}})') if each else None
    new = formula(text, kind)
    if new is None:
        return None
    is_atom = isinstance(ast.parse(f"({new})", mode="eval").body, ast.Call)
    return (changes.replace if is_atom else changes.replace_with_operation)(step.source, step.node, new)


def _column_of(step: Step) -> str | None:
    column = last_field(step.path)
    return "label" if column == "labels" and "label" in columns_of(step.value) else column


def _candidates(mismatch: RangeMismatch) -> list[tuple[Step, Kind]]:
    """Deepest first; the operand itself comes last, as it mends only this one use."""
    found: list[tuple[Step, Kind]] = []
    for step in mismatch.trail:
        later = [other for other in step.route() if other is not step]
        if (
            not is_unaltered(step)
            or any(_reads_column(other) or picked_column(other) is not None or filters_rows(other) for other in later)
            or _is_partial(step)
        ):
            continue
        is_all_ids = _is_all_ids(mismatch, step)
        if (kind := _kind(step, is_all_ids)) and (is_all_ids or _holds_the_offenders(mismatch, step)):
            found.append((step, kind))
    found.sort(key=lambda pair: (pair[1] in ("list", "dataset"), -len(list(pair[0].route()))))
    # `frame["y"].values` is one unit: recode after the conversion, not inside it.
    found = [pair for pair in found if not any(pair[0].parent is other and kind == "array" for other, kind in found)]
    found += [(step, "number") for step in mismatch.trail if _is_field_of_a_sample(step) and is_unaltered(step)][:1]
    return [*found, (given, "tensor")] if (given := mismatch.trail.given) else found


def _is_all_ids(mismatch: RangeMismatch, step: Step) -> bool:
    """Both ends of a graph's edges, which are numbered alike."""
    for known in step.route() if mismatch.family == "index" and step.path else ():
        if len(shape := shape_of(known.value) or ()) == 2 and 2 in shape:
            ends = as_array(known.value)
            tallies = (
                [tally_of(end, mismatch.bounds) for end in (ends if shape[0] == 2 else ends.T)]
                if ends is not None
                else []
            )
            return bool(tallies) and all(
                tally and tally.offenders == mismatch.offenders and tally.low > 0 for tally in tallies
            )
    return False


def _is_field_of_a_sample(step: Step) -> bool:
    """An item of what `__getitem__` returns."""
    packed = step.source.parent(step.node)
    is_returned = isinstance(packed, (ast.Tuple, ast.Dict)) and isinstance(step.source.parent(packed), ast.Return)
    return is_returned and not step.path and getattr(step.scope.function, "name", "") == "__getitem__"


def _is_partial(step: Step) -> bool:
    """Whether only some of the values come this way, as padding does."""
    return any(other.write and other.write.target and not other.write.replaces for other in step.route())


def _reads_column(step: Step) -> bool:
    if not isinstance(step.node, (ast.Subscript, ast.Attribute)) or not step.source.is_users:
        return False
    return is_a(step.scope.evaluate(step.node.value), "pandas.DataFrame", "numpy.NpzFile")


def _kind(step: Step, is_all_ids: bool) -> Kind | None:
    node, value = step.node, step.value
    if first_field(step.path):
        return (
            "dataset"
            if is_a(value, "datasets.Dataset", "datasets.DatasetDict") and isinstance(node, ast.Call)
            else None
        )
    if any(isinstance(part, int) for part in step.path) and not is_all_ids:
        return None
    if step.callee_name in _KIND_BY_CALL and not any(syntax.is_draw(inner.callee_name) for inner in step.children):
        return _KIND_BY_CALL[step.callee_name]
    if isinstance(node, ast.Attribute) and node.attr == "values":
        return "array"
    if _reads_column(step):
        return "column"
    if isinstance(step.source.parent(node), (ast.Dict, ast.Call)) and not isinstance(node, ast.Constant):
        if type(value) is list and all(type(entry) is int for entry in value[:50]):
            return "list"
        if isinstance(step.source.parent(node), ast.Call) and syntax.callee_name(step.source.parent(node)).endswith(
            "Dataset"
        ):
            return "tensor" if is_tensor(value) else "array" if is_a(value, "numpy.ndarray") else None
    return None


def _holds_text(mismatch: RangeMismatch, step: Step) -> bool:
    """Digits that are made numbers only later, so that there is no computing with them yet."""
    return is_a(step.value, "pandas.Series", "numpy.ndarray") and tally_of(step.value, mismatch.bounds) is None


def _holds_the_offenders(mismatch: RangeMismatch, step: Step) -> bool:
    data = data_at(step)
    tally = None if data is UNKNOWN else tally_of(data, mismatch.bounds)
    return tally is None or holds_offenders(tally, mismatch.tally)


def constant_offset(mismatch: RangeMismatch, amount: int) -> Recoding | None:
    """Undo an offset that the user wrote: `+ 1` or `enumerate(..., start=1)`."""
    for step in mismatch.trail:
        node = step.node
        if not is_unaltered(step):
            continue
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
            sign = 1 if isinstance(node.op, ast.Add) else -1
            if syntax.number(node.right) == sign * amount:
                return Recoding(step, [changes.add_to(step.source, node, -amount)])
        call = step.parent.node if step.parent else None
        if step.number == amount and isinstance(call, ast.Call) and syntax.callee_name(call) == "enumerate":
            given = syntax.keyword(call, "start") or node
            return Recoding(step, [changes.remove_item(step.source, given, [*call.args, *call.keywords])])
    return None
