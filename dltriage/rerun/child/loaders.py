"""DataLoaders without workers, so that the rows of each batch are known."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakSet

import torch
from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter

from dltriage.capture.failure import Batch
from dltriage.mismatch.survey import fields_of
from dltriage.rerun.child.kept_batch import NotInKeptBatch, is_its_loop, search
from dltriage.rerun.child.marks import PLAIN, Marks
from dltriage.rerun.child.passes import BRIEF_BATCHES, Passes
from dltriage.rerun.child.progress import Enough, Progress
from dltriage.rerun.child.scan.skimming import LONG_PASS, Skimmer
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.job import KeptBatch
from dltriage.rerun.protection.wrapping import wrap

KEPT_BATCHES = 16  # more than a trainer fetches ahead, gradient accumulation aside


class Loaders(Passes):
    def __init__(self, streams: Streams, progress: Progress, marks: Marks, skims: bool) -> None:
        super().__init__(streams, progress, KEPT_BATCHES)
        self._marks, self._skims = marks, skims
        self._skimmed: set[int] = set()  # the datasets, by id, whose pass has reached its end
        self._needs_watch: dict[int, bool] = {}  # whether a dataset's code has to do with the GPU or the scan
        self.first_rows: Callable[[Any], list[Any] | None] = lambda loader: (
            None
        )  # to take in the place of a first batch
        self._persistent: WeakSet[Any] = WeakSet()
        wrap(DataLoader, "__iter__", self._iterate)

    def _iterate(self, original: Any, loader: Any) -> Any:
        alone = copy.copy(loader)
        vars(alone).update(num_workers=0, timeout=0, pin_memory=False, persistent_workers=False)
        iterator, numbers = self._start(loader, alone), itertools.count(1)
        fetch, total = iterator._dataset_fetcher.fetch, _length(loader)
        kept = self.kept if self.kept and is_its_loop(self.kept[0]) else None
        is_brief = self.is_brief or (self.kept is not None and kept is None)
        is_hurried, first_rows = self._progress.hurry_of_a_loop(is_loader=True), self.first_rows(loader)
        skimmer = Skimmer() if self._skims and not is_brief and (total or 0) > LONG_PASS else None
        if self.skipped and id(loader.dataset) in self._skimmed:
            raise Enough  # the fault does not lie in the data alone

        def first_new(skimmer: Skimmer, index: Any, number: int) -> tuple[Any, int, Any]:
            """The next batch that gets its step, after its index and number. Trainers wait for the last."""
            with self._quickly(loader):
                while not skimmer.is_new(data := fetch(index)) and number != total:
                    self.skipped += 1
                    self._progress.batch([], max(0, (total or 0) - number))
                    index, number = iterator._next_index(), next(numbers)
            return index, number, data

        def recorded(index: Any) -> Any:
            number = next(numbers)
            index = first_rows if number == 1 and first_rows and type(index) is list else index
            if number > BRIEF_BATCHES and (is_brief or is_hurried()):
                self.was_cut = True
                raise StopIteration
            may_skip = skimmer is not None and skimmer.may_skip(number)
            with self._as_workers(loader):
                if skimmer and may_skip:
                    index, number, data = first_new(skimmer, index, number)
                else:
                    data = self._fetch_first(skimmer, loader, lambda: fetch(index)) if skimmer else fetch(index)
            if skimmer:
                skimmer.before_step()
                self._skimmed |= {id(loader.dataset)} if number == total else set()
            rows = [] if isinstance(loader.dataset, IterableDataset) else _as_rows(index)
            return self._give(loader, data, rows, number, total)

        iterator._dataset_fetcher.fetch = recorded
        return self._led_to(*kept, loader, iterator) if kept else iterator

    def _fetch_first(self, skimmer: Skimmer, loader: Any, fetch: Callable[[], Any]) -> Any:
        marked = self._marks.count
        skimmer.is_new(data := fetch())
        is_marked = self._marks.count > marked or any(self._marks.of(part) != PLAIN for _, part in fields_of(data))
        self._needs_watch[id(loader.dataset)] = self._needs_watch.get(id(loader.dataset), False) or is_marked
        return data

    def _quickly(self, loader: Any) -> contextlib.AbstractContextManager[Any]:
        """To see each of a dataset's calls takes longer than the calls."""
        needs_watch = self._needs_watch.get(id(loader.dataset), True)
        return contextlib.nullcontext() if needs_watch else torch._C.DisableTorchFunction()

    def _start(self, loader: Any, alone: Any) -> Any:
        """An iterator draws a seed for its workers. Persistent ones get theirs in the first pass only."""
        shuffles = "Random" in type(loader.sampler).__name__ and loader.generator is None
        self._streams.reshuffled |= shuffles and "torch" not in self._streams.exact
        generator = loader.generator or torch.default_generator
        state, iterator = generator.get_state(), _SingleProcessDataLoaderIter(alone)
        if loader in self._persistent:
            generator.set_state(state)
        elif loader.persistent_workers:
            self._persistent.add(loader)
            self._streams.exact.discard("torch")  # a statement that is not replayed may have started them
        return iterator

    def _note(self, loader: Any, rows: list[Any], data: Any, number: int, epoch: int) -> None:
        super()._note(loader, rows, data, number, epoch)
        for path, tensor in fields_of(data):
            self._marks.set(tensor, self._marks.of(tensor)._replace(fields=frozenset({(self.recent[-1].serial, path)})))

    def _led_to(self, kept: KeptBatch, data: Any, loader: Any, batches: Iterator[Any]) -> Iterator[Any]:
        self.missed_kept_batch = True
        found = search(data, batches)
        self.missed_kept_batch = False
        self._streams.exact.clear()  # the steps that are skipped may have drawn
        if found is None and kept.is_intact:
            self.recent.clear()
            self._note(loader, [], data, 0, 0)
            found = [data]
        yield from found or ()
        self.missed_kept_batch = True
        raise NotInKeptBatch

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        dataset, size = loader.dataset, self._batch_size(loader)
        alone = DataLoader(
            dataset,
            batch_size=(loader.batch_size or size) if loader.batch_sampler is not None else None,
            collate_fn=loader.collate_fn,
        )
        start, batches = 0, _SingleProcessDataLoaderIter(alone)
        for number in itertools.count(1):
            try:
                with self._quickly(loader):
                    data = batches._next_data()
            except StopIteration:
                return
            end = start if isinstance(dataset, IterableDataset) else min(len(dataset), start + (alone.batch_size or 1))
            yield Batch(loader, list(range(start, end)), data, number, 1)
            start = end


def _length(loader: Any) -> int | None:
    try:
        return None if isinstance(loader.dataset, IterableDataset) else len(loader)
    except (TypeError, NotImplementedError):  # a sampler need not know its length
        return None


def _as_rows(index: Any) -> list[Any]:
    rows = index if isinstance(index, (list, tuple)) else [index]
    return [
        row.tolist() if hasattr(row, "tolist") else row if isinstance(row, (int, str)) else str(row) for row in rows
    ]
