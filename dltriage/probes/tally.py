"""Which values an array holds and how often: the summary that rules judge."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dltriage.probes.objects import attribute, is_a, is_trusted
from dltriage.probes.tensors import as_numpy, is_readable, layout_of, quietly, without_subclass

CHUNK = 1 << 20  # elements that are counted at once
MOST_AT_ONCE = 1 << 25  # that a rule may compute with
MOST_DISTINCT = 200_000
MOST_ROWS = 1000


@dataclass(frozen=True)
class Bounds:
    """The values that an operand may hold: `low` to `high`, both included, and `ignored`."""

    low: float
    high: float
    ignored: int | None = None

    def accepts(self, value: float) -> bool:
        return value == self.ignored or (self.low <= value <= self.high and math.isfinite(value))

    def accepts_all(self, low: float, high: float) -> bool:
        return self.low <= low and high <= self.high and math.isfinite(high - low)

    def rejected(self, array: Any) -> Any:
        import numpy

        good = (array >= numpy.float64(self.low)) & (array <= numpy.float64(self.high)) & numpy.isfinite(array)
        return ~(good if self.ignored is None else good | (array == numpy.float64(self.ignored)))


FINITE = Bounds(-math.inf, math.inf)


class _NotZero(Bounds):
    def rejected(self, array: Any) -> Any:
        return array == 0


NOT_ZERO = _NotZero(-math.inf, math.inf)


@dataclass(frozen=True)
class Among(Bounds):
    """Only these values are refused, and NaN."""

    refused: tuple[int, ...] = ()

    def rejected(self, array: Any) -> Any:
        import numpy

        return numpy.isin(array, self.refused) | numpy.isnan(array)


@dataclass
class Tally:
    """Values counted row by row against `bounds`."""

    bounds: Bounds
    counts: Counter[int] = field(default_factory=Counter)  # of whole numbers only
    size: int = 0
    bad: int = 0
    low: float = math.inf
    high: float = -math.inf
    nans: int = 0
    infinities: int = 0
    fractional: bool = False
    rows: int = 0
    bad_row_count: int = 0
    bad_rows: list[int] = field(default_factory=list)
    complete: bool = True
    _last_bad_row: int = -1

    @property
    def offenders(self) -> list[int]:
        return sorted(value for value in self.counts if not self.bounds.accepts(value))

    @property
    def values(self) -> list[int]:
        """The distinct values, apart from the ignored one."""
        return sorted(value for value in self.counts if value != self.bounds.ignored)

    @property
    def accepted(self) -> list[int]:
        return [value for value in self.values if self.bounds.accepts(value)]

    def add_rows(self, array: Any, continues: bool = False) -> None:
        """Count an array whose first axis runs over rows. One that `continues` is more of the last row."""
        import numpy

        array = array.astype(numpy.uint8) if array.dtype.kind == "b" else array
        rejected = self.bounds.rejected(array)
        self.rows -= continues
        bad_rows = numpy.flatnonzero(rejected.any(axis=tuple(range(1, array.ndim)))) + self.rows
        bad_rows = bad_rows[bad_rows > self._last_bad_row]
        self._last_bad_row = int(bad_rows.max(initial=self._last_bad_row))
        self.bad_rows += bad_rows[: MOST_ROWS - len(self.bad_rows)].tolist()
        self.bad_row_count += len(bad_rows)
        self.rows += len(array)
        self.size += array.size
        self.bad += int(rejected.sum())
        finite = array[numpy.isfinite(array)]
        nans = int(numpy.isnan(array).sum())
        self.nans += nans
        self.infinities += array.size - finite.size - nans
        if not finite.size:
            return
        self.low, self.high = min(self.low, finite.min().item()), max(self.high, finite.max().item())
        self.fractional = self.fractional or (array.dtype.kind == "f" and bool((finite % 1 != 0).any()))
        if self.fractional:
            self.counts.clear()
        elif len(self.counts) < MOST_DISTINCT:
            values, counts = numpy.unique(finite, return_counts=True)
            self.counts.update(dict(zip(map(int, values.tolist()), counts.tolist(), strict=True)))
        else:
            self.complete = False


def tally_of(value: object, bounds: Bounds, seconds: float = 0.5) -> Tally | None:
    """Count a tensor, array, column or list of numbers. None if it is something else, or cannot be read."""
    tally, deadline = Tally(bounds), time.monotonic() + seconds
    for rows, continues in _row_blocks(value):
        if rows is None:
            return None
        if time.monotonic() > deadline and tally.size:
            tally.complete = False
            break
        tally.add_rows(rows, continues)
    return tally if tally.size else None


def as_array(value: Any) -> Any:
    """Numbers as an array, without a copy where they already are one. None for anything else, or for too many."""
    import numpy

    if math.prod(shape_of(value) or ()) > MOST_AT_ONCE:
        return None
    if is_readable(value):
        array = as_numpy(value)
    elif _is_array_like(value):
        array = numpy.asarray(value)
    else:
        return None
    return array if array.dtype.kind in "biuf" else None


def shape_of(value: object) -> tuple[int, ...] | None:
    if layout := layout_of(value):
        return layout.shape
    shape = attribute(value, "shape") if is_a(value, "numpy.ndarray", "pandas.Series", "pandas.DataFrame") else None
    return tuple(shape) if shape else None


def fully_masked_rows(value: object, axis: int) -> int:
    """How many rows along `axis` hold nothing but -inf."""
    array = as_array(value)
    return 0 if array is None or not array.ndim else int((array == -math.inf).all(axis=axis).sum())


def _is_array_like(value: Any) -> bool:
    if type(value) in (list, tuple, range):
        return len(value) <= CHUNK and all(map(_is_number, value))
    if not is_trusted(value):
        return False
    if is_a(value, "pandas.DataFrame"):  # converting one copies it
        return bool(value.size <= CHUNK)
    return _is_number(value) or is_a(value, "numpy.ndarray", "numpy.generic", "pandas.Series", "pandas.Index")


def _is_number(value: object) -> bool:
    return type(value) in (int, float, bool) or (is_a(value, "numpy.number") and is_trusted(value))


def _row_blocks(value: Any) -> Iterator[tuple[Any, bool]]:
    """The rows in blocks of bounded size, and whether each continues a row. A None means that it is not numbers."""
    if is_trusted(value) and is_a(value, "pandas.Series"):
        value = value.to_numpy() if value.dtype.kind in "biuf" or len(value) > CHUNK else value.tolist()
    is_array = is_readable(value) or (is_trusted(value) and is_a(value, "numpy.ndarray"))
    if is_array and (shape := shape_of(value)):
        yield from _pieces(without_subclass(value), shape)
    elif (array := as_array(value)) is not None:
        yield (array.reshape(1) if array.ndim == 0 else array), False
    elif type(value) in (list, tuple):
        for row in value:
            array = as_array(row)
            yield (None if array is None else array[None]), False
    else:
        yield None, False


def _pieces(value: Any, shape: tuple[int, ...]) -> Iterator[tuple[Any, bool]]:
    row_size = math.prod(shape[1:])
    step = max(1, CHUNK // max(1, row_size))
    for start in range(0, shape[0], step):
        with quietly():
            block = value[start : start + step] if row_size <= CHUNK else value[start]
        if row_size <= CHUNK:
            yield as_array(block), False
            continue
        for at, (piece, _) in enumerate(_pieces(block, shape[1:])):
            yield (None if piece is None else piece[None]), at > 0
