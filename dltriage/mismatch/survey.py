"""Look at all the data behind an operand."""

from __future__ import annotations

import ast
import itertools
import math
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from dltriage.capture.failure import Observer
from dltriage.origin.alterations import filters_rows, is_unaltered, picked_column
from dltriage.origin.markers import NAN_AS_INTEGER
from dltriage.origin.paths import ELEMENT, Path
from dltriage.origin.steps import Step, Trail, select
from dltriage.probes.objects import UNKNOWN, is_a, is_trusted, length
from dltriage.probes.tally import Among, Bounds, Tally, as_array, shape_of, tally_of
from dltriage.probes.tensors import as_numpy, is_tensor

PASS_SECONDS = 10.0
STORED_SECONDS = 1.0
COUNTED_AT_ONCE = 10_000
MOST_LISTED = 200_000


@dataclass
class Survey:
    tally: Tally
    step: Step | None = None  # the expression that holds the data; None for a pass through a DataLoader
    total_rows: int | None = None
    longest: int = 0  # the widest batch, in a pass
    also_seen: set[int] = field(default_factory=set)  # in other splits of the same data


def holds_offenders(found: Tally, failing: Tally) -> bool:
    if failing.fractional or not failing.offenders:
        return found.bad > 0 and found.low <= failing.low and failing.high <= found.high
    return set(failing.offenders) <= found.counts.keys()


def data_at(step: Step) -> Any:
    """The followed part of a step's live value, gathered from each row where it is a list of samples."""
    return _gather(step.value, step.path) if step.content is UNKNOWN else step.content


def _gather(value: Any, path: Path) -> Any:
    if not path or value is UNKNOWN:
        return value
    if path[0] is not ELEMENT:
        return _gather(select(value, path[:1]), path[1:])
    if is_a(value, "torch.TensorDataset") and length(value) is not None and path[1:]:
        return _gather(value.tensors, path[1:])
    if type(value) not in (list, tuple) or len(value) > MOST_LISTED:
        return UNKNOWN
    return [_gather(row, path[1:]) for row in value]


def stored_surveys(trail: Trail, bounds: Bounds, past_filters: bool = False) -> Iterator[Survey]:
    """The arrays, columns and lists on a trail that are still in memory."""
    deadline = time.monotonic() + STORED_SECONDS
    seen: list[Any] = []
    for step in trail:
        if time.monotonic() > deadline:
            return
        if isinstance(step.node, (ast.Constant, ast.UnaryOp)) or not is_unaltered(step):
            continue
        if not past_filters and any(filters_rows(later) for later in step.route() if later is not step):
            continue
        data = _column_in_use(step, data_at(step))
        if data is UNKNOWN or type(data) in (int, float) or any(data is other for other in seen):
            continue
        seen.append(data)
        if tally := tally_of(data, bounds):
            yield Survey(tally, step, length(data))


def _column_in_use(step: Step, data: Any) -> Any:
    """After `table[:, 2]`, the other columns are not the operand's data."""
    later = [found for found in step.route() if found is not step]
    cuts = [found for found in later if isinstance(getattr(found.node, "slice", None), ast.Tuple)]
    picked = [at for found in cuts if (at := picked_column(found)) is not None]
    shape = shape_of(data) or ()
    if not picked or len(shape) < 2:
        return data
    if len(cuts) > 1 or len(shape) > 2 or not is_trusted(data) or not -shape[1] <= picked[0] < shape[1]:
        return UNKNOWN
    if is_a(data, "pandas.DataFrame"):
        is_reordered = any(
            found is not step and found.write and is_a(found.value, "pandas.DataFrame") for found in later
        )
        return UNKNOWN if is_reordered else data.iloc[:, picked[0]]
    array = as_array(data)
    return UNKNOWN if array is None else array[:, picked[0]]


def stored_survey(trail: Trail, failing: Tally) -> Survey | None:
    fitting = [found for found in stored_surveys(trail, failing.bounds) if holds_offenders(found.tally, failing)]
    return max(fitting, key=lambda found: (found.tally.size, _is_named(found)), default=None)


def source_survey(trail: Trail, used: Tally) -> Survey | None:
    """The widest table that holds the same offenders. It is found by value, so no split or shuffle misleads."""
    is_gap = used.offenders == [NAN_AS_INTEGER]  # in the table it is still NaN
    fitting = [
        found
        for found in stored_surveys(trail, Among(-math.inf, math.inf, refused=tuple(used.offenders)), True)
        if (found.tally.bad if is_gap else holds_offenders(found.tally, used))
        and (found.tally.size > found.tally.rows) == (used.size > used.rows)
    ]
    return max(reversed(fitting), key=lambda found: (found.tally.rows, _is_named(found)), default=None)


def _is_named(survey: Survey) -> bool:
    return survey.step is not None and isinstance(survey.step.node, (ast.Name, ast.Attribute, ast.Subscript))


def fields_of(data: object, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if is_tensor(data):
        yield path, data
    elif isinstance(data, Mapping) and len(path) < 3:
        for key, part in data.items():
            yield from fields_of(part, (*path, key))
    elif isinstance(data, (list, tuple)) and len(path) < 3:
        for at, part in enumerate(data[:16]):
            yield from fields_of(part, (*path, at))


def by_row(tensor: Any, rows: int, column: int | None = None) -> Any:
    """For a batch that a rerun's loader has made, whose memory needs no look."""
    array = as_numpy(tensor) if column is None else as_numpy(tensor)[..., column]
    if array.ndim > 1 and array.shape[0] != rows and array.shape[1] == rows:
        return array.swapaxes(0, 1)
    return array.reshape(1) if array.ndim == 0 else array


def loader_survey(
    observer: Observer, loader: Any, path: Path, bounds: Bounds, column: int | None = None
) -> Survey | None:
    """One pass through a DataLoader's dataset, in order, within a time budget."""
    survey, deadline = Survey(Tally(bounds)), time.monotonic() + PASS_SECONDS
    try:
        survey.total_rows = len(loader.dataset)
    except TypeError:
        survey.total_rows = None
    waiting: list[Any] = []  # to count a small array takes as long as a large one

    def count() -> None:
        for _, alike in itertools.groupby(waiting, lambda rows: (rows.shape[1:], rows.dtype)):
            survey.tally.add_rows(sys.modules["numpy"].concatenate(list(alike)))
        waiting.clear()

    is_whole = True
    try:
        for batch in observer.whole_pass(loader):
            rows = by_row(dict(fields_of(batch.data))[path], len(batch.rows), column)
            survey.longest = max(survey.longest, *rows.shape[1:2], 0)
            if batch.rows and len(rows) != len(batch.rows):  # rows were joined, and cannot be told apart
                survey.total_rows = None
            waiting.append(rows.copy())
            if len(waiting) * rows.size > COUNTED_AT_ONCE:
                count()
            if time.monotonic() > deadline:
                is_whole = survey.tally.rows + sum(map(len, waiting)) == survey.total_rows
                break
    except Exception:  # the user's dataset may have a second fault further on
        is_whole = False
    count()
    survey.tally.complete &= is_whole
    return survey if survey.tally.size else None


def vocabulary_on(trail: Trail, failing: Tally) -> tuple[Step, dict[Any, int]] | None:
    """The dict from names to ids that the offending values came out of."""
    for step in trail:
        table = step.value
        if issubclass(type(table), dict) and is_unaltered(step) and 1 < dict.__len__(table) <= MOST_LISTED:
            ids = list(dict.values(table))
            whole = all(type(value) is int or is_a(value, "numpy.integer") for value in ids)
            names = (
                key if type(key) is str else at for at, key in enumerate(dict.keys(table))
            )  # hashing could run code
            if whole and (not failing.offenders or failing.offenders[-1] < 0 or failing.offenders[-1] in ids):
                return step, dict(zip(names, map(int, ids), strict=True))
    return None
