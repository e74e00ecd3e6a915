"""The ranges of indices that were measured, for as long as nothing can have changed them unseen."""

from __future__ import annotations

from typing import Any

import torch
from torch import _C
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.probes.operators import Check

Range = tuple[float, float]
MOST_VIEWS = 64
# For each tensor that owns its memory: its version, and the ranges of its views that were measured at that version.
_known: Any = WeakIdKeyDictionary()
_DATA = vars(_C.TensorBase)["data"]


class NoticedData:
    """`Tensor.data` while the guard is on. It gives an alias whose changes the tensor's version does not count."""

    def __init__(self) -> None:
        _known.clear()  # nothing was noticed while the guard was off

    def __get__(self, tensor: Any, owner: type | None = None) -> Any:
        if tensor is None:
            return _DATA  # subclasses and modes compare with torch's own
        _forget(tensor)
        return _DATA.__get__(tensor)

    def __set__(self, tensor: Any, value: Any) -> None:
        _forget(tensor)
        _forget(value)
        _DATA.__set__(tensor, value)


def remembered(check: Check) -> Range | None:
    """A remembered range can let a call through, but never refuses one."""
    if (place := _place(check)) is None:
        return None
    version, ranges = _known.get(place[0], (None, {}))
    found: Range | None = ranges.get(place[1]) if version == place[0]._version else None
    return found if found and check.bounds.accepts_all(*found) else None


def remember(check: Check, found: Range) -> None:
    if (place := _place(check)) and not _has_alias(check.value):
        version, ranges = _known.get(place[0], (None, {}))
        kept = ranges if version == place[0]._version and len(ranges) < MOST_VIEWS else {}
        _known[place[0]] = place[0]._version, {**kept, place[1]: found}


def _forget(tensor: Any) -> None:
    if _known and isinstance(tensor, torch.Tensor):
        with _C.DisableTorchFunction():
            _known.pop(_owner(tensor), None)
            if not tensor.is_floating_point() and _C._has_storage(tensor) and _has_alias(tensor):
                _known.clear()  # as after `detach()`, which does not say whose memory it shares


def _owner(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base


def _has_alias(tensor: Any) -> bool:
    """The memory's known users are its Python object, its owner, and this view."""
    return bool(_C._storage_Use_Count(tensor.untyped_storage()._cdata) > 2 + (tensor._base is not None))


def _place(check: Check) -> tuple[Any, tuple[object, ...]] | None:
    """Only indices are used again unchanged, and an inference tensor does not count its changes."""
    tensor = check.value
    if tensor.is_floating_point() or tensor.is_inference() or not tensor.is_cuda:
        return None
    return _owner(tensor), (tensor.data_ptr(), tuple(tensor.shape), tensor.stride(), tensor.dtype, check.bounds.ignored)
