"""PaddlePaddle 3's tensors, layers and functions, in PyTorch's terms."""

from __future__ import annotations

import re
from typing import Any

from dltriage.probes.frameworks import Layout

_CLASSES = {"Layer": "Module", "LayerDict": "ModuleDict", "LayerList": "ModuleList", "_BatchNormBase": "_NormBase"}
_SETTINGS = "embedding_dim ignore_index kernel_size normalized_shape num_embeddings out_channels padding_idx".split()
_ON_AXIS_1 = ("in_channels", "num_channels", "num_features")
PARAMETERS = {"arr": "input", "indices": "index", "inputs": "input", "label": "target", "logits": "input", "x": "input"}
# With a `padding_idx`, a bad id can pass the forward pass, and this comes from `backward`.
BAD_ID = re.compile(r"OP\([\w.]*embedding\) expected >= 0 and < (?P<rows>\d{1,18}), but got (?P<id>-?\d{1,18})")
# Each function that checks an operand: the operator that it is, and its parameters in order.
CHECKED = {
    "_gather_wrapper": ("index_select", "x index axis"),
    "cross_entropy": ("cross_entropy", "input label weight ignore_index reduction soft_label axis"),
    "embedding": ("embedding", "x weight"),
    "index_select": ("index_select", "x index axis"),
    "nll_loss": ("nll_loss", "input label weight ignore_index"),
    "one_hot": ("one_hot", "x num_classes"),
    "softmax_with_cross_entropy": ("cross_entropy", "logits label soft_label ignore_index"),
    "take_along_axis": ("take_along_dim", "arr indices axis"),
}


def torch_names(name: str) -> tuple[str, ...]:
    return (name, "_Loss") if name.endswith("Loss") else (_CLASSES.get(name, name),)


def layer_attributes(own: dict[str, Any], kind: str) -> dict[str, Any]:
    """A layer's attributes, with those that PyTorch's counterpart of it would have."""
    found = {
        "_modules": own["_sub_layers"],
        "_non_persistent_buffers_set": own.get("_non_persistable_buffer_names_set", ()),
    }
    has_channels_first = str(own.get("_data_format", "NC")).startswith("NC")
    for name in (*_SETTINGS, *_ON_AXIS_1 * has_channels_first):
        if (value := own.get(f"_{name}")) is not None:
            found[name] = tuple(value) if type(value) is list else value
    weight = own.get("_parameters", {}).get("weight")
    if kind == "Linear" and weight is not None and len(weight.shape) == 2:
        found["in_features"], found["out_features"] = weight.shape  # the reverse of PyTorch's
    return {**found, **own}


def layout_of(tensor: Any) -> Layout | None:
    if not tensor.is_dense() or tensor.is_dist() or not (tensor._is_initialized() or 0 in tensor.shape):
        return None
    dtype = str(tensor.dtype).removeprefix("paddle.")
    place = tensor.place
    device = "cpu" if place.is_cpu_place() else "cuda" if place.is_gpu_place() else "other"
    return Layout(tuple(tensor.shape), tuple(tensor.strides), dtype, device, tensor.is_contiguous())


def as_numpy(tensor: Any) -> Any:
    tensor = tensor.detach()
    return (tensor.astype("float32") if "bfloat16" in str(tensor.dtype) else tensor).numpy()


def is_trained(weight: Any) -> bool:
    return weight.grad is not None
