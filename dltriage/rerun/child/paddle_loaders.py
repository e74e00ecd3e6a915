"""Paddle's DataLoader without its thread and workers, so that the rows of each batch are known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy

from dltriage.capture.failure import Batch
from dltriage.rerun.child.passes import BRIEF_BATCHES, Passes
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.protection.wrapping import wrap


class PaddleLoaders(Passes):
    def __init__(self, streams: Streams, progress: Progress) -> None:
        super().__init__(streams, progress, kept_batches=1)  # nothing is fetched ahead

    def install(self, paddle: Any) -> None:
        self._paddle = paddle
        wrap(paddle.io.DataLoader, "__iter__", self._iterate)

    def _iterate(self, original: Any, loader: Any) -> Any:
        has_rows = loader.batch_sampler is not None and not isinstance(loader.dataset, self._paddle.io.IterableDataset)
        return self._batches(loader) if has_rows else original(loader)

    def _batches(self, loader: Any) -> Iterator[Any]:
        for number, rows in enumerate(loader.batch_sampler, 1):
            if self.is_brief and number > BRIEF_BATCHES:
                self.was_cut = True
                return
            with self._as_workers(loader):
                data = self._collate(loader, rows)
            yield self._give(loader, data, [*map(int, rows)], number, None)

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        count, size = len(loader.dataset), self._batch_size(loader)
        for number, start in enumerate(range(0, count, size), 1):
            rows = list(range(start, min(count, start + size)))
            yield Batch(loader, rows, self._collate(loader, rows), number, 1)

    def _collate(self, loader: Any, rows: list[int]) -> Any:
        collate = loader.collate_fn or self._paddle.io.dataloader.collate.default_collate_fn
        return self._as_tensors(collate([loader.dataset[row] for row in rows]))

    def _as_tensors(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            return {key: self._as_tensors(part) for key, part in data.items()}
        if isinstance(data, (list, tuple)):
            return list(map(self._as_tensors, data))
        return self._paddle.to_tensor(data) if isinstance(data, numpy.ndarray) else data
