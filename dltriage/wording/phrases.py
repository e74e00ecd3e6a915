"""Places, rows and ranges, as they stand in a sentence."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dltriage.messages import listing, say
from dltriage.origin.steps import Step


def place_in_words(step: Step) -> str:
    """Where a step is, in a sentence: "`collate` (In [4] line 3)"."""
    origin = step.origin
    if origin.path:
        where = say("{file} line {line}", file=origin.path.replace("\\", "/").rpartition("/")[2], line=origin.line)
    else:
        where = say("In [{cell}] line {line}", cell=origin.cell or " ", line=origin.line)
    function = step.source.enclosing(step.node, ast.FunctionDef)
    if function is None:
        return where if origin.path else say("`In [{cell}]` line {line}", cell=origin.cell or " ", line=origin.line)
    holder = step.source.parent(function)
    name = f"{holder.name}.{function.name}" if isinstance(holder, ast.ClassDef) else function.name
    return say("`{function}` ({place})", function=name, place=where)


def rows_in_words(rows: Sequence[object]) -> str:
    return say("row {rows}", rows=rows[0]) if len(rows) == 1 else say("rows {rows}", rows=listing(rows))


def span_in_words(low: float, high: float) -> str:
    return (
        number_in_words(low)
        if low == high
        else say("{low} to {high}", low=number_in_words(low), high=number_in_words(high))
    )


def number_in_words(value: float) -> str:
    return str(int(value)) if abs(value) < 1e15 and value == int(value) else f"{value:.4g}"


def silent_encoder_in_words(encoder: Step) -> str:
    return say(
        "`{code}` in {place} gives -1 to every value that is missing or not among its known categories.",
        code=encoder.brief,
        place=place_in_words(encoder),
    )
