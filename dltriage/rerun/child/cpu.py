"""Serve every request for the GPU from the CPU. The user's code is told that there is one; libraries are not."""

from __future__ import annotations

import functools
from typing import Any

import torch

from dltriage.rerun.child import libraries
from dltriage.rerun.child.cuda_graphs import Capture, Graph
from dltriage.rerun.child.cuda_module import answer_for_the_gpu
from dltriage.rerun.child.hidden_gpus import hide_gpus
from dltriage.rerun.job import Job
from dltriage.rerun.protection.wrapping import called_by_user, wrap

# Equal to any other CPU device, and told from them by identity: it is where the "GPU" tensors are.
STAND_IN = torch.device("cpu")


def is_gpu(device: object) -> bool:
    if isinstance(device, torch.device):
        return device is STAND_IN or device.type == "cuda"
    return type(device) is int or (isinstance(device, str) and device.startswith("cuda"))


class CpuInPlaceOfGpu:
    def __init__(self, job: Job) -> None:
        self.gpu_is_default = False
        self.gpu_generators: list[Any] = []
        self._keeps_autocast = job.keeps_autocast and job.method == "full"
        torch.serialization.register_package(
            1, lambda storage: None, lambda storage, place: storage if is_gpu(place) else None
        )
        # The code may ask for a GPU that the kernel has and had not yet used.
        if gpus := max(job.gpus, hide_gpus(job.environment)):
            job.gpus = gpus if job.is_first_run else job.gpus
            torch.Generator = self._generator_class()
            answer_for_the_gpu(gpus, Graph, Capture)
            wrap(torch, "set_default_device", self._set_default_device)
            wrap(torch, "set_default_tensor_type", self._set_default_tensor_type)
            wrap(torch.autocast, "__init__", self._autocast)
            wrap(torch.nn.Module, "to", functools.partial(_module_to, job.gpus > 0))
            wrap(torch.optim.Optimizer, "add_param_group", _without_capture)
            libraries.keep_on_the_cpu(self._keeps_autocast)

    def _set_default_tensor_type(self, original: Any, kind: Any) -> None:
        self.gpu_is_default = isinstance(kind, str) and ".cuda" in kind
        original(kind.replace(".cuda", "") if self.gpu_is_default else kind)

    def _set_default_device(self, original: Any, device: Any) -> None:
        self.gpu_is_default = is_gpu(device)
        original(None if self.gpu_is_default else device)

    def _autocast(
        self,
        original: Any,
        instance: Any,
        device_type: str,
        dtype: Any = None,
        enabled: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if device_type == "cuda":
            device_type, dtype, enabled = "cpu", dtype or torch.float16, enabled and self._keeps_autocast
        original(instance, device_type, dtype, enabled, *args, **kwargs)

    def _generator_class(self) -> type:
        real, made = torch.Generator, self.gpu_generators

        class Kind(type):
            def __call__(cls, device: Any = "cpu") -> Any:
                generator = real("cpu")
                made.extend([generator] if is_gpu(device) else [])
                return generator

            def __instancecheck__(cls, value: object) -> bool:
                return isinstance(value, real)

        return Kind("Generator", (), {"__module__": "torch"})


def _without_capture(original: Any, optimizer: Any, group: Any) -> None:
    original(optimizer, group)
    if group.get("capturable"):
        group["capturable"] = False


def _module_to(gpu_was_used: bool, original: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    """`Module.to` makes a new device object out of its argument, which would lose the stand-in's identity."""
    given = kwargs.get("device", args[0] if args else None)
    if given is STAND_IN or (gpu_was_used and isinstance(given, torch.device) and not called_by_user()):
        args, kwargs = (args, {**kwargs, "device": "cuda"}) if "device" in kwargs else (("cuda", *args[1:]), kwargs)
    return original(module, *args, **kwargs)
