"""The samples that a DataLoader was reading or batching when it failed."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.rows import Rows, dataset_rows
from dltriage.mismatch.survey import PASS_SECONDS
from dltriage.origin import relatives
from dltriage.origin.paths import Path
from dltriage.origin.steps import Step, Trail
from dltriage.probes.containers import is_dict, parts_of
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tally import as_array, shape_of
from dltriage.probes.tensors import layout_of

MOST_FIELDS = 16


@dataclass
class Samples:
    mismatch: CallMismatch
    dataset: Any
    rows: dict[Any, Any]  # by dataset index
    is_whole: bool = False

    def trail(self, path: Path = ()) -> Trail:
        site = self.mismatch.site
        return self.mismatch.tracer.trace_rows(site, self.dataset, path) if site else Trail()

    def located(self, indices: list[Any]) -> Rows:
        return dataset_rows(self.mismatch.case, self.dataset, indices)

    def differing(self) -> dict[Path, dict[object, Extent]]:
        """The fields that have more than one shape, each by row."""
        fields: dict[Path, dict[object, Extent]] = {}
        for row, sample in self.rows.items():
            for path, extent in fields_in(sample):
                if extent:
                    fields.setdefault(path, {})[row] = extent
        return {path: rows for path, rows in fields.items() if len({extent.shape for extent in rows.values()}) > 1}

    @property
    def loader(self) -> Step | None:
        """The call that made the DataLoader."""
        calls = relatives.calls_named(self.mismatch.tracer, "DataLoader")
        own = [
            call
            for call in calls
            if any(call.scope.evaluate(node) is self.dataset for node in getattr(call.node, "args", [])[:1])
        ]
        live = [call for call in self.mismatch.tracer.trace_object(self.dataset) if call.callee_name == "DataLoader"]
        return next(iter(own or live or (calls if len(calls) == 1 else [])), None)

    def everything(self) -> Samples:
        """In a rerun, as much of the dataset as time allows. In the kernel, reading it would run the user's code."""
        if self.mismatch.failure.observer is None or is_a(self.dataset, "torch.IterableDataset"):
            self.mismatch.case.lack("survey")
            return self
        found, deadline = Samples(self.mismatch, self.dataset, dict(self.rows)), time.monotonic() + PASS_SECONDS
        with contextlib.suppress(Exception):  # the dataset may have a second fault further on
            for at in range(len(self.dataset)):
                found.rows.setdefault(at, outline(self.dataset[at]))
                if time.monotonic() > deadline:
                    return found
            found.is_whole = True
        return found


@dataclass(frozen=True)
class Extent:
    """Stands for an array in a sample, so that a whole dataset's samples take little memory."""

    shape: tuple[int, ...]
    is_integer: bool = False
    has_zero: bool = False
    is_list: bool = False


def outline(value: Any, depth: int = 3) -> Any:
    if type(value) is list and (not value or type(value[0]) in (int, float, str)) and depth < 3:
        return Extent((len(value),), type(value[0] if value else 0) is int, _has_zero(value[:100_000]), is_list=True)
    if (shape := shape_of(value)) is not None:
        is_integer = "int" in (layout.dtype if (layout := layout_of(value)) else str(attribute(value, "dtype")))
        return Extent(shape, is_integer, is_integer and _has_zero(value))
    entries = attribute(value, "data") if is_a(value, "collections.UserDict") else value
    if depth and is_dict(entries):
        fields = ((key, part) for key, part in dict.items(entries) if type(key) in (int, str))
        return {key: outline(part, depth - 1) for key, part in itertools.islice(fields, MOST_FIELDS)}
    if depth and issubclass(type(value), (tuple, list)):
        if type(value) is list and value and type(value[0]) is int and (len(value) > 3 or depth < 3):
            return outline(value, 0)
        return tuple(outline(part, depth - 1) for part in parts_of(value, MOST_FIELDS))
    return None if value is None else Extent(())


def _has_zero(value: Any) -> bool:
    array = as_array(value)
    return array is not None and not array.all()


def fields_in(sample: Any, path: Path = ()) -> Iterator[tuple[Path, Extent | None]]:
    parts = sample.items() if type(sample) is dict else enumerate(sample) if type(sample) is tuple else None
    if parts is None:
        yield path, sample
    for key, part in parts or ():
        yield from fields_in(part, (*path, key))


def samples_being_batched(mismatch: CallMismatch) -> Samples | None:
    fetch = mismatch.frame_of("fetch")
    data = fetch.locals.get("data") if fetch else None
    if fetch is None or type(data) is not list:
        return None
    indices = [_plain_index(index) for index in parts_of(fetch.locals.get("possibly_batched_index"), len(data))]
    numbers = indices if indices and all(type(index) in (int, str) for index in indices) else range(len(data))
    return Samples(
        mismatch, attribute(fetch.locals["self"], "dataset"), dict(zip(numbers, map(outline, data), strict=False))
    )


def row_being_read(mismatch: CallMismatch) -> Rows | None:
    """The row that the innermost `__getitem__` of the user's was asked for."""
    for frame in reversed(mismatch.failure.user_frames):
        if frame.name == "__getitem__" and frame.code.co_argcount == 2:
            index = _plain_index(frame.locals.get(frame.code.co_varnames[1]))
            dataset = frame.locals.get(frame.code.co_varnames[0])
            return dataset_rows(mismatch.case, dataset, [index]) if type(index) is int else None
    return None


def _plain_index(index: Any) -> Any:
    return int(index) if is_a(index, "numpy.integer") else index


def field_name(path: Path) -> str:
    return "sample" + "".join(f'["{part}"]' if isinstance(part, str) else f"[{part}]" for part in path)
