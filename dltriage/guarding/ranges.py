"""The ranges of indices that were measured, for as long as nothing can have changed them unseen."""

from __future__ import annotations

from typing import Any

import torch
from torch import _C
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.probes.operators import Check

Range = tuple[float, float]
MOST_VIEWS = 64
# For each storage: its owner and that one's version, and the ranges of its views that were measured then.
# A weak reference to the tensor itself would make `swap_tensors` refuse it.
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
    version, ranges = _known.get(place[0].untyped_storage(), (None, {}))
    found: Range | None = ranges.get(place[1]) if version == _version(place[0]) else None
    return found if found and check.bounds.accepts_all(*found) else None


def remember(check: Check, found: Range) -> None:
    if (place := _place(check)) and not _has_alias(check.value):
        version, ranges = _known.get(place[0].untyped_storage(), (None, {}))
        kept = ranges if version == _version(place[0]) and len(ranges) < MOST_VIEWS else {}
        _known[place[0].untyped_storage()] = _version(place[0]), {**kept, place[1]: found}


def _forget(tensor: Any) -> None:
    if _known and isinstance(tensor, torch.Tensor):
        with _C.DisableTorchFunction():
            if not tensor.is_floating_point() and _C._has_storage(tensor):
                _known.pop(tensor.untyped_storage(), None)


def _version(owner: Any) -> tuple[int, int]:
    return owner._cdata, owner._version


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
