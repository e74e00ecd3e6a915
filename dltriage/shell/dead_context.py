"""Freeing pinned memory after a device-side assert can abort the kernel, so the failing step's tensors are kept."""

from __future__ import annotations

import gc
import traceback
import types

from dltriage.probes.errors import chain_of, traceback_of
from dltriage.probes.objects import is_a

MOST_OBJECTS = 30_000
_LASTING = (type, types.ModuleType, types.FunctionType, types.FrameType, str, int, float)
_kept: list[object] = []  # also after unloading


def keep_tensors_of(error: BaseException) -> None:
    """Not its frames, whose open files have to be closed when they would be without us."""
    frames = (frame for link in chain_of(error) for frame, _ in traceback.walk_tb(traceback_of(link)))
    waiting = [value for frame in frames if frame.f_locals is not frame.f_globals for value in frame.f_locals.values()]
    seen = set(map(id, _kept))
    for value in waiting:
        if id(value) not in seen and not issubclass(type(value), _LASTING):
            seen.add(id(value))
            if is_a(value, "torch.Tensor", "torch._BaseDataLoaderIter"):
                _kept.append(value)
            elif len(waiting) < MOST_OBJECTS:
                waiting += gc.get_referents(value)[:500]
