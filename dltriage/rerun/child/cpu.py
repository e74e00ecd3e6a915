"""Serve every request for the GPU from the CPU. The user's code is told that there is one; libraries are not."""

from __future__ import annotations

import contextlib
import time
import types
from typing import Any

import torch

from dltriage.rerun.child import libraries
from dltriage.rerun.protection.wrapping import called_by_user, wrap

# Equal to any other CPU device, and told from them by identity: it is where the "GPU" tensors are.
STAND_IN = torch.device("cpu")
_MEMORY = 16 * 2**30
_ANSWERS: dict[str, Any] = {
    "current_device": 0,
    "get_device_capability": (8, 0),
    "get_device_name": "CPU",
    "get_device_properties": types.SimpleNamespace(
        name="CPU", major=8, minor=0, total_memory=_MEMORY, multi_processor_count=1
    ),
    "is_bf16_supported": True,
    "mem_get_info": (_MEMORY, _MEMORY),
    "memory_summary": "",
    **dict.fromkeys(("max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_reserved"), 0),
    **dict.fromkeys(
        ("empty_cache", "init", "ipc_collect", "reset_max_memory_allocated", "reset_peak_memory_stats"), None
    ),
    **dict.fromkeys(("set_device", "set_per_process_memory_fraction", "set_rng_state", "synchronize"), None),
}


def is_gpu(device: object) -> bool:
    if isinstance(device, torch.device):
        return device is STAND_IN or device.type == "cuda"
    return type(device) is int or (isinstance(device, str) and device.startswith("cuda"))


class _Marker:
    """A stream or an event: on the CPU all work is already done."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record()

    def record(self, *_: object) -> None:
        self._at = time.perf_counter()

    def elapsed_time(self, end: _Marker) -> float:
        return 1000 * (end._at - self._at)

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


class CpuInPlaceOfGpu:
    def __init__(self, gpus: int, keeps_autocast: bool) -> None:
        self.gpu_is_default = False
        self.gpu_generators: list[Any] = []
        self._keeps_autocast = keeps_autocast
        torch.cuda.device_count()  # the driver reads CUDA_VISIBLE_DEVICES now, before the user's code can set it
        torch.cuda.is_available()
        torch.serialization.register_package(
            1, lambda storage: None, lambda storage, place: storage if is_gpu(place) else None
        )
        if gpus:
            self._answer_for_the_gpu(gpus)
            libraries.keep_on_the_cpu(keeps_autocast)

    def _answer_for_the_gpu(self, gpus: int) -> None:
        def for_users(answer: Any) -> Any:
            return lambda original, *args, **kwargs: answer if called_by_user() else original(*args, **kwargs)

        for name, answer in {
            **_ANSWERS,
            "is_available": True,
            "device_count": gpus,
            "current_stream": _Marker(),
        }.items():
            wrap(torch.cuda, name, for_users(answer))
            wrap(torch, f"accelerator.{name}", for_users(answer))
        wrap(torch, "accelerator.current_accelerator", for_users(torch.device("cuda")))
        for name in ("device", "stream"):
            wrap(torch.cuda, name, for_users(contextlib.nullcontext()))
        torch.cuda.Event = torch.cuda.Stream = _Marker
        for name in ("Bool", "Byte", "Double", "Float", "Half", "Int", "Long"):
            setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
        wrap(torch, "set_default_device", self._set_default_device)
        wrap(torch.autocast, "__init__", self._autocast)
        wrap(torch.nn.Module, "to", _module_to)
        torch.Generator = self._generator_class()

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


def _module_to(original: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    """`Module.to` makes a new device object out of its argument, which would lose the stand-in's identity."""
    given = kwargs.get("device", args[0] if args else None)
    if given is STAND_IN or (isinstance(given, torch.device) and not called_by_user()):
        args, kwargs = (args, {**kwargs, "device": "cuda"}) if "device" in kwargs else (("cuda", *args[1:]), kwargs)
    return original(module, *args, **kwargs)
