"""The table, the columns and the rows in which the data that a loader hands out has NaN."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.causes.training.symptom_rule import Line, Seen
from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.probes.objects import is_a, own_attributes

MOST_CELLS = 20_000_000


@dataclass
class Gaps:
    explanation: str
    lines: list[Line]


def gaps_behind(seen: Seen) -> Gaps | None:
    """Only where the batch itself holds NaN."""
    if (batch := seen["batch"]) is None:
        return None
    told = say("The batch holds NaN before the model has computed anything.")
    tables = [*_tables_in(own_attributes(batch.loader.dataset)), *_tables_in(seen.case.failure.namespace)]
    if not tables:
        return Gaps(told, [line for line in seen.nodes() if syntax.callee_name(line.node) == "DataLoader"][:1])
    name, missing = tables[0][0], tables[0][1].select_dtypes("number").isna()
    columns, rows = [*map(str, missing.columns[missing.any()])], missing.index[missing.any(axis=1)].tolist()
    slots = {"name": name, "columns": listing((f"`{column}`" for column in columns), 4), "rows": listing(rows)}
    reading = [line for line in seen.nodes() if syntax.callee_name(line.node).startswith("read_")]
    naming = (line.to(line.statement) for line in seen.nodes() if syntax.string(line.node) in columns)
    writing = [line for line in naming if isinstance(line.node, ast.Assign)]
    return Gaps(
        f"{told} " + say("`{name}` has missing values in {columns}: rows {rows}.", **slots),
        [*writing[:1], *reading[:1]],
    )


def _tables_in(names: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(names.items()):
        if is_a(value, "pandas.DataFrame") and value.size < MOST_CELLS and not name.startswith("_"):
            if value.select_dtypes("number").isna().any(axis=None):
                yield name, value
