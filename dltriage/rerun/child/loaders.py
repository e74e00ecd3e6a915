"""DataLoaders without workers, so that the rows of each batch are known."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter

from dltriage.capture.failure import Batch
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.protection.wrapping import wrap

KEPT_BATCHES = 16  # more than a trainer fetches ahead, gradient accumulation aside
BRIEF_BATCHES = 2


class Loaders:
    def __init__(self, streams: Streams, progress: Progress) -> None:
        self.recent: deque[Batch] = deque(maxlen=KEPT_BATCHES)
        self.brief = self.was_cut = False
        self._streams, self._progress = streams, progress
        self._passes: Counter[int] = Counter()
        wrap(DataLoader, "__iter__", self._iterate)

    def start_statement(self, brief: bool) -> None:
        self.brief, self.was_cut = brief, False
        self._passes.clear()

    def _iterate(self, original: Any, loader: Any) -> Any:
        if loader.persistent_workers:  # it would not have drawn a new seed for each pass
            self._streams.exact.discard("torch")
        alone = copy.copy(loader)
        vars(alone).update(num_workers=0, timeout=0, pin_memory=False, persistent_workers=False)
        iterator, numbers = _SingleProcessDataLoaderIter(alone), itertools.count(1)
        fetch = iterator._dataset_fetcher.fetch

        def recorded(index: Any) -> Any:
            number = next(numbers)
            if self.brief and number > BRIEF_BATCHES:
                self.was_cut = True
                raise StopIteration
            self._passes[id(loader.dataset)] += number == 1
            with self._streams.aside() if loader.num_workers else contextlib.nullcontext():
                data = fetch(index)
            rows = [] if isinstance(loader.dataset, IterableDataset) else _as_rows(index)
            self.recent.append(
                Batch(loader, rows, _shallow_copy(data), number, max(1, self._passes[id(loader.dataset)]))
            )
            self._progress.batch(rows)
            return data

        iterator._dataset_fetcher.fetch = recorded
        return iterator

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        dataset, size = loader.dataset, max([len(batch.rows) for batch in self.recent if batch.loader is loader] or [1])
        alone = DataLoader(
            dataset,
            batch_size=(loader.batch_size or size) if loader.batch_sampler is not None else None,
            collate_fn=loader.collate_fn,
        )
        start = 0
        for number, data in enumerate(_SingleProcessDataLoaderIter(alone), 1):
            end = start if isinstance(dataset, IterableDataset) else min(len(dataset), start + (alone.batch_size or 1))
            yield Batch(loader, list(range(start, end)), data, number, 1)
            start = end


def _as_rows(index: Any) -> list[Any]:
    rows = index if isinstance(index, (list, tuple)) else [index]
    return [
        row.tolist() if hasattr(row, "tolist") else row if isinstance(row, (int, str)) else str(row) for row in rows
    ]


def _shallow_copy(data: Any) -> Any:
    """Training code often pops the labels out of its batch."""
    return dict(data) if hasattr(data, "keys") else data
