"""What a table shows of how its file was misread, and of why a merge gave it more rows. Only for a rerun."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dltriage.messages import listing, say, shorten

MOST_COLUMNS, MOST_TEXTS, MOST_ROWS, MOST_SHOWN = 200, 20, 200_000, 4
_WORDS_TAKEN_FOR_GAPS = ("None", "null", "nan", "NA")  # which are also answers, tokens and countries
_THOUSANDS = r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"


@dataclass
class Misreading:
    words: str
    keywords: dict[str, str] = field(default_factory=dict)  # with which the file is read as it was meant
    explains: str = r"object|\bstr(ing)?\b"  # a pattern of the errors that it may cause
    step: str = ""  # or what to write behind the call


@dataclass
class RepeatedKeys:
    words: str
    are_copies: bool  # in every column


def is_list_as_text(value: Any) -> bool:
    return type(value) is str and value[:1] + value[-1:] in ("[]", "()")


def misreadings_in(table: Any, named: set[str], as_written: Any) -> Iterator[Misreading]:
    """`named` has the words of the user's code. The columns among them come first."""
    first = str(table.columns[0]) if len(table.columns) else ""
    for sign in (sign for sign in ";\t|" if sign in first and len(table.columns) == 1):
        words = say("The file's separator is `{sign}`, so it is read as one column", sign=repr(sign)[1:-1])
        yield Misreading(words, {"sep": json.dumps(sign)}, ".")
    if first == "Unnamed: 0" and table.iloc[:, 0].is_unique:
        yield Misreading(say("The column `Unnamed: 0` is the index that `to_csv` saved"), {"index_col": "0"}, "")
    columns = (column.dropna() for _, column in table.iloc[:MOST_ROWS, :MOST_COLUMNS].items())
    texts = [column for column in columns if len(column) and sys.modules["pandas"].api.types.is_string_dtype(column)]
    texts.sort(key=lambda column: column.name not in named)
    if lists := [str(column.name) for column in texts if column.name in named and all(map(is_list_as_text, column))]:
        parsers = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: ast.literal_eval" for name in lists)
        names = listing(f"`{name}`" for name in lists)
        words = say("A CSV file gives {columns} as text that only looks like a list", columns=names)
        yield Misreading(words, {"converters": f"{{{parsers}}}"})
    yield from filter(None, (_of_a_column(column, texts) for column in texts[:MOST_TEXTS]))
    for name in (name for name in table.columns if name in named and name in getattr(as_written, "columns", ())):
        yield from filter(None, [_of_what_was_written(table[name].iloc[: len(as_written)], as_written[name])])


def _of_what_was_written(column: Any, written: Any) -> Misreading | None:
    slots, name = {"column": shorten(str(column.name), 40)}, json.dumps(column.name, ensure_ascii=False)
    if column.dtype.kind == "i" and len(padded := written[written.str.fullmatch(r"0\d+")]):
        words = say("`{column}` is read as numbers, so `{text}` loses its leading zeros", text=padded.iloc[0], **slots)
        return Misreading(words, {"dtype": f"{{{name}: str}}"}, "FileNotFound|KeyError|No such file")
    lost = written[column.isna().to_numpy()]
    if column.dtype.kind == "O" and len(lost) and lost.isin(_WORDS_TAKEN_FOR_GAPS).all():
        words = say(
            "The text `{text}` in `{column}` (rows {rows}) is read as a missing value",
            text=lost.iloc[0],
            rows=_rows(lost),
            **slots,
        )
        return Misreading(
            words, {"keep_default_na": "False", "na_values": '[""]'}, r"(?i)float|\bnan\b|\bstr\b|TextEncodeInput"
        )
    return None


def _of_a_column(texts: Any, others: list[Any]) -> Misreading | None:
    odd = texts[_numbers_in(texts).isna()]
    if odd.empty:
        return None
    slots = {"column": shorten(str(texts.name), 40), "text": shorten(repr(odd.iloc[0]), 24), "rows": _rows(odd)}
    if odd.str.fullmatch(_THOUSANDS).all():
        words = say("`{column}` is read as text, for the thousands separator in `{text}`", **slots)
        may_be_decimal = texts.str.fullmatch(r"-?\d+,\d{3}").all()
        return Misreading(words, {} if may_be_decimal else {"thousands": '","'})
    if odd.str.fullmatch(r"-?\d+,\d+").all():
        words = say("`{column}` is read as text, for the decimal comma in `{text}`", **slots)
        parser = (
            f'{{{json.dumps(texts.name, ensure_ascii=False)}: lambda text: float(text.replace(",", ".") or "nan")}}'
        )
        has_points = any(other.str.fullmatch(r"-?\d*\.\d+").any() for other in others)
        return Misreading(words, {"converters": parser} if has_points else {"decimal": '","'})
    if len(odd) * 2 >= len(texts):
        return None
    if (odd == str(texts.name)).all():
        words = say("The header comes again among the rows ({rows}), so the columns are read as text", **slots)
        return Misreading(words, step=_without_the_header(texts.name, others))
    return Misreading(say("`{column}` is read as text, as some rows ({rows}) hold no number but `{text}`", **slots))


def _without_the_header(name: str, columns: list[Any]) -> str:
    numbers = {str(column.name): _numbers_in(column[column != column.name]) for column in columns}
    kinds = {
        key: "int" if found.dtype.kind == "i" else "float" for key, found in numbers.items() if found.notna().all()
    }
    casts = ", ".join(f"{json.dumps(key, ensure_ascii=False)}: {kind}" for key, kind in kinds.items())
    quoted = json.dumps(name, ensure_ascii=False)
    return f".loc[lambda table: table[{quoted}] != {quoted}].reset_index(drop=True).astype({{{casts}}})"


def _numbers_in(texts: Any) -> Any:
    return sys.modules["pandas"].to_numeric(texts, errors="coerce")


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
