"""Types and attributes of arbitrary objects, read without running any code of theirs."""

from __future__ import annotations

import inspect
import sys
import types
from typing import Any, Final

from dltriage.probes import oneflow, paddle

UNKNOWN: Final[Any] = type("Unknown", (), {"__repr__": lambda self: "UNKNOWN", "__bool__": lambda self: False})()

# Packages whose own classes may be asked for their length, items and plain properties.
_TRUSTED = frozenset("builtins collections datasets numpy oneflow paddle pandas tokenizers torch transformers".split())
_IN_TORCH_TERMS = {"paddle": paddle.torch_names, "oneflow": oneflow.torch_names}
_PLAIN_PROPERTIES = frozenset(
    "T cat codes column_names columns data device dtype features iloc index loc ndim num_rows shape size values".split()
)
_class_attribute = type.__getattribute__


def package_of(kind: type) -> str:
    return str(_class_attribute(kind, "__module__")).partition(".")[0]


def class_name(value: object) -> str:
    return str(_class_attribute(type(value), "__name__"))


def ancestry(kind: type) -> tuple[type, ...]:
    bases: tuple[type, ...] = _class_attribute(kind, "__mro__")
    return bases


def is_a(value: object, *names: str) -> bool:
    """Like `isinstance`, for classes given as "package.Class", so that the package need not be imported.

    A class of torch's also stands for its twins in the other frameworks.
    """
    for base in ancestry(type(value)):
        package, name = package_of(base), _class_attribute(base, "__name__")
        if f"{package}.{name}" in names:
            return True
        if package in _IN_TORCH_TERMS and any(f"torch.{twin}" in names for twin in _IN_TORCH_TERMS[package](name)):
            return True
    return False


def is_trusted(value: object) -> bool:
    return package_of(type(value)) in _TRUSTED


def own_attributes(value: object) -> dict[str, Any]:
    descriptor = next((vars(base)["__dict__"] for base in ancestry(type(value)) if "__dict__" in vars(base)), None)
    if type(descriptor) not in (types.GetSetDescriptorType, types.MemberDescriptorType):
        return {}
    found = object.__getattribute__(value, "__dict__")
    if type(found) is dict and "_sub_layers" in found and is_a(value, "paddle.Layer"):
        return paddle.layer_attributes(found, "Linear" if is_a(value, "paddle.Linear") else "")
    return found if type(found) is dict else {}


def attribute(value: object, name: str) -> Any:
    """`value.name`, or UNKNOWN where getting it could run the user's code."""
    if value is UNKNOWN:
        return UNKNOWN
    if issubclass(type(value), types.ModuleType):
        return own_attributes(value).get(
            name, sys.modules.get(f"{own_attributes(value).get('__name__')}.{name}", UNKNOWN)
        )
    if is_a(value, "torch.Module"):
        own = own_attributes(value)
        for store in ("_modules", "_parameters", "_buffers"):
            if name in own.get(store, ()):
                return own[store][name]
        if name in own and "_sub_layers" in own:
            return own[name]
    if is_trusted(value) and _is_plain_property(value, name):
        return getattr(value, name, UNKNOWN)
    found = inspect.getattr_static(value, name, UNKNOWN)
    if name in own_attributes(value) or not hasattr(type(found), "__get__"):
        return found
    if type(found) is types.FunctionType:
        return found if issubclass(type(value), type) else types.MethodType(found, value)
    if type(found) in (staticmethod, classmethod):
        return found.__get__(None, value if issubclass(type(value), type) else type(value))
    if type(found) is types.MemberDescriptorType or class_name(found) == "_tuplegetter":
        return getattr(value, name, UNKNOWN)
    return UNKNOWN


def _is_plain_property(value: Any, name: str) -> bool:
    if is_a(value, "transformers.PreTrainedConfig", "transformers.PretrainedConfig", "transformers.BatchEncoding"):
        return True
    if is_a(value, "transformers.PreTrainedTokenizerBase"):
        return name.endswith(("_token", "_id", "_size", "_length", "_side"))
    return name in _PLAIN_PROPERTIES or (is_a(value, "pandas.DataFrame") and name in value.columns)


def version_of(package: str) -> str:
    import importlib.metadata

    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "?"


def length(value: Any) -> int | None:
    """`len(value)`, where no code of the user's computes it."""
    if is_a(value, "torch.DataLoader", "torch.ConcatDataset", "torch.StackDataset", "paddle.Subset") or not is_trusted(
        value
    ):
        return None
    try:
        return len(value)
    except TypeError:
        return None
