"""What a training step needs beyond kernels: autograd's engine, autocast and the optimizers' grouping."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

import torch
from torch import _C

from .device import CUDA, gpu
from .frames import Function, hide_frames
from .patching import replace
from .placement import (
    on_gpu,
)


def group_tensors(original: Function, lists: list[list[Any]], with_indices: bool) -> dict:
    groups = {}
    for (device, dtype), (_, indices) in original(lists, True).items():
        for index in indices:
            key = (CUDA if on_gpu(lists[0][index]) else device, dtype)
            groups.setdefault(key, []).append(index)
    return {
        key: ([[column[i] for i in rows] if column else [] for column in lists], rows if with_indices else [])
        for key, rows in groups.items()
    }


def enter_autocast(original: Function, self: Any) -> Any:
    """The CPU's autocast does the casting for CUDA's."""
    if self.device == "cuda":
        self.cpu_before = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")
        torch.set_autocast_enabled("cpu", self._enabled)
        torch.set_autocast_dtype("cpu", self.fast_dtype)
    return original(self)


def exit_autocast(original: Function, self: Any, *exception: Any) -> Any:
    if self.device == "cuda":
        torch.set_autocast_enabled("cpu", self.cpu_before[0])
        torch.set_autocast_dtype("cpu", self.cpu_before[1])
    return original(self, *exception)


class Engine(_C._ImperativeEngine):
    """On a GPU machine the first backward pass starts threads that a forked child lacks."""

    @hide_frames
    def run_backward(self, roots: tuple, *args: Any, **kwargs: Any) -> Any:
        if gpu.bad_autograd_fork:
            raise RuntimeError(
                "Unable to handle autograd's threading in combination with fork-based "
                "multiprocessing. See https://github.com/pytorch/pytorch/wiki/Autograd-and-Fork"
            )
        gpu.ran_backward, gpu.in_backward = bool(gpu.count()), any(map(on_gpu, roots))
        return super().run_backward(roots, *args, **kwargs)


def install() -> None:
    replace(_C, "_group_tensors_by_device_and_dtype", by=group_tensors)
    replace(torch.autocast, "__enter__", by=enter_autocast)
    replace(torch.autocast, "__exit__", by=exit_autocast)
    torch.autograd.Variable._execution_engine = Engine()
    sys.modules["torch.nn.parallel.scatter_gather"].Scatter = SimpleNamespace(  # for DataParallel
        apply=lambda devices, sizes, dim, tensor: (tensor.cuda(),)
    )
