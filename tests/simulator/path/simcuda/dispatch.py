"""The dispatcher fallback through which every kernel passes, forward or backward."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
import threading
from typing import Any

import torch
from torch import _C, Tensor

from .asserts import defuse, one_hot
from .device import CPU, gpu
from .frames import Function, hide_frames
from .generators import CudaGenerator
from .patching import replace
from .placement import (
    INDEXING,
    MASKS,
    check_devices,
    current_call,
    is_temporary,
    on_gpu,
    storage_of,
    temporaries,
    tensors_in,
)

KEY_NAME = "Fake"  # a dispatch key that torch reserves and does not use
KEY = _C._dispatch_key_parse(KEY_NAME)
bypass = functools.partial(_C._ExcludeDispatchKeyGuard, _C.DispatchKeySet(KEY))
MATMULS = ("mm", "addmm", "bmm", "baddbmm", "mv", "addmv", "dot")
METADATA_ONLY = (
    *("set_", "t_", "squeeze_", "unsqueeze_", "transpose_", "detach_", "as_strided_", "_unsafe_view"),
    *("is_same_size", "is_set_to", "is_coalesced", "_nnz"),
)

fallback = _C._dispatch_library("IMPL", "_", KEY_NAME)
overrides = _C._dispatch_library("IMPL", "aten", "")


def waits_for_device(op: Any, name: str, named: dict[str, Any]) -> bool:
    if name == "copy":
        crosses = on_gpu(named["self"]) != on_gpu(named["src"]) and isinstance(named["src"], Tensor)
        return crosses and (on_gpu(named["src"]) or named["src"].dim() > 0)
    if name in INDEXING:
        return any(not on_gpu(i) or i.dtype in MASKS for i in tensors_in(named["indices"]))
    return torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags


def run_kernel(op: Any, name: str, args: tuple, kwargs: dict[str, Any]) -> Any:
    """Run one operator on the device."""
    names = [argument.name for argument in op._schema.arguments]
    named = {**dict(zip(names, args, strict=False)), **kwargs}
    check_devices(op, name, named)
    gpu.launch(waits_for_device(op, name, named), matmul=name in MATMULS)
    if "size" in names and "device" in names:  # refuse a huge tensor before the host tries it
        gpu.reserve(math.prod(named["size"]) * (named.get("dtype") or torch.float32).itemsize)
    tripped, drawing = defuse(name, named), contextlib.nullcontext()
    if torch.Tag.nondeterministic_seeded in op.tags and "attention" not in name:
        given = named.get("generator") or torch.cuda.default_generators[0]
        if (generator := CudaGenerator.live.get(given._cdata)) is None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        drawing = generator.drawing()
        named["generator"] = None
    with drawing:
        result = op(*(named[key] for key in names[: len(args)]), **{k: named[k] for k in kwargs})
    outputs = result[:1] if name == "_pack_padded_sequence" else [] if name == "copy" else [result]
    for tensor in tensors_in(outputs):
        gpu.adopt(storage_of(tensor))
    if tripped:
        gpu.fault(*tripped[0])
    return result


@hide_frames
def run_operator(keys: _C.DispatchKeySet, op: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The dispatcher fallback: decide on which device an operator runs, and run it there."""
    if op.namespace != "aten":  # a custom operator: the aten operators inside it come back here
        with _C.DisableTorchFunction():
            return op.redispatch(keys.remove(KEY), *args, **kwargs)
    with bypass(), _C.DisableTorchFunction():
        name, device = op._opname.rstrip("_"), kwargs.get("device")
        operands = list(tensors_in((*args, *kwargs.values())))
        uses_gpu = any(map(on_gpu, operands))
        if kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if device is not None and device.type == "cuda":
            gpu.select(device.index)
            uses_gpu, kwargs["device"] = True, CPU
        elif device == CPU and name != "_to_copy":  # in a backward formula: "where the gradient is"
            uses_gpu = gpu.in_backward and sys._getframe(2).f_code.co_name == "run_backward"
        elif device is not None and device != CPU:
            uses_gpu = False
        if uses_gpu:
            for tensor in operands:
                if not on_gpu(tensor) and is_temporary(tensor):
                    gpu.adopt(storage_of(tensor))
            return run_kernel(op, name, args, kwargs)
        result = op(*args, **kwargs)
        if device == CPU or (operands and all(map(is_temporary, operands))):
            for tensor in filter(_C._has_storage, tensors_in([result])):
                temporaries[tensor.untyped_storage()] = current_call()
        return result


def intercept_operators() -> None:
    """Start sending kernels to `run_operator`. Views, metadata and composites pass it by."""
    global fallback
    registered = _C._dispatch_get_registrations_for_dispatch_key
    passing = {*registered("CompositeImplicitAutograd")} - {*registered("CPU"), "aten::one_hot"}
    for schema in _C._jit_get_all_schemas():
        aliased = schema.returns and schema.returns[0].alias_info
        if (aliased and not aliased.is_write) or schema.name.removeprefix("aten::") in METADATA_ONLY:
            passing.add(f"{schema.name}.{schema.overload_name}".rstrip("."))
    for name in passing & {*_C._dispatch_get_all_op_names()}:
        if name.startswith("aten::"):
            overrides.impl(name, KEY, torch.library.fallthrough_kernel, False)
    for key in (KEY, _C.DispatchKey.AutogradCPU):
        overrides.impl("aten::one_hot", key, one_hot, False)
    fallback.reset()
    fallback = _C._dispatch_library("IMPL", "_", KEY_NAME)
    fallback.fallback(KEY, run_operator, True)


def start_thread(original: Function, self: threading.Thread) -> None:
    _C._dispatch_tls_set_dispatch_key_included(KEY, True)
    original(self)


def install() -> None:
    replace(threading.Thread, "_bootstrap_inner", by=start_thread)
    # The key is switched on from the start, as a no-op: inference_mode would undo a later switch.
    fallback.fallback(KEY, torch.library.fallthrough_kernel, False)
    _C._dispatch_tls_set_dispatch_key_included(KEY, True)
