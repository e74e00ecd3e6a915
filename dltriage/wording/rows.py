"""Rows of the user's data, and keys that a mapping lacks, as they stand in a sentence."""

from __future__ import annotations

from dltriage.messages import listing, say, shorten
from dltriage.mismatch.lookups import Misses
from dltriage.mismatch.rows import Rows
from dltriage.wording.phrases import place_in_words, rows_in_words


def rows_of_data(rows: Rows, names_the_dataset: bool = True) -> str:
    """As in "row 103 of `df`". A position that is no row of the whole data says so."""
    if not (rows.holder or rows.is_traced or rows.is_position):
        plain = rows_in_words(rows.numbers)
        return say("dataset {rows}", rows=plain) if names_the_dataset else plain
    holder = f"`{rows.holder}`" if rows.holder else say("the whole dataset") if rows.is_traced else say("the dataset")
    if not rows.is_position:
        return say("{rows} of {holder}", rows=rows_in_words(rows.numbers), holder=holder)
    slots = {"numbers": listing(rows.numbers), "holder": holder}
    if len(rows.numbers) == 1:
        return say("position {numbers} of {holder} (counted after a split, filter or shuffle)", **slots)
    return say("positions {numbers} of {holder} (counted after a split, filter or shuffle)", **slots)


def source_in_words(rows: Rows) -> str:
    slots = {"rows": rows_of_data(rows), "column": rows.column, "file": rows.file}
    if rows.column and rows.file:
        return say("In the column `{column}`, {rows}, which was read from `{file}`.", **slots)
    return say("In the column `{column}`, {rows}.", **slots) if rows.column else say("In {rows}.", **slots)


def advice_on(rows: Rows | None) -> str:
    """Deleting by a position in a fold would take out a healthy row."""
    if rows is None or rows.is_position:
        return say("Only you can decide: find these rows by their values, and correct them or leave them out.")
    return say(
        "Only you can decide: correct the data at its source, or leave out {rows} on purpose.", rows=rows_of_data(rows)
    )


def misses_in_words(misses: Misses) -> str:
    return say(
        "`{name}` holds {keys}, not in the mapping `{table}` that {place} applies.",
        name=misses.asked.brief,
        keys=listing(("NaN" if key is None else f"`{shorten(repr(key), 24)}`" for key in misses.keys), 4),
        table=misses.table.brief,
        place=place_in_words(misses.step),
    )
