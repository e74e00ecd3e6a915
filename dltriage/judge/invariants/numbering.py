"""Labels that an edit numbers anew are not still read in their old numbering, and all stay classes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.judge.change import Change, Wrapping
from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Place, Values
from dltriage.messages import say, shorten

_METRIC = re.compile(r"\w+_score$|classification_report|confusion_matrix")


def objections(runs: Comparison) -> Iterator[Objection]:
    if runs.before.failed is not None and runs.before.failed.family == "label":
        yield from _pushed_out(runs)
        yield from _left_behind(runs)


def _pushed_out(runs: Comparison) -> Iterator[Objection]:
    """The same line may read another split, which counted rightly and reaches no loss."""
    bounds = runs.at_failure[1].bounds if runs.at_failure else None
    for conversion, _, seen in runs.converted() if bounds and any(map(_is_a_shift, runs.change.wrappings)) else ():
        assert bounds is not None
        pairs = [(old.flat, new.flat) for old, new in seen if _are_numbers(old, new)]
        if any((bounds.rejected(old) & ~bounds.rejected(new)).any() for old, new in pairs):
            for old, new in pairs:
                if (lost := ~bounds.rejected(old) & bounds.rejected(new)).any():
                    reason = say(
                        "Some labels in `{code}` were in range, and it turns {old} into {new}. Do all splits count "
                        "alike?",
                        code=shorten(conversion.code, 40),
                        old=int(old[lost][0]),
                        new=int(new[lost][0]),
                    )
                    yield Objection(reason, is_doubt=True)


def _are_numbers(old: Values, new: Values) -> bool:
    return old.shape == new.shape and all(side.is_discrete and not side.is_text for side in (old, new))


def _left_behind(runs: Comparison) -> Iterator[Objection]:
    """It goes by the text, as such a line raises nothing, and a trial need not reach it."""
    for shift in filter(_is_a_shift, runs.change.wrappings):
        for source, use in _comparisons_after(shift, runs.change):
            if _has_the_old_numbers(use, shift, runs.change):
                reason = say(
                    "It numbers the labels anew, and leaves `{code}` as it is. Does that count in the new numbering?",
                    code=shorten(source.segment(use), 60),
                )
                yield Objection(reason, is_doubt=True)


def _is_a_shift(found: Wrapping) -> bool:
    amount = getattr(found.outer, "right", None) or getattr(found.outer, "value", None)
    return isinstance(getattr(found.outer, "op", None), (ast.Add, ast.Sub)) and syntax.number(amount) is not None


def _comparisons_after(shift: Wrapping, change: Change) -> Iterator[tuple[Source, ast.expr]]:
    units = list(change.after)
    for unit in units[units.index(shift.unit) :]:
        for node in ast.walk(change.after[unit].tree):
            if isinstance(node, ast.Compare) or (
                isinstance(node, ast.Call) and _METRIC.match(syntax.callee_name(node))
            ):
                is_later = unit != shift.unit or span_of(node) > span_of(shift.outer)
                if is_later and not change.touches(Place(unit, span_of(node)[0])):
                    yield change.after[unit], node


def _has_the_old_numbers(use: ast.expr, shift: Wrapping, change: Change) -> bool:
    statement = change.after[shift.unit].statement_of(shift.outer)
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    shifted = {ast.unparse(target) for target in targets if target}
    sides = [use.left, *use.comparators] if isinstance(use, ast.Compare) else getattr(use, "args", [])
    if numbers := [number for side in sides if (number := syntax.number(side)) is not None]:
        return max(numbers) > 0 and any(ast.unparse(side) in shifted for side in sides)
    columns = {column for _, column in _tables_in(statement)}
    return any(
        column in columns and _is_read_from_a_file(table, change) and not _is_shifted(table, change)
        for side in sides
        for table, column in _tables_in(side)
    )


def _is_read_from_a_file(table: str, change: Change) -> bool:
    """A batch or a split may have been made from the new labels."""
    return any(syntax.callee_name(made).startswith("read_") for made in change.defined.get(table, ()))


def _is_shifted(table: str, change: Change) -> bool:
    statements = (change.after[found.unit].statement_of(found.outer) for found in change.wrappings)
    targets = (getattr(at, "targets", [getattr(at, "target", None)])[0] for at in statements)
    return any(target and syntax.root_name(target) == table for target in targets)


def _tables_in(node: ast.AST) -> Iterator[tuple[str, str]]:
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ast.Name(table), ast.Constant(str(column))):
                yield table, column
