"""Lead a loop straight to the batch that the failed step left in the kernel's memory."""

from __future__ import annotations

import linecache
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from dltriage.rerun.job import KeptBatch
from dltriage.rerun.protection.wrapping import user_frame

SEARCH_SECONDS = 3.0
STEPS_RUN = 3  # the error may have surfaced a step or two late


class NotInKeptBatch(BaseException):
    """The whole loop has to be scanned after all."""


def is_its_loop(kept: KeptBatch) -> bool:
    frame = user_frame()
    return frame is not None and linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip() in kept.loop_lines


def search(kept: Any, batches: Iterator[Any]) -> list[Any] | None:
    """The batches up to the kept one, which gives it its number and rows. None if the time is up first."""
    last: deque[Any] = deque(maxlen=STEPS_RUN)
    deadline = time.monotonic() + SEARCH_SECONDS
    for batch in batches:
        last.append(batch)
        if _is_same(kept, batch):
            return list(last)
        if time.monotonic() > deadline:
            return None
    raise NotInKeptBatch  # it is from a later epoch or another loader, or it was changed


def _is_same(kept: Any, batch: Any) -> bool:
    if isinstance(kept, torch.Tensor):
        with torch._C.DisableTorchFunction():
            return isinstance(batch, torch.Tensor) and kept.dtype == batch.dtype and torch.equal(kept, batch)
    if isinstance(kept, Mapping):
        return (
            isinstance(batch, Mapping)
            and kept.keys() == batch.keys()
            and all(_is_same(kept[key], batch[key]) for key in kept)
        )
    if isinstance(kept, (list, tuple)):
        return isinstance(batch, (list, tuple)) and len(kept) == len(batch) and all(map(_is_same, kept, batch))
    return type(kept) not in (str, int, float) or kept == batch
