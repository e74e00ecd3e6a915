"""Change one sample of a batch, and see whether the model's output for the others changes too."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import torch

from dltriage.rerun.child.marks import tensors_in


def mixes_samples(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Only where no axis can be the batch's. The rows of a table are left alone, as a graph's nodes rightly mix."""
    given = next(tensors_in((*args, *kwargs.values())), None)
    if given is None or given.dim() < 2 + given.is_floating_point() or min(given.shape[:2]) < 2:
        return False

    def output(first: Any) -> Any:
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
                for a, b in itertools.product(range(2), range(min(2, usual.dim())))
                if given.shape[a] == usual.shape[b]
            ]
            if not axes or not torch.equal(usual, output(given)):
                return False
            return all(_others_differ(usual, output(_with_first_changed(given, a)), b) for a, b in axes)
    except Exception:  # the model cannot be called a second time like this
        return False


def _with_first_changed(batch: Any, axis: int) -> Any:
    changed = batch.detach().clone()
    first = changed.select(axis, 0)
    first.copy_(first + 1 + torch.randn_like(first) if batch.is_floating_point() else changed.select(axis, 1))
    return changed


def _others_differ(usual: Any, changed: Any, axis: int) -> bool:
    old, new = (side.narrow(axis, 1, side.shape[axis] - 1) for side in (usual, changed))
    return not torch.allclose(old, new, rtol=1e-3, atol=1e-5, equal_nan=True)
