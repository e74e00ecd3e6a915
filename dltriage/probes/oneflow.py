"""OneFlow 0.9's tensors and layers, which follow PyTorch's nearly everywhere."""

from __future__ import annotations

from typing import Any

from dltriage.probes.frameworks import Layout


def torch_names(name: str) -> tuple[str, ...]:
    return (name, "_ConvNd") if name.startswith("Conv") else (name,)


def layout_of(tensor: Any) -> Layout | None:
    if tensor.is_global or tensor.is_lazy:  # reading one needs the other ranks, or a graph that has run
        return None
    dtype = str(tensor.dtype).removeprefix("oneflow.")
    return Layout(tuple(tensor.shape), tuple(tensor.stride()), dtype, tensor.device.type, tensor.is_contiguous())


def as_numpy(tensor: Any) -> Any:
    tensor = tensor.detach()
    return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()


def is_trained(weight: Any) -> bool:
    return weight.grad is not None
