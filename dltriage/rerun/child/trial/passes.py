"""Record each pass through a DataLoader: how many samples it has, and what the first ones hold."""

from __future__ import annotations

from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from dltriage.judge.recording import Pass
from dltriage.rerun.child.trial.recorder import Recorder
from dltriage.rerun.protection.wrapping import wrap

MOST_PASSES = 500
PASSES_READ = 8
SAMPLES_READ = 128


def record_passes(recorder: Recorder) -> None:
    passes = recorder.recording.passes

    def iterate(original: Any, loader: Any) -> Any:
        recorder.keep_draws_alike()
        iterator = original(loader)
        if len(passes) >= MOST_PASSES or not hasattr(iterator, "_dataset_fetcher"):
            return iterator
        batching = loader.batch_sampler
        size, samples = getattr(batching, "batch_size", 0), _length(loader)
        left_out = samples % size if size and getattr(batching, "drop_last", False) else 0
        is_shuffled = "Sequential" not in type(getattr(batching, "sampler", loader.sampler)).__name__
        passes.append(found := Pass(recorder.statement, recorder.line(), samples, size, left_out, is_shuffled))
        collate, is_read = iterator._dataset_fetcher.collate_fn, len(passes) <= PASSES_READ and batching is not None

        def recorded(batch: Any) -> Any:
            found.batches += 1
            recorder.running_pass = found
            if is_read and type(batch) is list and len(found.first) < SAMPLES_READ:
                found.first += map(recorder.copier.fields, batch)
            return collate(batch)

        iterator._dataset_fetcher.collate_fn = recorded
        return iterator

    wrap(DataLoader, "__iter__", iterate)


def _length(loader: Any) -> int:
    try:
        return (
            0
            if isinstance(loader.dataset, IterableDataset)
            else len(getattr(loader.batch_sampler, "sampler", loader.sampler))
        )
    except (TypeError, NotImplementedError):  # a sampler need not know its length
        return 0
