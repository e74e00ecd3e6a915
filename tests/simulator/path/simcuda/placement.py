"""Which device a tensor is on, and the errors for mixing the two."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import _C, Tensor, UntypedStorage

from .device import gpu
from .frames import is_own_file
from .wording import SAME_DEVICE

INDEXING = ("index", "index_put", "_index_put_impl")
TAKE_BOTH_DEVICES = ("copy", "_foreach_copy", "_ctc_loss", "_ctc_loss_backward", "_pack_padded_sequence")
MASKS = (torch.bool, torch.uint8)


def storage_of(tensor: Tensor) -> UntypedStorage:
    with _C.DisableTorchFunction():
        return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def on_gpu(value: Any) -> bool:
    if not gpu.blocks or not isinstance(value, Tensor):
        return False
    if _C._has_storage(value):
        return _C._storage_id(value) in gpu.blocks
    with _C.DisableTorchFunction():
        return value.is_sparse and on_gpu(value._values())


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(value)


def type_name(tensor: Tensor) -> str:
    return _C.TensorBase.type(tensor).replace("torch.", "torch.cuda." if on_gpu(tensor) else "torch.")


# C++ code takes our tensors for CPU ones, so the temporaries that it makes "on the same device"
# land on the CPU. They join the GPU if they meet a CUDA operand during the call that made them.
temporaries: weakref.WeakKeyDictionary[UntypedStorage, int] = weakref.WeakKeyDictionary()


def current_call() -> int:
    """Identify the running backward pass or else, by the Python stack, the call into torch."""
    call, frame = _C._current_graph_task_id(), sys._getframe()
    if call == -1:
        while frame := frame.f_back:
            if not is_own_file(frame.f_code.co_filename):
                call = hash((call, id(frame.f_code), frame.f_lasti))
    return call


def is_temporary(tensor: Tensor) -> bool:
    made_in = temporaries.get(tensor.untyped_storage()) if _C._has_storage(tensor) else None
    return made_in is not None and made_in == current_call()


def check_devices(op: Any, name: str, named: dict[str, Any]) -> None:
    """Raise what CUDA raises when one operator is given tensors from both devices."""
    if name == "_pack_padded_sequence" and on_gpu(named["lengths"]):
        raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor, but got 1D cuda:0 Long tensor")
    places = [
        (argument.name, "cuda:0" if on_gpu(tensor) else "cpu")
        for argument in op._schema.arguments
        for tensor in tensors_in([named.get(argument.name)])
        if on_gpu(tensor)
        or (argument.alias_info and argument.alias_info.is_write)
        or (tensor.dim() and (name not in INDEXING or argument.name != "indices"))
    ]
    culprit, place = next(((key, at) for key, at in places if at != places[0][1]), (None, None))
    if culprit is None or name in TAKE_BOTH_DEVICES:
        return
    if name in INDEXING and culprit == "indices":
        raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor (cpu)")
    if name == "convolution" and culprit == "weight":
        raise RuntimeError(
            f"Input type ({type_name(named['input'])}) and weight type "
            f"({type_name(named['weight'])}) should be the same"
        )
    if torch.Tag.pointwise in op.tags or name in INDEXING or name.endswith(("_loss", "_logits")):
        raise RuntimeError(SAME_DEVICE + "found at least two devices, cuda:0 and cpu!")
    culprit, name = ("index", "_index_select") if name == "embedding" else (culprit, name)
    raise RuntimeError(
        f"{SAME_DEVICE}got {culprit} is on {place}, different from other tensors on "
        f"{places[0][1]} (when checking argument in method wrapper_CUDA_{name})"
    )
