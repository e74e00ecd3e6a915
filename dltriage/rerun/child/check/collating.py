"""A collate function that reorders its samples has to reorder their labels too."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Mapping
from typing import Any

import torch

from dltriage.capture.failure import Batch
from dltriage.history.source import is_user_file
from dltriage.rerun.child.marks import tensors_in

MOST_PAIRS = 8


def sorts_all_but(target: Any, batch: Batch) -> bool:
    """Whether two samples, given the other way round, make the same batch except for the field that is `target`."""
    collate = batch.loader.collate_fn
    if not inspect.isfunction(collate) or not (
        collate.__module__ == "__main__" or is_user_file(collate.__code__.co_filename)
    ):
        return False
    labels = [at for at, part in enumerate(_fields(batch.data)) if _are_equal(part, [target.cpu()])]
    samples = [batch.loader.dataset[row] for row in batch.rows[: MOST_PAIRS + 1]] if len(labels) == 1 else []
    for first, second in itertools.pairwise(samples):
        usual, swapped, doubled = (_fields(collate(pair)) for pair in ([first, second], [second, first], [first] * 2))
        changed = [at for at, parts in enumerate(zip(usual, swapped, strict=True)) if not _are_equal(*parts)]
        are_distinct = any(not _are_equal(usual[at], doubled[at]) for at in range(len(usual)) if at not in labels)
        if changed == labels and are_distinct:
            return True
    return False


def _fields(data: Any) -> list[list[Any]]:
    parts = data.values() if isinstance(data, Mapping) else data if isinstance(data, (list, tuple)) else ()
    return [list(tensors_in([part])) for part in parts]


def _are_equal(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(torch.equal, first, second))
