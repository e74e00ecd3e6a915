"""Whether a deep-learning library refused some data, and the check of its own that did."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.steps import Step
from dltriage.probes.containers import parts_of
from dltriage.probes.frameworks import FRAMEWORKS
from dltriage.probes.objects import UNKNOWN, class_name, is_a, own_attributes, package_of
from dltriage.probes.tensors import is_tensor

_LIBRARIES = FRAMEWORKS + tuple(
    "accelerate diffusers fastai ignite lightning peft pytorch_lightning sentence_transformers timm torch_geometric "
    "torchaudio torchmetrics torchvision transformers trl".split()
)
_KINDS = ("IndexError", "RuntimeError", "TypeError", "ValueError", "AssertionError")
_ARRAYS = ("numpy.ndarray", "pandas.DataFrame", "pandas.Series")


@dataclass
class OwnCheck:
    """The `if` or `assert` at which a library raised."""

    owner: str
    condition: Step
    is_assert: bool
    values: dict[str, Any]  # of the names in it


def is_refusal(mismatch: CallMismatch) -> bool:
    """As against the user's own check, or plain Python that failed far from any model."""
    error, site, last = mismatch.failure.error, mismatch.site, mismatch.failure.frames[-1:]
    is_missing_kernel = error.type == "NotImplementedError" and "not implemented for" in error.message
    if site is None or not (error.type in _KINDS or is_missing_kernel):
        return False
    if isinstance(site.source.statement_of(site.node), (ast.Assert, ast.Raise)) and last[0].is_users:
        if error.type == "AssertionError" or isinstance(site.node, ast.Raise):
            return False
    takes_tensors = mismatch.layer is not None or last[0].package in FRAMEWORKS or mismatch.topic != "type"
    if (mismatch.tensors and takes_tensors) or (speaks_of_tensors(mismatch) and not mismatch.is_complete):
        return True
    return bool(arrays_given(mismatch)) or (own_check(mismatch) is not None and _was_working_on_data(mismatch))


def speaks_of_tensors(mismatch: CallMismatch) -> bool:
    error = mismatch.failure.error
    is_torchs = error.type in ("RuntimeError", "NotImplementedError")
    return is_torchs and any(word in error.message.lower() for word in ("tensor", "shape", "dim"))


def arrays_given(mismatch: CallMismatch) -> list[Operand]:
    """Data that is no tensor yet, where the user's line hands it to a function of the framework."""
    site = mismatch.site
    function = getattr(site.node, "func", None) if site else None
    if site is None or not isinstance(function, ast.Attribute):
        return []
    if str(own_attributes(site.scope.evaluate(function.value)).get("__name__")).partition(".")[0] not in FRAMEWORKS:
        return []
    return [
        operand
        for operand in mismatch.operands[:1]
        if is_a(operand.value, *_ARRAYS)
        or (operand.value is UNKNOWN and "np" in mismatch.message.replace("numpy", "np"))
    ]


def own_check(mismatch: CallMismatch) -> OwnCheck | None:
    frame = mismatch.failure.frames[-1]
    scope = mismatch.tracer.scope_of(frame) if frame.package in _LIBRARIES and not frame.is_users else None
    if scope is None or frame.node is None:
        return None
    statement = scope.source.statement_of(frame.node)
    guard = scope.source.parent(statement) if isinstance(statement, ast.Raise) else statement
    if not (isinstance(guard, ast.Assert) or (isinstance(guard, ast.If) and statement in guard.body)):
        return None
    values: dict[str, Any] = {}
    for node in ast.walk(guard.test):
        is_whole = not isinstance(scope.source.parent(node), ast.Attribute)
        if isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and is_whole):
            values.setdefault(scope.source.segment(node), scope.evaluate(node))
    holder = frame.locals.get("self")
    owner = frame.name if holder is None or package_of(type(holder)) == "builtins" else class_name(holder)
    return OwnCheck(owner, Step(guard.test, scope), isinstance(guard, ast.Assert), values)


def _was_working_on_data(mismatch: CallMismatch) -> bool:
    frames = [frame for frame in mismatch.failure.frames if frame.package in _LIBRARIES and not frame.is_users]
    arguments = (
        frame.locals.get(name) for frame in frames for name in frame.code.co_varnames[: frame.code.co_argcount]
    )
    return any(_is_data(value) or any(map(_is_data, parts_of(value, 4))) for value in arguments)


def _is_data(value: object) -> bool:
    is_sample = type(value) is dict and "input_ids" in value
    return is_sample or is_tensor(value) or is_a(value, *_ARRAYS, "transformers.BatchEncoding")
