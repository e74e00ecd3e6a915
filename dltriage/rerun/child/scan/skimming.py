"""Go through a long pass over the data without the model, and stop at each batch that holds something new.

A label or an id that earlier steps have taken cannot be out of range, so a batch with no other values needs no step.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from dltriage.probes.randomness import read_states

LONG_PASS = 100  # batches
FIRST_BATCHES = 3  # get their steps whatever they hold, and show what a step does
FEW_VALUES = 1024  # whole numbers up to this far apart may be classes, and each of them counts


@dataclass
class _Taken:
    """The values that one part of the batches has had."""

    low: float = float("inf")
    high: float = float("-inf")
    few: set[int] = field(default_factory=set)

    def take(self, tensor: Any) -> bool:
        """Whether it holds a new one. NaN always is."""
        if not tensor.numel():
            return False
        low, high = (end.item() for end in torch.aminmax(tensor))
        is_new = not self.low <= low <= high <= self.high
        self.low, self.high = min(self.low, low), max(self.high, high)
        if not tensor.is_floating_point() and self.high - self.low <= FEW_VALUES:
            known = len(self.few)
            self.few.update((tensor.flatten() if tensor.numel() <= 256 else tensor.unique()).tolist())
            is_new |= len(self.few) > known
        return is_new


class Skimmer:
    """For one pass."""

    def __init__(self) -> None:
        self._taken: dict[object, list[_Taken]] = {}  # by the shapes of a batch, as one part may index another
        self._states = read_states()
        self._steps_draw = False

    def may_skip(self, number: int) -> bool:
        """Asked after a step. One that draws random numbers moves every later draw, and cannot be left out."""
        self._steps_draw |= number > 2 and read_states() != self._states
        return number > FIRST_BATCHES and not self._steps_draw

    def before_step(self) -> None:
        self._states = read_states()

    def is_new(self, batch: Any) -> bool:
        """Also where that cannot be told, as of a text that the loop tokenizes."""
        parts = list(_parts_of(batch))
        with torch._C.DisableTorchFunction():
            if not parts or not all(type(part) is torch.Tensor and part.layout == torch.strided for part in parts):
                return True
            shapes = tuple((part.shape, part.dtype) for part in parts)
            taken = self._taken.setdefault(shapes, [_Taken() for _ in parts])
            try:
                return sum(known.take(part) for known, part in zip(taken, parts, strict=True)) > 0
            except RuntimeError:  # a dtype whose values have no order
                return True


def _parts_of(batch: Any) -> Iterator[Any]:
    if isinstance(batch, (Mapping, list, tuple)):
        for part in batch.values() if isinstance(batch, Mapping) else batch:
            yield from _parts_of(part)
    else:
        yield batch
