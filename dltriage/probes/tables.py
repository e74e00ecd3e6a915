"""What a table shows of how its file was misread, and of why a merge gave it more rows. Only for a rerun."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dltriage.messages import listing, say, shorten

MOST_COLUMNS, MOST_TEXTS, MOST_ROWS, MOST_SHOWN = 200, 20, 200_000, 4
_THOUSANDS = r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"


@dataclass
class Misreading:
    words: str
    keywords: dict[str, str] = field(default_factory=dict)  # with which the file is read as it was meant


@dataclass
class RepeatedKeys:
    words: str
    are_copies: bool  # in every column


def is_list_as_text(value: Any) -> bool:
    return type(value) is str and value[:1] + value[-1:] in ("[]", "()")


def misreadings_in(table: Any, named: set[str]) -> Iterator[Misreading]:
    """`named` has the words of the user's code. The columns among them come first."""
    first = str(table.columns[0]) if len(table.columns) else ""
    for sign in (sign for sign in ";\t|" if sign in first and len(table.columns) == 1):
        words = say("The file's separator is `{sign}`, so it is read as one column", sign=repr(sign)[1:-1])
        yield Misreading(words, {"sep": json.dumps(sign)})
    if first == "Unnamed: 0" and table.iloc[:, 0].is_unique:
        yield Misreading(say("The column `Unnamed: 0` is the index that `to_csv` saved"), {"index_col": "0"})
    columns = (column.dropna() for _, column in table.iloc[:MOST_ROWS, :MOST_COLUMNS].items())
    texts = [column for column in columns if len(column) and sys.modules["pandas"].api.types.is_string_dtype(column)]
    texts.sort(key=lambda column: column.name not in named)
    if lists := [str(column.name) for column in texts if column.name in named and all(map(is_list_as_text, column))]:
        parsers = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: ast.literal_eval" for name in lists)
        names = listing(f"`{name}`" for name in lists)
        words = say("A CSV file gives {columns} as text that only looks like a list", columns=names)
        yield Misreading(words, {"converters": f"{{{parsers}}}"})
    yield from filter(None, map(_of_a_column, texts[:MOST_TEXTS]))


def _of_a_column(texts: Any) -> Misreading | None:
    odd = texts[sys.modules["pandas"].to_numeric(texts, errors="coerce").isna()]
    if odd.empty:
        return None
    slots = {"column": shorten(str(texts.name), 40), "text": shorten(repr(odd.iloc[0]), 24), "rows": _rows(odd)}
    if odd.str.fullmatch(_THOUSANDS).all():
        words = say("`{column}` is read as text, for the thousands separator in `{text}`", **slots)
        may_be_decimal = texts.str.fullmatch(r"-?\d+,\d{3}").all()
        return Misreading(words, {} if may_be_decimal else {"thousands": '","'})
    if odd.str.fullmatch(r"-?\d+,\d+").all():
        return Misreading(
            say("`{column}` is read as text, for the decimal comma in `{text}`", **slots), {"decimal": '","'}
        )
    if len(odd) * 2 >= len(texts):
        return None
    if (odd == str(texts.name)).all():
        return Misreading(
            say("The header comes again among the rows ({rows}), so the columns are read as text", **slots)
        )
    return Misreading(say("`{column}` is read as text, as some rows ({rows}) hold no number but `{text}`", **slots))


def _rows(values: Any) -> str:
    return ", ".join([*map(str, values.index[:MOST_SHOWN]), *"…" * (len(values) > MOST_SHOWN)])


def repeated_keys(left: Any, right: Any, on: Any) -> RepeatedKeys | None:
    """Those that the right table of a merge has more than once."""
    keys = [on] if isinstance(on, str) else list(on or left.columns.intersection(right.columns))
    if (again := right[right.duplicated(keys)]).empty:
        return None
    first = listing(f"`{key}` = {shorten(str(again[key].iloc[0]), 30)}" for key in keys)
    words = say("The right table has {key} more than once, so the merge duplicates the rows that match it.", key=first)
    return RepeatedKeys(words, len(again) == right.duplicated().sum())
