"""The methods that place, move or read a tensor without reaching the dispatcher."""

from __future__ import annotations

import contextlib
import functools
import weakref
from typing import Any

import torch
from torch import _C, Tensor, UntypedStorage

from .device import CPU, CUDA, as_device, gpu
from .dispatch import bypass
from .frames import Function, hide_frames
from .patching import assign, replace
from .placement import (
    on_gpu,
    storage_of,
    type_name,
)


def transfer(tensor: Tensor, device: torch.device, non_blocking: bool = False, **how: Any) -> Tensor:
    """`Tensor.to`, once its arguments are parsed."""
    to_gpu = device.type == "cuda"
    if to_gpu:
        gpu.select(device.index)
    if device.type == "meta" or to_gpu == on_gpu(tensor):
        with bypass() if device.type == "meta" else contextlib.nullcontext():
            return _C.TensorBase.to(tensor, CPU if to_gpu else device, **how)
    gpu.launch(wait=not non_blocking)
    with bypass():
        moved = _C.TensorBase.to(tensor, CPU, **{**how, "copy": True})
    if to_gpu:
        gpu.adopt(storage_of(moved))
    if moved.grad_fn is not None:
        moved.grad_fn.register_hook(functools.partial(send_back, CPU if to_gpu else CUDA))
    return moved


@hide_frames
def send_back(device: torch.device, grads: tuple, _: tuple) -> tuple:
    gpu.in_backward = False  # this graph spans both devices
    return tuple(grad if grad is None else transfer(grad, device) for grad in grads)


def parse_to(original: Function, *args: Any, **kwargs: Any) -> tuple:
    if args and type(args[0]) is int:
        args = (as_device(args[0]), *args[1:])
    if type(kwargs.get("device")) is int:
        kwargs["device"] = as_device(kwargs["device"])
    device, *rest = original(*args, **kwargs)
    return (CUDA if any(map(on_gpu, (*args, *kwargs.values()))) else device, *rest)


def to(original: Function, self: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    if len(args) > 2 and type(args[-2]) is type(args[-1]) is bool:
        *args, copy = args
    device, dtype, non_blocking, layout = _C._nn._parse_to(*args, **kwargs)
    return transfer(
        self, device or self.device, non_blocking, dtype=dtype, copy=copy, memory_format=layout or torch.preserve_format
    )


def cuda(original: Function, self: Tensor, device: Any = None, *args: Any, **how: Any) -> Tensor:
    return transfer(self, CUDA if device is None else as_device(device), *args, **how)


def type_(original: Function, self: Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return type_name(self) if dtype is None else original(self, dtype, *args, **kwargs)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    return transfer(original(self, name.replace(".cuda", "")), CUDA if ".cuda" in name else CPU)


def from_data(original: Function, *args: Any, device: Any = None, **kwargs: Any) -> Tensor:
    like_gpu = bool(args) and on_gpu(args[0])
    target = as_device(device) if device is not None else CUDA if like_gpu else None
    if target is None or (target.type != "cuda" and not like_gpu):
        kwargs.pop("pin_memory", None)
        return original(*args, **kwargs, **({} if target is None else {"device": target}))
    wants_grad = kwargs.pop("requires_grad", False)
    result = transfer(original(*args, **kwargs), target)
    return result.requires_grad_() if wants_grad else result


def numpy(original: Function, self: Tensor, *, force: bool = False) -> Any:
    if on_gpu(self) and not force:
        raise TypeError(
            "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to "
            "copy the tensor to host memory first."
        )
    return original(self.cpu() if on_gpu(self) else self, force=force)


def read_memory(original: Function, self: Any, *args: Any, **kwargs: Any) -> Any:
    if self.is_cuda:
        gpu.synchronize()
    return original(self, *args, **kwargs)


pinned: weakref.WeakSet[UntypedStorage] = weakref.WeakSet()


def pin_memory(original: Function, self: Tensor, device: Any = None) -> Tensor:
    if on_gpu(self):
        raise RuntimeError(f"cannot pin '{type_name(self)}' only dense CPU tensors can be pinned")
    gpu.check()
    copy = self if self.is_pinned() else self.clone()
    pinned.add(storage_of(copy))
    return copy


def new_storage(original: Function, cls: type, *args: Any, **kwargs: Any) -> UntypedStorage:
    if as_device(kwargs.get("device") or CPU).type != "cuda":
        return original(cls, *args, **kwargs)
    gpu.launch()
    gpu.adopt(storage := original(cls, *args))
    return storage


def device_property(name: str, value: Any) -> property:
    original = getattr(_C.TensorBase, name).__get__
    return property(lambda self: value if on_gpu(self) else original(self))


def install() -> None:
    replace(_C._nn, "_parse_to", by=parse_to)
    replace(Tensor, "to", by=to)
    replace(Tensor, "cuda", by=cuda)
    replace(Tensor, "type", by=type_)
    replace(Tensor, "new_tensor", "new", by=from_data)
    replace(torch, "tensor", "as_tensor", "asarray", by=from_data)
    replace(Tensor, "numpy", by=numpy)
    replace(UntypedStorage, "_write_file", "__getitem__", by=read_memory)
    replace(Tensor, "tolist", "apply_", "__dlpack__", by=read_memory)
    replace(Tensor, "pin_memory", by=pin_memory)
    replace(UntypedStorage, "__new__", by=new_storage)
    replace(Tensor, "cpu", by=lambda _, self, **how: transfer(self, CPU, **how))
    replace(Tensor, "type_as", by=lambda _, self, other: transfer(self, other.device, dtype=other.dtype))
    replace(Tensor, "get_device", by=lambda original, self: 0 if on_gpu(self) else original(self))
    replace(Tensor, "record_stream", by=lambda _, self, stream: None)
    replace(Tensor, "is_pinned", by=lambda _, self, device=None: _C._has_storage(self) and storage_of(self) in pinned)
    assign(
        Tensor,
        device=device_property("device", CUDA),
        is_cuda=device_property("is_cuda", True),
        is_cpu=device_property("is_cpu", False),
    )
    UntypedStorage.device = property(
        lambda self: CUDA if self._cdata in gpu.blocks else _C.StorageBase.device.__get__(self)
    )
