"""Decide whether a call would assert on the GPU, waiting for the device at most once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.probes.operators import Arguments, Check, Operator, Refusal

Range = tuple[float, float]
MOST_VIEWS = 64
# For each tensor that owns its memory: its version, and the ranges of its views that were measured at that version.
_known: Any = WeakIdKeyDictionary()


def tensors_of(arguments: Arguments) -> list[Any]:
    parts = (part for value in arguments.values() for part in (value if type(value) is tuple else (value,)))
    return [part for part in parts if isinstance(part, torch.Tensor)]


def refusal_of(operator: Operator, arguments: Arguments, checks: Iterable[Check]) -> Refusal | None:
    if not all(tensor.numel() for tensor in tensors_of(arguments)):  # no kernel reads an index then
        return None
    checks = [check for check in checks if check.value.numel() and not _fits_by_dtype(check)]
    with torch.no_grad():
        for check, (low, high) in zip(checks, _ranges(checks, operator), strict=True):
            if not (check.bounds.accepts_all(low, high)):
                return Refusal(operator, arguments, check, low, high)
    return None


def _fits_by_dtype(check: Check) -> bool:
    if check.value.is_floating_point():
        return False
    if check.value.dtype == torch.bool:  # a mask that was written as a list
        return True
    limits = torch.iinfo(check.value.dtype)
    return check.bounds.accepts_all(limits.min, limits.max)


def _ranges(checks: list[Check], operator: Operator) -> list[Range]:
    known = [_remembered(check) for check in checks]
    ends = [_ends(check, operator) for check, found in zip(checks, known, strict=True) if found is None]
    on_device = [pair for pair in ends if pair.is_cuda]
    read = iter(torch.stack(on_device).tolist() if on_device else ())
    measured = (tuple(next(read) if pair.is_cuda else pair.tolist()) for pair in ends)
    ranges: list[Range] = [found or next(measured) for found in known]
    for check, found in zip(checks, ranges, strict=True):
        _remember(check, found)
    return ranges


def _ends(check: Check, operator: Operator) -> Any:
    values, ignored = check.value, check.bounds.ignored
    if ignored is not None:
        values = values.long().masked_fill(values.long() == ignored, 0)
    ends = torch.stack(torch.aminmax(values)).double()
    if operator.family == "sampling":  # a row of zeros is no distribution either
        return torch.where(values.any(-1).all(), ends, torch.nan)
    return ends


def _place(check: Check) -> tuple[Any, tuple[object, ...]] | None:
    """Only indices are used again unchanged, and an inference tensor does not count its changes."""
    tensor = check.value
    if tensor.is_floating_point() or tensor.is_inference() or not tensor.is_cuda:
        return None
    view = (tensor.data_ptr(), tuple(tensor.shape), tensor.stride(), tensor.dtype, check.bounds.ignored)
    return tensor if tensor._base is None else tensor._base, view


def _remembered(check: Check) -> Range | None:
    """A remembered range can let a call through, but never refuses one."""
    if (place := _place(check)) is None:
        return None
    version, ranges = _known.get(place[0], (None, {}))
    found: Range | None = ranges.get(place[1]) if version == place[0]._version else None
    return found if found and check.bounds.accepts_all(*found) else None


def _remember(check: Check, found: Range) -> None:
    if place := _place(check):
        version, ranges = _known.get(place[0], (None, {}))
        kept = ranges if version == place[0]._version and len(ranges) < MOST_VIEWS else {}
        _known[place[0]] = place[0]._version, {**kept, place[1]: found}
