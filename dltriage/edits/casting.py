"""Give an operand another dtype where its tensor is made, or else where it is used."""

from __future__ import annotations

import ast
from typing import Any

from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.mismatch.call import Operand
from dltriage.mismatch.case import Case
from dltriage.origin import relatives
from dltriage.origin.alterations import alters_values
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import UNKNOWN, is_a
from dltriage.probes.tensors import is_module, layout_of

_METHODS = {
    "float32": "float",
    "float64": "double",
    "float16": "half",
    "int64": "long",
    "int32": "int",
    "uint8": "byte",
}
_CLASSES = {
    "FloatTensor": "float32",
    "Tensor": "float32",
    "DoubleTensor": "float64",
    "LongTensor": "int64",
    "IntTensor": "int32",
}
_CONVERTERS = ("tensor", "as_tensor", "from_numpy")
_FACTORIES = ("zeros", "ones", "empty", "full")


def cast_suffix(dtype: str) -> str:
    return f".{_METHODS.get(dtype, dtype)}()"


def maker_on(trail: Trail, dtype: str) -> Step | None:
    """The nearest step that gave the values `dtype` as a tensor."""
    whole = (step for step in trail if not any(isinstance(part, (int, str)) for part in step.path))
    # What is written into a part of a tensor takes that tensor's dtype.
    kept = (
        step
        for step in whole
        if not any(
            isinstance(later.target, ast.Subscript) and later.write and not later.write.replaces
            for later in step.route()
        )
    )
    return next((step for step in kept if _makes(step, dtype)), None)


def _makes(step: Step, dtype: str) -> bool:
    name, layout = step.callee_name, layout_of(step.value)
    if name in _CLASSES:
        return _CLASSES[name] == dtype
    if name == _METHODS.get(dtype):
        return isinstance(getattr(step.node, "func", None), ast.Attribute)
    if name not in (*_CONVERTERS, *_FACTORIES) or syntax.root_name(step.node) in ("np", "numpy"):
        return False
    return step.value is UNKNOWN or (layout is not None and layout.dtype == dtype)


def recast(maker: Step, dtype: str) -> list[Change]:
    assert isinstance(maker.node, ast.Call)
    name = maker.callee_name
    if name in _METHODS.values():
        return [changes.rename_callee(maker.source, maker.node, _METHODS.get(dtype, dtype))]
    if name in _CLASSES and (wanted := next((kind for kind, its in _CLASSES.items() if its == dtype), None)):
        return [changes.rename_callee(maker.source, maker.node, wanted)]
    if name == "from_numpy" or name in _CLASSES:
        return [builders.appended(maker, cast_suffix(dtype))]
    written = builders.library_name(maker, "torch.long" if dtype == "int64" else f"torch.{dtype}")
    return builders.with_keywords(maker, dtype=written)


def cast_at_origin(case: Case, trail: Trail, have: str, want: str) -> list[Change]:
    """Empty where the tensor that is made holds other things too, which the cast could damage."""
    maker = maker_on(trail, have)
    if maker is None:
        return []
    if (have, want) == ("float64", "float32"):  # the targets and the other splits come from NumPy too
        others = [step for step in relatives.expressions(case.tracer) if step.callee_name in _CONVERTERS]
        alike = [step for step in others if _is_plain_double(step, maker)]
    elif any(alters_values(step) or isinstance(getattr(step.node, "slice", None), ast.Tuple) for step in maker.route()):
        return []
    else:
        alike = [
            counterpart
            for counterpart in relatives.counterparts_of(case.tracer, trail, maker)
            if _makes(counterpart, have)
        ]
    return [change for step in (maker, *alike) for change in recast(step, want)]


def cast_at_use(operand: Operand, want: str) -> list[Change]:
    """Also for the other layers of the same kind that the same code gives the same dtype, as users and items are."""
    case, given, suffix = operand.case, operand.given, cast_suffix(want)
    if given is None:
        packed = operand.packed
        as_tensor = packed and f"{builders.library_name(packed, 'torch.as_tensor')}({packed.text}){suffix}"
        return [builders.rewritten(packed, as_tensor)] if packed and as_tensor else []
    kind = type(case.site.callee) if case.site and is_module(case.site.callee) else None
    calls = (
        step for step in relatives.around(given) if type(step.callee) is kind and is_a(step.callee, "torch.Embedding")
    )
    alike = [
        step
        for call in calls
        for step in call.arguments[:1]
        if getattr(layout_of(step.value), "dtype", "") == operand.dtype
    ]
    return [*builders.appended_everywhere(case, given, suffix), *(builders.appended(step, suffix) for step in alike)]


def _is_plain_double(step: Step, maker: Step) -> bool:
    is_cast = isinstance(holder := step.source.parent(step.node), ast.Attribute) and holder.attr in (
        *_METHODS.values(),
        "type",
    )
    if is_cast or not isinstance(step.node, ast.Call) or syntax.keyword(step.node, "dtype"):
        return False
    layout = layout_of(step.value)
    return layout.dtype == "float64" if layout else relatives.same_but_split(step.node, maker.node)


def as_plain(stored: Step, sample: Any) -> Change:
    """The change that stores a number, or a detached tensor on the CPU."""
    layout, is_extended = layout_of(sample), stored.stored_by == "extend"
    if layout and not layout.shape and not is_extended:
        if stored.callee_name in ("cpu", "detach"):
            return builders.rewritten(stored, f"{stored.text.rpartition('.')[0]}.item()")
        return builders.appended(stored, ".item()")
    return builders.appended(
        stored, "".join(f".{name}()" for name in ("detach", "cpu") if f".{name}()" not in stored.text)
    )
