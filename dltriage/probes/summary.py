"""What kind of thing a value is, as plain data that outlives it."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dltriage.messages import say
from dltriage.probes.containers import is_dict, named_entries, parts_of
from dltriage.probes.objects import attribute, class_name, column_names, is_a, is_trusted, length, own_attributes
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module, layout_of

MOST_PARTS = 32
LONGEST_TUPLE = 8
NUMBERS_AS_OBJECTS = "object (bool and float)"
_HOLDING_A_DICT = ("collections.UserDict", "datasets.LazyDict")
_UNREAD = object()
_KINDS = {
    "table": ("pandas.DataFrame",),
    "column": ("pandas.Series",),
    "array": ("numpy.ndarray",),
    "picture": ("PIL.Image",),
    "bool": ("builtins.bool", "numpy.bool"),
    "int": ("builtins.int", "numpy.integer"),
    "float": ("builtins.float", "numpy.floating"),
    "tuple": ("builtins.tuple",),
    "list": ("builtins.list",),
    "dict": ("builtins.dict", "numpy.NpzFile", *_HOLDING_A_DICT),
    "class": ("builtins.type",),
    "function": ("builtins.function", "builtins.method", "builtins.builtin_function_or_method", "dltriage.Replacement"),
}


@dataclass
class Summary:
    kind: str  # "tensor", "layer", a key of `_KINDS`, or else its class's name
    shape: tuple[int, ...] = ()  # of a container, its length
    dtype: str = ""
    number: int | None = None
    is_computed: bool = False  # it is a tensor that comes of a model's weights
    parts: dict[int | str, Summary] = field(default_factory=dict)  # by index or key
    attributes: dict[str, Summary] = field(default_factory=dict)

    @property
    def outline(self) -> tuple[object, ...]:
        return self.kind, self.shape, self.dtype, self.is_computed

    @property
    def brief(self) -> str:
        """Empty where it has no size."""
        if self.number is not None:
            return str(self.number)
        if self.kind == "tensor" and not self.shape:
            return say("a tensor of one {dtype}", dtype=self.dtype)
        return f"{self.dtype or self.kind} {self.shape}" if self.shape and self.kind != "layer" else ""

    @property
    def is_array(self) -> bool:
        return self.kind in ("tensor", "array")

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype


def summary_of(value: Any, is_computed: Callable[[Any], bool], depth: int = 2) -> Summary:
    if value is _UNREAD:
        return Summary("array")
    if layout := layout_of(value):
        return Summary("tensor", layout.shape, layout.dtype, is_computed=is_computed(value))
    kinds = (kind for kind, classes in _KINDS.items() if is_a(value, *classes))
    found = Summary("layer" if is_module(value) else next(kinds, class_name(value)))
    if found.kind in ("array", "column", "table"):
        found.shape, found.dtype = shape_of(value) or (), str(attribute(value, "dtype") or "")
        found.parts = dict.fromkeys(column_names(value)[:MOST_PARTS], Summary("column", found.shape[:1]))
        found.dtype = NUMBERS_AS_OBJECTS if holds_mixed_numbers(value) else found.dtype
    elif found.kind == "int":
        found.number = int(value) if type(value) is int or is_a(value, "numpy.integer") else None
    elif found.kind not in ("bool", "float", "function", "module", "str", "NoneType"):
        found.shape = () if (count := length(value)) is None else (count,)
        if depth:
            found.parts = {key: summary_of(part, is_computed, depth - 1) for key, part in _parts(value).items()}
            found.attributes = {
                key: summary_of(part, is_computed, 0) for key, part in _attributes(value).items() if depth > 1
            }
    return found


def holds_mixed_numbers(value: Any) -> bool:
    """As the array of a table with columns of `bool` and of `float` does."""
    if not is_a(value, "numpy.ndarray") or not is_trusted(value) or value.dtype != object:
        return False
    return value.size > 0 and all(type(item) in (bool, float, int) and item == item for item in value.flat[:1000])


def _parts(value: Any) -> dict[Any, Any]:
    value = own_attributes(value).get("data") if is_a(value, *_HOLDING_A_DICT) else value
    if is_a(value, "numpy.NpzFile"):  # its arrays are read only when they are asked for
        return dict.fromkeys(own_attributes(value).get("files", ())[:MOST_PARTS], _UNREAD)
    if is_dict(value):
        return dict(named_entries(value)) if dict.__len__(value) <= MOST_PARTS else {}
    return dict(enumerate(parts_of(value, LONGEST_TUPLE if is_a(value, "builtins.tuple") else 3)))


def _attributes(value: Any) -> dict[str, Any]:
    is_named_tuple = is_a(value, "builtins.tuple") and hasattr(type(value), "__match_args__")
    own = dict(zip(type(value).__match_args__, parts_of(value), strict=False)) if is_named_tuple else {}
    own = own or {**own_attributes(value), **own_attributes(value).get("_modules", {})}
    public = (pair for pair in own.items() if not pair[0].startswith("_") and pair[1] is not None)
    return dict(itertools.islice(public, MOST_PARTS))


def parameters_of(callee: Any) -> dict[str, str | None]:
    """Each with the code of its default, or None where it needs a value. Empty where there is no signature."""
    with contextlib.suppress(TypeError, ValueError):
        found = inspect.signature(callee.forward if is_module(callee) else callee).parameters.values()
        named = (item for item in found if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD))
        return {item.name: None if item.default is item.empty else _code_of(item.default) for item in named}
    return {}


def _code_of(default: object) -> str:
    return repr(default) if type(default) in (bool, int, float, str, type(None)) else "..."
