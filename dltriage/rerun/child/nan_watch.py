"""Notice the operation that first makes NaN or infinity, and carry that knowledge along with the result."""

from __future__ import annotations

from typing import Any

import torch

from dltriage.capture.failure import FirstNaN
from dltriage.history.frames import running_frame
from dltriage.history.log import History
from dltriage.probes.tally import NOT_ZERO, fully_masked_rows, tally_of
from dltriage.rerun.protection.wrapping import user_frame

FINITE, INFINITE, NAN = range(3)
_UNINITIALISED = frozenset({"empty", "empty_like", "empty_strided", "new_empty", "new"})


def grade(tensor: Any) -> int:
    if not tensor.is_floating_point() or tensor.layout != torch.strided or tensor.is_meta or not tensor.numel():
        return FINITE
    low, high = torch.aminmax(tensor.detach())
    return NAN if low.isnan() or high.isnan() else INFINITE if low.isinf() or high.isinf() else FINITE


class NanWatch:
    def __init__(self, history: History) -> None:
        self._history = history
        self.first: FirstNaN | None = None  # of the whole run: after a step on it, NaN is in the weights

    def first_nan_of(
        self,
        name: str,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        result: Any,
        inputs: list[tuple[int, FirstNaN | None]],
    ) -> FirstNaN | None:
        """`inputs` holds each tensor operand's grade from before the call, and its own first NaN."""
        outcome = FINITE if name in _UNINITIALISED else grade(result)
        if outcome == FINITE:
            return None
        worst, inherited = max(inputs, key=lambda pair: (pair[0], pair[1] is not None), default=(FINITE, None))
        if outcome <= worst:
            return inherited
        axis = kwargs.get("dim", args[1] if len(args) > 1 else -1)
        masked = fully_masked_rows(args[0], axis if type(axis) is int else -1) if "softmax" in name else 0
        operands = [tally_of(value, NOT_ZERO) for value in (args[1::-1] if name.startswith("__r") else args[:2])]
        first_nan = FirstNaN(
            name,
            running_frame(frame, self._history) if (frame := user_frame()) else None,
            operands,
            str(result.dtype).removeprefix("torch."),
            outcome == NAN,
            masked,
            inherited,
        )
        if "attention" in name and outcome == NAN:  # torch's own attention hides its softmax
            masks = [value for key, value in kwargs.items() if "mask" in key and isinstance(value, torch.Tensor)]
            first_nan.masked_rows = sum(int(((mask == -torch.inf) | (mask == 1)).all(-1).sum()) for mask in masks)
        if outcome == NAN or not any(
            type(value) is float and abs(value) == torch.inf for value in (*args, *kwargs.values())
        ):
            self.first = self.first or first_nan
        return first_nan
