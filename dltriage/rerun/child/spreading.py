"""Change one sample of a batch, and see whether the model's output for the others changes too."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import torch

from dltriage.rerun.child.marks import tensors_in


def mixes_samples(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """The rows of a table are left alone, as a graph's nodes rightly mix."""
    given = next(tensors_in((*args, *kwargs.values())), None)
    return (
        given is not None and given.dim() >= 2 + given.is_floating_point() and changes_that_spread(model, args, kwargs)
    )


def changes_that_spread(
    model: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    batch_axis: int | None = None,
    before_a_run: Callable[[], None] = lambda: None,
) -> bool:
    """Along every axis that can be the batch's."""
    given = next(tensors_in((*args, *kwargs.values())))
    if min(given.shape[:2]) < 2:
        return False
    rank = 2 if given.dim() > 1 + given.is_floating_point() else 1  # the second axis of a table holds its features

    def output(first: Any) -> Any:
        before_a_run()
        result = model(
            *(first if item is given else item for item in args),
            **{key: first if item is given else item for key, item in kwargs.items()},
        )
        parts = list(result.values()) if isinstance(result, Mapping) else [result]
        return next(found for found in tensors_in(parts) if found.dim()).float()

    try:
        with torch.no_grad():
            model.eval()
            usual = output(given)
            axes = [
                (a, b)
                for a, b in itertools.product(range(rank), range(min(2, usual.dim())))
                if given.shape[a] == usual.shape[b] and batch_axis in (None, a)
            ]
            if not axes or not torch.equal(usual, output(given)):
                return False
            return all(
                any(_others_differ(usual, output(_with_one_changed(given, a, end)), b, end) for end in (0, -1))
                for a, b in axes
            )
    except Exception:  # the model cannot be called a second time like this
        return False


def _with_one_changed(batch: Any, axis: int, end: int) -> Any:
    """The first or the last: a recurrent layer soon forgets what comes early."""
    with torch._C.DisableTorchFunction():  # it is no step of the model's
        changed = batch.detach().clone()
        one = changed.select(axis, end)
        one.copy_(one + 1 + torch.randn_like(one) if batch.is_floating_point() else changed.select(axis, -1 - end))
    return changed


def _others_differ(usual: Any, changed: Any, axis: int, end: int) -> bool:
    old, new = (side.narrow(axis, 1 + end, side.shape[axis] - 1) for side in (usual, changed))
    return not torch.allclose(old, new, rtol=1e-3, atol=1e-5, equal_nan=True)
