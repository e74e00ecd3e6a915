"""Placeholder tensors, which have a shape and no values of their own, and the shapes that operators give for them."""

from __future__ import annotations

import math
import warnings
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from dltriage.rerun.child.marks import Invention, Mark, Marks, tensors_in

FILL = 0.5  # finite, above 0 and a probability, so that logging and checks for NaN go on
SMALL = 1 << 16  # up to here, computing is quicker than asking for the shape
MOST_COMPUTED = 1 << 27


class NeedsValues(BaseException):
    """The scan cannot go on without real arithmetic."""


class Placeholders:
    """Every element of one lies at the same address, so it takes no memory."""

    def __init__(self, marks: Marks) -> None:
        self.left_out = 0  # how many elements of weights and operands were not computed with
        self._marks = marks
        self._cells: dict[tuple[Any, Mark], Any] = {}

    def new(self, shape: Any, dtype: Any, mark: Mark) -> Any:
        """With memory of its own, by which libraries tell tied weights from others."""
        with torch._C.DisableTorchFunction(), torch.inference_mode(False):
            cell = torch.full((), FILL, dtype=dtype, device="cpu")
            self._marks.set(
                cell, mark._replace(made_up=True, fields=frozenset(), invented=max(mark.invented, Invention.VALUES))
            )
            self.left_out += math.prod(shape)
            return cell.expand(shape).detach()

    def like(self, tensor: Any, mark: Mark) -> Any:
        if (cell := self._cells.get((tensor.dtype, mark))) is None:
            cell = self._cells[tensor.dtype, mark] = self.new((), tensor.dtype, mark)
        return cell.expand(tensor.shape)


def outline_of(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], size: int) -> Any:
    """The call's result, computed from the fill or on the meta device, whichever is quicker and works."""
    first, second = (_computed, _on_meta) if size <= SMALL else (_on_meta, _computed)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return first(func, args, kwargs)
        except Exception:
            if size > MOST_COMPUTED:
                raise NeedsValues from None
            return second(func, args, kwargs)


def _computed(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    state = torch.default_generator.get_state()
    try:
        return func(*args, **kwargs)
    finally:
        torch.default_generator.set_state(state)


def _on_meta(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    args, kwargs = tree_map_only(
        torch.Tensor, lambda tensor: torch.empty(tensor.shape, dtype=tensor.dtype, device="meta"), (args, kwargs)
    )
    return func(*args, **kwargs)


def element_count(values: Any) -> int:
    return sum(tensor.numel() for tensor in tensors_in(values))
