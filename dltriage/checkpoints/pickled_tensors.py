"""Recognise the calls with which torch, NumPy and Paddle rebuild a tensor."""

from __future__ import annotations

import re

from dltriage.checkpoints.contents import Tensor, checked_shape
from dltriage.checkpoints.inert import PERSISTENT, Name, Node, call_of
from dltriage.checkpoints.numpy_files import numpy_dtype

# Each kind of torch storage, with its dtype and the bytes in one value.
STORAGES = {
    "Bool": ("bool", 1),
    "Byte": ("uint8", 1),
    "Char": ("int8", 1),
    "Short": ("int16", 2),
    "Int": ("int32", 4),
    "Long": ("int64", 8),
    "Half": ("float16", 2),
    "BFloat16": ("bfloat16", 2),
    "Float": ("float32", 4),
    "Double": ("float64", 8),
    "ComplexFloat": ("complex64", 8),
    "ComplexDouble": ("complex128", 16),
    "QInt8": ("qint8", 1),
    "QUInt8": ("quint8", 1),
    "QUInt4x2": ("quint4x2", 1),
    "QUInt2x4": ("quint2x4", 1),
    "QInt32": ("qint32", 4),
}
_SHAPELESS = re.compile(r"torch\.(nested\.|_utils\._rebuild_nested|nn\.parameter\.Uninitialized)")
_MOST_WRAPPERS = 8


def tensor_of(value: object) -> Tensor | None:
    for _ in range(_MOST_WRAPPERS):
        match value:
            case Node(maker="builtins.tuple", args=((str(), array),)):  # Paddle's (name, array)
                value = array
            case Node(maker="builtins.eval", args=("data", Node(items=["data", array]))):  # Paddle's static tensors
                value = array
            case Node(maker=maker, args=args, state=state) if maker.startswith("numpy."):
                return _array(maker.rpartition(".")[2], args, state)
            case Node(maker="torch._tensor._rebuild_from_type_v2", args=(callee, _, inner, _)):
                value = call_of(callee, inner)
            case Node(maker=maker, args=(Node() as data, *_)) if maker.startswith(
                ("torch._utils._rebuild_parameter", "torch._utils._rebuild_device_tensor", "torch.nn.parameter.")
            ):
                value = data
            case Node(maker=maker, args=args) if maker.startswith("torch._utils._rebuild_"):
                return _torch_tensor(maker.removeprefix("torch._utils._rebuild_"), args)
            case _:
                break
    return None


def is_shapeless(value: object) -> bool:
    """A nested tensor, or a lazy layer's parameter before its first input."""
    if isinstance(value, Node) and value.maker == "torch._tensor._rebuild_from_type_v2" and value.args:
        value = call_of(value.args[0], ())
    return isinstance(value, Node) and _SHAPELESS.match(value.maker) is not None


def storage_of(value: object) -> tuple[str | None, int]:
    """A storage's dtype, if it has one, and the bytes in one of its values."""
    match value:
        case Node(maker=maker, args=(_, Name(dotted=dotted), *_)) if maker == PERSISTENT:
            return STORAGES.get(dotted.rpartition(".")[2].removesuffix("Storage"), (None, 1))
    return None, 1


def _torch_tensor(kind: str, args: tuple[object, ...]) -> Tensor | None:
    match kind, args:
        case ("tensor" | "tensor_v2" | "qtensor", (storage, _, size, *_)):
            return Tensor(_shape(size), storage_of(storage)[0])
        case (
            ("tensor_v3", (_, _, size, _, _, _, Name() as dtype, *_))
            | ("meta_tensor_no_storage", (Name() as dtype, size, *_))
            | ("wrapper_subclass", (_, Name() as dtype, size, *_))
        ):
            return Tensor(_shape(size), dtype.dotted.rpartition(".")[2][:40])
        case ("sparse_tensor", (_, (_, Node(args=(storage, *_)), Node(maker="torch.Size") as size, *_))) | (
            "sparse_tensor",
            (_, (_, _, Node(args=(storage, *_)), size)),
        ):
            return Tensor(_shape(size), storage_of(storage)[0])
    return None


def _shape(size: object) -> tuple[int, ...]:
    return checked_shape(size.args[0] if isinstance(size, Node) and size.args else size)


def _array(kind: str, args: tuple[object, ...], state: object) -> Tensor | None:
    match kind, args, state:
        case ("_reconstruct", _, (_, size, Node(args=(str(code), *_)), *_)) | (
            "_frombuffer",
            (_, Node(args=(str(code), *_)), size, *_),
            _,
        ):
            if dtype := numpy_dtype(code):
                return Tensor(_shape(size), dtype)
    return None
