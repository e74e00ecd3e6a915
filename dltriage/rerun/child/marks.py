"""What the rerun knows about each tensor's memory: where it would be, and whether its values are the real run's."""

from __future__ import annotations

import contextlib
import os
import re
import weakref
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import torch

from dltriage.capture.failure import FirstNaN
from dltriage.origin.paths import Path

LOSS = re.compile(r"_loss$|cross_entropy|^kl_div$")


class Invention(IntEnum):
    """How much of a tensor a scan has made up."""

    NOTHING = 0
    VALUES = 1
    SHAPE = 2


class Mark(NamedTuple):
    on_gpu: bool = False
    made_up: bool = False
    first_nan: FirstNaN | None = None
    invented: Invention = Invention.NOTHING
    fields: frozenset[tuple[int, Path]] = (
        frozenset()
    )  # the batches, and their parts, that it comes from without weights


PLAIN = Mark()


class Marks:
    """Kept by storage, so that views share them."""

    def __init__(self) -> None:
        self._marks: weakref.WeakKeyDictionary[Any, Mark] = weakref.WeakKeyDictionary()
        self.count = 0

    def of(self, tensor: Any) -> Mark:
        storage = storage_of(tensor)
        mark = PLAIN if storage is None else self._marks.get(storage, PLAIN)
        # Weights are initialised or loaded again, and were not trained as the real ones were.
        return mark._replace(made_up=True) if not mark.made_up and isinstance(tensor, torch.nn.Parameter) else mark

    def kind_of(self, tensor: Any) -> tuple[object, ...]:
        """What decides the marks of a scan's result. It is quick, and for use within the torch function mode."""
        return self._marks.get(tensor.untyped_storage(), PLAIN)[:4]

    def set(self, tensor: Any, mark: Mark) -> None:
        if (storage := storage_of(tensor)) is not None:
            self._marks[storage] = mark
            self.count += 1


def storage_of(tensor: Any) -> Any:
    try:
        with torch._C.DisableTorchFunction():
            return tensor.untyped_storage()
    except (RuntimeError, AttributeError):  # sparse, batched or not a tensor
        return None


def tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif (
            isinstance(value, (list, tuple)) and value and not isinstance(value[0], (float, str)) and len(value) < 1000
        ):
            yield from tensors_in(value)


def graph_of(node: Any) -> Iterator[Any]:
    seen, waiting = set(), [node]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting.extend(earlier for earlier, _ in node.next_functions)
            yield node


@contextlib.contextmanager
def only_looking() -> Iterator[None]:
    """Some tensors cannot be read, as within `vmap`. That must not pass for an error of the user's code."""
    try:
        yield
    except Exception:
        if os.environ.get("DLTRIAGE_DEBUG"):
            raise
