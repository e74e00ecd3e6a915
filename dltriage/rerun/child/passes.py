"""What the loaders of every framework keep track of in a rerun: the passes over the data, and the latest batches."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter, deque
from typing import Any

from dltriage.capture.failure import Batch
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.job import KeptBatch

BRIEF_BATCHES = 2


class Passes:
    def __init__(self, streams: Streams, progress: Progress, kept_batches: int) -> None:
        self.recent: deque[Batch] = deque(maxlen=kept_batches)
        self.is_brief = self.was_cut = self.missed_kept_batch = False
        self.skipped = 0  # batches that got no step
        self.kept: tuple[KeptBatch, Any] | None = None  # set for the statement that is to be led to it
        self._streams, self._progress = streams, progress
        self._epochs, self._serials = Counter[int](), itertools.count()

    def start_statement(self, brief: bool) -> None:
        self.is_brief, self.was_cut = brief, False
        self._epochs.clear()

    def _as_workers(self, loader: Any) -> contextlib.AbstractContextManager[None]:
        """They would have drawn their random numbers from streams of their own."""
        return self._streams.aside() if loader.num_workers else contextlib.nullcontext()

    def _give(self, loader: Any, data: Any, rows: list[Any], number: int, total: int | None) -> Any:
        """Batch `number` of a pass goes to its step."""
        self._epochs[id(loader.dataset)] += number == 1
        self._note(loader, rows, data, number, max(1, self._epochs[id(loader.dataset)]))
        self._progress.batch(rows, None if total is None else max(0, total - number))
        return data

    def _note(self, loader: Any, rows: list[Any], data: Any, number: int, epoch: int) -> None:
        kept = dict(data) if hasattr(data, "keys") else data  # training code often pops the labels out of its batch
        self.recent.append(Batch(loader, rows, kept, number, epoch, next(self._serials)))

    def _batch_size(self, loader: Any) -> int:
        return max([len(batch.rows) for batch in self.recent if batch.loader is loader] or [1])
