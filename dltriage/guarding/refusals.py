"""Decide whether a call would assert on the GPU, waiting for the device at most once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

from dltriage.guarding.ranges import Range, remember, remembered
from dltriage.probes.operators import Arguments, Check, Operator, Refusal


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
    known = [remembered(check) for check in checks]
    ends = [_ends(check, operator) for check, found in zip(checks, known, strict=True) if found is None]
    on_device = [pair for pair in ends if pair.is_cuda]
    read = iter(torch.stack(on_device).tolist() if on_device else ())
    measured = (tuple(next(read) if pair.is_cuda else pair.tolist()) for pair in ends)
    ranges: list[Range] = [found or next(measured) for found in known]
    for check, found in zip(checks, ranges, strict=True):
        remember(check, found)
    return ranges


def _ends(check: Check, operator: Operator) -> Any:
    values, ignored = check.value, check.bounds.ignored
    if ignored is not None:
        values = values.long().masked_fill(values.long() == ignored, 0)
    ends = torch.stack(torch.aminmax(values)).double()
    if operator.family == "sampling":  # a row of zeros is no distribution either
        return torch.where(values.any(-1).all(), ends, torch.nan)
    return ends
