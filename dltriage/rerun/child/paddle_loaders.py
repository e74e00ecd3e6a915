"""Paddle's DataLoader without its thread and workers, so that the rows of each batch are known."""

from __future__ import annotations

import contextlib
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy

from dltriage.capture.failure import Batch
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.protection.wrapping import wrap

BRIEF_BATCHES = 2


class PaddleLoaders:
    kept = None
    missed_kept_batch = False

    def __init__(self, streams: Streams, progress: Progress) -> None:
        self.recent: deque[Batch] = deque(maxlen=1)  # nothing is fetched ahead
        self.was_cut = self._is_brief = False
        self._streams, self._progress, self._passes = streams, progress, Counter[int]()

    def install(self, paddle: Any) -> None:
        self._paddle = paddle
        wrap(paddle.io.DataLoader, "__iter__", self._iterate)

    def start_statement(self, brief: bool) -> None:
        self._is_brief, self.was_cut = brief, False
        self._passes.clear()

    def _iterate(self, original: Any, loader: Any) -> Any:
        has_rows = loader.batch_sampler is not None and not isinstance(loader.dataset, self._paddle.io.IterableDataset)
        return self._batches(loader) if has_rows else original(loader)

    def _batches(self, loader: Any) -> Iterator[Any]:
        self._passes[id(loader)] += 1
        for number, rows in enumerate(loader.batch_sampler, 1):
            if self._is_brief and number > BRIEF_BATCHES:
                self.was_cut = True
                return
            with self._streams.aside() if loader.num_workers else contextlib.nullcontext():
                data = self._fetch(loader, rows)
            self.recent.append(Batch(loader, list(map(int, rows)), data, number, self._passes[id(loader)]))
            self._progress.batch(list(map(int, rows)), None)
            yield dict(data) if type(data) is dict else data

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        count, size = len(loader.dataset), max([len(batch.rows) for batch in self.recent] or [1])
        for number, start in enumerate(range(0, count, size), 1):
            rows = list(range(start, min(count, start + size)))
            yield Batch(loader, rows, self._fetch(loader, rows), number, 1)

    def _fetch(self, loader: Any, rows: list[int]) -> Any:
        collate = loader.collate_fn or self._paddle.io.dataloader.collate.default_collate_fn
        return self._as_tensors(collate([loader.dataset[row] for row in rows]))

    def _as_tensors(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            return {key: self._as_tensors(part) for key, part in data.items()}
        if isinstance(data, (list, tuple)):
            return list(map(self._as_tensors, data))
        return self._paddle.to_tensor(data) if isinstance(data, numpy.ndarray) else data
