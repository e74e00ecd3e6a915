"""Which values a table, an array or a picture holds, as far as it takes to say where a wrong one came in."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, field
from typing import Any

from dltriage.probes.containers import named_entries
from dltriage.probes.objects import column_names, is_a, length
from dltriage.probes.tally import CHUNK, as_array, shape_of
from dltriage.probes.tensors import is_tensor

MOST_ROWS = 20


@dataclass
class Spread:
    low: float = math.nan
    high: float = math.nan
    offenders: set[int] = field(default_factory=set)
    missing: dict[str, tuple[int, list[Any]]] = field(default_factory=dict)  # by column: how many, and the first rows
    is_infinite: bool = False  # what is "missing" is not NaN
    is_tensor: bool = False
    moment: int = 0

    def add(self, later: Spread) -> None:
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        self.offenders |= later.offenders
        if later.missing and not self.missing:
            self.missing, self.is_infinite, self.moment = later.missing, later.is_infinite, later.moment


def spread_of(value: Any, column: str | None, offenders: list[int]) -> Spread | None:
    """Of the part `column`, if it has one. Only for a rerun: it may run the code of a dataset."""
    if (numpy := sys.modules.get("numpy")) is None or math.prod(shape_of(value) or (length(value) or 0,)) > CHUNK:
        return None
    found = Spread(is_tensor=is_tensor(value))
    if is_a(value, "pandas.DataFrame", "pandas.Series"):
        table = value.to_frame(value.name or "") if value.ndim == 1 else value
        infinite = table.isin([math.inf, -math.inf])
        gaps = infinite if (is_infinite := bool(infinite.any(axis=None))) else table.isna()
        found.is_infinite = is_infinite
        for at in numpy.flatnonzero(gaps.any().to_numpy()):
            rows = gaps.index[gaps.iloc[:, at]]
            found.missing[str(gaps.columns[at])] = len(rows), rows[:MOST_ROWS].tolist()
    if column and (column in column_names(value) or column in named_entries(value)):
        value = value[column]
    elif is_a(value, "datasets.Dataset") and column in value.column_names:
        value = value.with_format("numpy")[:][column]
    array = as_array(numpy.asarray(value) if is_a(value, "PIL.Image") else value)
    if array is None or not array.size:
        return found if is_a(value, "pandas.NDFrame") else None
    if (gaps := array != array).any() and not found.missing:
        found.missing[""] = int(gaps.sum()), []
    if not gaps.all():
        found.low, found.high = array[~gaps].min().item(), array[~gaps].max().item()
    found.offenders = set(array[numpy.isin(array, offenders)].tolist())
    return found
