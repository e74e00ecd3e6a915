"""The errors that a GPU would raise where the CPU stands in for it, and so raises none."""

from __future__ import annotations

import re
import sys
import weakref
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from dltriage.rerun.child.cpu import STAND_IN
from dltriage.rerun.child.marks import Marks, storage_of, tensors_in
from dltriage.rerun.protection.wrapping import is_user_frame, wrap

# They take tensors from both devices, or look only at another's shape.
_CROSS = re.compile(
    r"_as$|_like$|^new_|^_[a-z]|^(as_)?tensor$|^(to|copy_|backward|grad|tensor_split|ctc_loss|is_\w+)$|pack"
)
_LAYERS = ("addmm", "conv1d", "conv2d", "embedding", "layer_norm", "linear")
_RECURRENT = ("gru", "lstm", "rnn_relu", "rnn_tanh")
_PASSING_ON = ("dltriage.", "torch.nn.", "torch._", "torch.overrides", "torch.functional")
_TRAINERS = ("accelerate", "lightning", "pytorch_lightning")


class Crossings:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._unknown: weakref.WeakSet[Any] = weakref.WeakSet()  # memory that may be on either device
        wrap(torch, "load", self._load)

    def _load(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        content = original(*args, **kwargs)
        self._forget(tree_leaves(content))
        return content

    def _forget(self, values: Any) -> None:
        self._unknown.update(found for found in map(storage_of, tensors_in(values)) if found is not None)

    def _is_unknown(self, tensor: Any) -> bool:
        return bool(self._unknown) and (storage := storage_of(tensor)) is not None and storage in self._unknown

    def note(self, given: tuple[Any, ...], tensors: list[Any], result: Any) -> None:
        """A trainer is told that there is no GPU, so the device that it gives the user's code tells nothing."""
        is_trainers = any(type(item) is torch.device and item is not STAND_IN for item in given) and any(
            name in sys.modules for name in _TRAINERS
        )
        if is_trainers or any(map(self._is_unknown, tensors)):
            self._forget([result])

    def error_in(self, name: str, args: tuple[Any, ...], tensors: list[Any]) -> str | None:
        """In torch's own words."""
        on_gpu = [self._marks.of(tensor).on_gpu for tensor in tensors]
        if not any(on_gpu):
            return None
        if name in ("numpy", "__array__"):
            return "TypeError: can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first."
        on_cpu = [
            tensor
            for tensor, is_there in zip(tensors, on_gpu, strict=True)
            if not is_there and tensor.dim() and not self._is_unknown(tensor)
        ]
        if name in ("__getitem__", "__setitem__"):  # an index may stay on the CPU
            parts = tensors_in([args[1]])
            is_from_gpu = any(part.dim() and self._marks.of(part).on_gpu for part in parts)
            on_cpu = [tensor for tensor in on_cpu if tensor is args[0] and is_from_gpu]
        elif name in _RECURRENT:  # so do the lengths of packed sequences
            on_cpu = [tensor for tensor in on_cpu if tensor.is_floating_point()]
        if on_cpu and not _CROSS.search(name) and (name in _LAYERS or _is_users_call()):
            return f"RuntimeError: Expected all tensors to be on the same device, but {name} got cuda:0 and cpu"
        return None


def _is_users_call() -> bool:
    """Libraries are told that there is no GPU, so what they make says nothing about where it would be."""
    frame: Any = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).startswith(_PASSING_ON):
        frame = frame.f_back
    return frame is not None and is_user_frame(frame)
