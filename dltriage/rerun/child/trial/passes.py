"""Record each pass through a DataLoader: how many samples it has, and what the first ones hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

from dltriage.judge.recording import Pass
from dltriage.rerun.child.marks import tensors_in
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
            made = collate(batch)
            if type(batch) is list and batching is not None:
                found.lost += _lost(len(batch), made)
            return made

        iterator._dataset_fetcher.collate_fn = recorded
        return iterator

    wrap(DataLoader, "__iter__", iterate)


def _lost(samples: int, batch: Any) -> int:
    """Where all the parts of a batch have one length, that is how many samples it holds."""
    with torch._C.DisableTorchFunction():
        parts = tensors_in(batch.values() if isinstance(batch, Mapping) else [batch])
        shapes = [part.shape for part in parts if part.dim()]
    rows = {shape[0] for shape in shapes}
    is_batch_first = len(rows) == 1 and any(len(shape) == 1 for shape in shapes)
    return max(0, samples - rows.pop()) if is_batch_first else 0


def _length(loader: Any) -> int:
    try:
        return (
            0
            if isinstance(loader.dataset, IterableDataset)
            else len(getattr(loader.batch_sampler, "sampler", loader.sampler))
        )
    except (TypeError, NotImplementedError):  # a sampler need not know its length
        return 0
