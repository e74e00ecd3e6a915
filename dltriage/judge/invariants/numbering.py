"""Labels that an edit numbers anew are not still read in their old numbering, and all stay classes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.judge.change import Change, Wrapping, read_name
from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Place, Values
from dltriage.messages import say, shorten

_METRIC = re.compile(r"\w+_score$|classification_report|confusion_matrix")
_OF_ANY_ARRAY = ("device", "dtype", "shape", "values")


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
    change, bounds = runs.change, runs.at_failure[1].bounds if runs.at_failure else None
    for shift in filter(_is_a_shift, change.wrappings):
        first = _taken_off(shift.outer) or 0
        numbers = range(first, first + int(bounds.high) + 1) if bounds else range(0)
        for source, use in _code_after(shift, change):
            if (
                _compares_as_before(use, shift, change)
                or _looks_up_as_before(use, numbers, change)
                or _stores_predictions(use, shift, change)
            ):
                reason = say(
                    "It numbers the labels anew, and leaves `{code}` as it is. Does that count in the new numbering?",
                    code=shorten(source.segment(use), 60),
                )
                yield Objection(reason, is_doubt=True)


def _is_a_shift(found: Wrapping) -> bool:
    return _taken_off(found.outer) is not None


def _taken_off(node: ast.AST) -> int | None:
    operator = getattr(node, "op", None)
    sign = isinstance(operator, ast.Sub) - isinstance(operator, ast.Add)
    amount = syntax.number(getattr(node, "right", None) or getattr(node, "value", None))
    return sign * int(amount) if sign and amount is not None else None


def _code_after(shift: Wrapping, change: Change) -> Iterator[tuple[Source, ast.expr | ast.stmt]]:
    units = list(change.after)
    for unit in units[units.index(shift.unit) :]:
        for node in ast.walk(change.after[unit].tree):
            if isinstance(node, (ast.Assign, ast.Call, ast.Compare, ast.Dict, ast.Subscript)):
                is_later = unit != shift.unit or span_of(node) > span_of(shift.outer)
                if is_later and not change.touches(Place(unit, span_of(node)[0])):
                    yield change.after[unit], node


def _compares_as_before(use: ast.AST, shift: Wrapping, change: Change) -> bool:
    if not isinstance(use, ast.Compare) and not _METRIC.match(syntax.callee_name(use)):
        return False
    statement = change.after[shift.unit].statement_of(shift.outer)
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    shifted = {ast.unparse(target) for target in targets if target}
    sides = [use.left, *use.comparators] if isinstance(use, ast.Compare) else getattr(use, "args", [])
    if numbers := [number for side in sides if (number := syntax.number(side)) is not None]:
        return max(numbers) > 0 and any(ast.unparse(side) in shifted for side in sides)
    columns = {column for _, column in _columns_in(statement, change)}
    own = {*_columns_in(shift.inner, change)}
    return any(
        (table, column) in own or (column in columns and _is_read_from_a_file(table, change))
        for side in sides
        for table, column in _columns_in(side, change)
        if not _is_shifted(table, change) and not _adds_back(use)
    )


def _looks_up_as_before(use: ast.AST, old_numbers: range, change: Change) -> bool:
    """In a table that is written out with one entry for each of the old numbers."""
    match use:
        case ast.Subscript(table, key, ast.Load()) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
            if isinstance(key, (ast.Constant, ast.Slice)) or _adds_back(key):
                return False
        case ast.Call(ast.Attribute(_, "map"), [table]):
            pass
        case _:
            return False
    for written in change.defined.get(read_name(table), [table]):
        if isinstance(written, ast.Dict) and old_numbers and {*map(syntax.number, written.keys)} == {*old_numbers}:
            return True
        if isinstance(written, (ast.List, ast.Tuple)) and old_numbers and len(written.elts) == old_numbers.stop:
            return all(map(syntax.string, written.elts[old_numbers.start :]))
    return False


def _stores_predictions(use: ast.AST, shift: Wrapping, change: Change) -> bool:
    """Under the name of the column that the labels came from, as in a file to hand in."""
    match use:
        case ast.Assign([ast.Subscript(_, key)], value):
            stored = {syntax.string(key): value}
        case ast.Dict(keys, values):
            stored = dict(zip(map(syntax.string, keys), values, strict=True))
        case _:
            return False
    columns = _columns_in(change.after[shift.unit].statement_of(shift.outer), change)
    given: list[ast.AST] = [stored[column] for _, column in columns if column in stored]
    given += [made for value in given for name in syntax.names_in(value) for made in change.defined.get(name, ())]
    calls = {syntax.callee_name(part) for value in given for part in ast.walk(value)}
    return not calls.isdisjoint(("argmax", "predict")) and not any(map(_adds_back, given))


def _adds_back(code: ast.AST) -> bool:
    return any(map(_taken_off, ast.walk(code)))


def _is_read_from_a_file(table: str, change: Change) -> bool:
    """A batch or a split may have been made from the new labels."""
    return any(syntax.callee_name(made).startswith("read_") for made in change.defined.get(table, ()))


def _is_shifted(table: str, change: Change) -> bool:
    statements = (change.after[found.unit].statement_of(found.outer) for found in change.wrappings)
    targets = (getattr(at, "targets", [getattr(at, "target", None)])[0] for at in statements)
    return any(target and syntax.root_name(target) == table for target in targets)


def _columns_in(node: ast.AST, change: Change) -> Iterator[tuple[str, str]]:
    """Each with its table."""
    called = {part.func for part in ast.walk(node) if isinstance(part, ast.Call)}
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ast.Name(table), ast.Constant(str(column))) | ast.Attribute(ast.Name(table), column):
                if table in change.defined and table != "self" and part not in called and column not in _OF_ANY_ARRAY:
                    yield table, column
