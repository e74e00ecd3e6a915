"""What PyTorch's tensors look like from outside, and the state of its GPU."""

from __future__ import annotations

import sys
from typing import Any

from dltriage.probes.frameworks import Layout

WRITES_WHEN_NEW = 3  # initialising a weight bumps its version too


def layout_of(tensor: Any) -> Layout | None:
    torch = sys.modules["torch"]
    plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    if not plain or tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        return None
    dtype = str(tensor.dtype).removeprefix("torch.")
    return Layout(tuple(tensor.shape), tensor.stride(), dtype, tensor.device.type, tensor.is_contiguous())


def as_numpy(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and "float32" not in str(tensor.dtype) and "float64" not in str(tensor.dtype):
        tensor = tensor.float()
    return tensor.resolve_conj().resolve_neg().numpy()


def is_trained(weight: Any) -> bool:
    return weight.grad is not None or weight._version > WRITES_WHEN_NEW


def cuda_in_use() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and hasattr(torch, "cuda") and torch.cuda.is_initialized())


def pending_cuda_error() -> str | None:
    """The message of the fault that has killed this process's GPU context, if one has."""
    if not cuda_in_use():
        return None
    try:
        sys.modules["torch"].cuda.synchronize()
    except RuntimeError as error:
        return str(error)
    return None
