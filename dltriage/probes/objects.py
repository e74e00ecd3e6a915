"""Types and attributes of arbitrary objects, read without running any code of theirs."""

from __future__ import annotations

import contextlib
import sys
import types
import weakref
from typing import Any, Final

from dltriage.probes import oneflow, paddle
from dltriage.probes.memory.owners import is_safe_to_read

UNKNOWN: Final[Any] = type("Unknown", (), {"__repr__": lambda self: "UNKNOWN", "__bool__": lambda self: False})()

# Packages whose own classes may be asked for their length, items and plain properties.
_TRUSTED = frozenset("builtins collections datasets numpy oneflow paddle pandas tokenizers torch transformers".split())
_IN_TORCH_TERMS = {"paddle": paddle.torch_names, "oneflow": oneflow.torch_names}
_PLAIN_PROPERTIES = frozenset(
    "T cat codes column_names columns data device dtype features iloc index loc ndim num_rows shape size values".split()
)
_COPYING_PROPERTIES = ("T", "values")  # of a table
MOST_COPIED_CELLS = 4_000_000
# The other classes of these packages, such as samplers and proxies, pass the question on to what they wrap.
_KNOW_THEIR_LENGTH = frozenset(
    "bytearray bytes Counter defaultdict deque dict dict_items dict_keys dict_values frozenset list ModuleDict "
    "ModuleList LayerDict LayerList OrderedDict ParameterDict ParameterList range Sequential set Size str tuple".split()
)
_known_names: dict[int, frozenset[str]] = {}


def _class_attribute(kind: type, name: str) -> Any:
    """Past any metaclass."""
    return vars(type)[name].__get__(kind)


def package_of(kind: type) -> str:
    return str(_class_attribute(kind, "__module__")).partition(".")[0]


def class_name(value: object) -> str:
    return str(_class_attribute(type(value), "__name__"))


def ancestry(kind: type) -> tuple[type, ...]:
    bases: tuple[type, ...] = _class_attribute(kind, "__mro__")
    return bases


def is_a(value: object, *names: str) -> bool:
    """Like `isinstance`, for classes given as "package.Class", so that the package need not be imported.

    A class of torch's also stands for its counterparts in the other frameworks.
    """
    return not _names_of(type(value)).isdisjoint(names)


def _names_of(kind: type) -> frozenset[str]:
    """Remembered by id and not by the class, which its metaclass would be asked to hash."""
    if (known := _known_names.get(id(kind))) is None:
        names = set()
        for base in ancestry(kind):
            package, name = package_of(base), _class_attribute(base, "__name__")
            counterparts = _IN_TORCH_TERMS[package](name) if package in _IN_TORCH_TERMS else ()
            names |= {f"{package}.{name}", *(f"torch.{counterpart}" for counterpart in counterparts)}
        known = _known_names[id(kind)] = frozenset(names)
        weakref.finalize(kind, _known_names.pop, id(kind), None).atexit = False
    return known


def is_trusted(value: object) -> bool:
    """Whether a value may be asked for its length and items: no code of the user's answers, and its memory is there."""
    package = package_of(type(value))
    return package in _TRUSTED and (package not in ("numpy", "pandas") or is_safe_to_read(value))


def _class_member(kind: type, name: str) -> Any:
    members = (_class_attribute(base, "__dict__") for base in ancestry(kind))
    return next((found[name] for found in members if name in found), UNKNOWN)


def own_attributes(value: object) -> dict[str, Any]:
    descriptor = _class_member(type(value), "__dict__")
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
    is_described = name in ("dtype", "ndim", "shape") and package_of(type(value)) in ("numpy", "pandas")
    if is_described or (is_trusted(value) and _is_plain_property(value, name)):
        return getattr(value, name, UNKNOWN)
    if name in (own := own_attributes(value)):
        return own[name]
    is_class = issubclass(type(value), type)
    found = _class_member(value if is_class else type(value), name)  # type: ignore[arg-type]
    if _class_member(type(found), "__get__") is UNKNOWN:
        return found
    if type(found) is types.FunctionType:
        return found if is_class else types.MethodType(found, value)
    if type(found) in (staticmethod, classmethod):
        return found.__get__(None, value if is_class else type(value))
    if not is_class and (type(found) is types.MemberDescriptorType or class_name(found) == "_tuplegetter"):
        with contextlib.suppress(AttributeError):  # an empty slot
            return found.__get__(value)
    return UNKNOWN


def _is_plain_property(value: Any, name: str) -> bool:
    if is_a(value, "transformers.PreTrainedConfig", "transformers.PretrainedConfig", "transformers.BatchEncoding"):
        return True
    if is_a(value, "transformers.PreTrainedTokenizerBase"):
        return name.endswith(("_token", "_id", "_size", "_length", "_side"))
    if is_a(value, "pandas.DataFrame") and name in _COPYING_PROPERTIES:
        return bool(value.size <= MOST_COPIED_CELLS)
    return name in _PLAIN_PROPERTIES or (is_a(value, "pandas.DataFrame") and name in value.columns)


def version_of(package: str) -> str:
    import importlib.metadata

    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "?"


def length(value: Any) -> int | None:
    """`len(value)`, where no code of the user's computes it."""
    if not is_trusted(value):
        return None
    if is_a(value, "torch.Subset"):
        return length(attribute(value, "indices"))
    if is_a(value, "torch.TensorDataset"):
        tensors = attribute(value, "tensors")
        return length(tensors[0]) if type(tensors) in (list, tuple) and tensors else None
    may_wrap = package_of(type(value)) in ("builtins", "collections", "oneflow", "paddle", "torch")
    if may_wrap and class_name(value) not in _KNOW_THEIR_LENGTH and not is_a(value, "torch.Tensor"):
        return None
    try:
        return len(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return None


def column_names(value: Any) -> list[Any]:
    """Of a plain DataFrame, in their order. Empty for anything else, and for one too wide to be worth reading."""
    is_table = is_a(value, "pandas.DataFrame") and is_trusted(value)
    return list(value.columns) if is_table and len(value.columns) <= 10_000 else []
