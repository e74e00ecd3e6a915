"""Lists that collect tensors, and the lines that fill them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from dltriage.history import syntax
from dltriage.mismatch.call import CallMismatch
from dltriage.origin.steps import Step
from dltriage.probes.containers import parts_of
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.tensors import is_tensor

_GIVE_NUMBERS = ("item", "float", "int", "tolist", "numpy", "len", "round")


def first_tensor(value: Any, is_wanted: Callable[[Any], bool], depth: int = 3) -> Any:
    """A tensor at either end of a list, or in a dict of lists; None if there is none."""
    if is_tensor(value):
        return value if is_wanted(value) else None
    items = [*value[:4], *value[-1:]] if type(value) in (list, tuple) else parts_of(value, 20)
    return next(
        (found for item in items if depth and (found := first_tensor(item, is_wanted, depth - 1)) is not None), None
    )


def stores_into(mismatch: CallMismatch, collection: Step, is_wanted: Callable[[Any], bool]) -> list[tuple[Step, Any]]:
    """The expressions that are appended to a live collection of tensors, each with one of those tensors."""
    sample = None if is_tensor(collection.value) else first_tensor(collection.value, is_wanted)
    found: dict[ast.AST, tuple[Step, Any]] = {}
    for step in mismatch.tracer.trace(collection) if sample is not None else ():
        call = step.write.node if step.write else None
        is_stored = syntax.callee_name(call) in ("append", "extend") or isinstance(
            step.source.parent(step.node), ast.ListComp
        )
        if not is_stored or step.callee_name in _GIVE_NUMBERS or any(later.node in found for later in step.route()):
            continue
        owner = Step(call, step.scope).receiver if call else None
        holder = owner.value if owner else UNKNOWN
        own = sample if holder is UNKNOWN else first_tensor(holder, is_wanted)
        if own is not None and (step.value is UNKNOWN or is_tensor(step.value)):
            found[step.node] = step, own
    return list(found.values())
