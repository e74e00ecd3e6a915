"""The variables of a brief: their sizes, types and ranges, and none of their texts."""

from __future__ import annotations

import ast
import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dltriage.history.source import Source
from dltriage.messages import say, shorten
from dltriage.probes.budget import OutOfTime, at_most
from dltriage.probes.containers import parts_of
from dltriage.probes.memory.owners import judging_tables_once
from dltriage.probes.objects import UNKNOWN, column_names
from dltriage.probes.tally import as_array, shape_of
from dltriage.wording.measures import MOST_MEASURED, kind_in_words, span_of_values, value_in_words

SECONDS, MOST_COLUMNS = 3.0, 30


def variables_in(sources: Iterable[Source], namespace: Mapping[str, Any]) -> list[str]:
    """The latest first. What only repeats a literal of the code is left out."""
    assigned = (node for source in sources for node in ast.walk(source.tree) if isinstance(node, (ast.Assign, ast.For)))
    names = [
        name.id
        for node in assigned
        if not isinstance(getattr(node, "value", None), ast.Constant)
        for target in getattr(node, "targets", None) or [node.target]  # type: ignore[union-attr]
        for name in ast.walk(target)
        if isinstance(name, ast.Name) and not name.id.startswith("_")
    ]
    found = []
    with contextlib.suppress(OutOfTime), at_most(SECONDS), judging_tables_once():
        for name in dict.fromkeys(reversed(names)):
            if (value := namespace.get(name, UNKNOWN)) is not UNKNOWN and (told := _in_words(value)):
                found.append(f"`{name}`: {told}")
    return found


def _in_words(value: Any) -> str:
    if names := column_names(value):
        columns = "; ".join(_columns(value, names[:MOST_COLUMNS]))
        return say(
            "a table of {rows} rows and {count} columns: {columns}", rows=len(value), count=len(names), columns=columns
        )
    whole = "" if type(value) is str else value_in_words(value, with_values=False)
    if type(value) in (list, tuple) and (items := list(parts_of(value, 1000))):
        if all(type(item) in (int, float) or shape_of(item) or type(item) is list for item in items):
            return value_in_words(value)
        return say("{items}, the first {kind}", items=whole, kind=kind_in_words(items[0]))
    if (shape := shape_of(value)) and math.prod(shape) <= MOST_MEASURED:
        return ", ".join(filter(None, (whole, span_of_values(value))))
    return whole


def _columns(table: Any, names: list[Any]) -> Iterator[str]:
    for at, name in enumerate(names):
        column = table.iloc[:, at]
        parts = [f"`{shorten(str(name), 30)}` {column.dtype}"]
        if len(column) <= MOST_MEASURED and (as_array(column) is not None or "str" in str(column.dtype)):
            missing = int(column.isna().sum())
            parts += [span_of_values(column), say("{count} distinct", count=column.nunique())]
            parts += [say("{count} missing", count=missing)] * bool(missing)
        yield ", ".join(filter(None, parts))
