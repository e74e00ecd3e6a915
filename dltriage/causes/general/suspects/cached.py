"""Code that runs at every read of a sample, and changes the stored data in place."""

from __future__ import annotations

import ast

from dltriage.causes.general.sides import Sides
from dltriage.causes.general.suspects.suspicion import Suspicion
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, STEP
from dltriage.messages import say
from dltriage.mismatch.case import Case
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, attribute, is_a
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_tensor


def changed_at_each_read(case: Case, sides: Sides) -> Suspicion | None:
    for step in sides.steps:
        is_in_place = isinstance(step.node, ast.AugAssign) or syntax.is_in_place_name(step.callee_name)
        if not is_in_place or getattr(step.scope.function, "name", "") != "__getitem__" or step.parent is None:
            continue
        made = [found for found in step.parent.children if found.write and found.write.replaces]
        if len(made) == 1 and (stored := _store_behind(made[0])) and _hands_out_its_memory(sides, stored):
            slots = {"code": step.brief, "stored": stored.brief}
            return Suspicion(
                say("`{code}` changes the stored data at every read", **slots),
                say(
                    "`{code}` works in place on memory that it shares with `{stored}`, so each read applies it again.",
                    **slots,
                ),
                say("Work on a copy, and load the data again."),
                [step, made[0]],
                FITS | STEP,
            )
    return None


def _store_behind(step: Step) -> Step | None:
    """`self.masks` in `torch.from_numpy(self.masks[at])`, where nothing on the way copies."""
    while step.callee_name in ("as_tensor", "asarray", "from_numpy") and step.arguments:
        step = step.arguments[0]
    is_row = isinstance(step.node, ast.Subscript) and isinstance(step.node.slice, ast.Name)
    return Step(step.node.value, step.scope) if is_row and isinstance(step.node, ast.Subscript) else None


def _hands_out_its_memory(sides: Sides, stored: Step) -> bool:
    """An item of a flat array or of a list of numbers is a copy."""
    value = stored.value
    if value is UNKNOWN:
        loaders = (step.value for step in sides.steps if is_a(step.value, "torch.DataLoader"))
        value = attribute(attribute(next(loaders, UNKNOWN), "dataset"), syntax.last_name(stored.node))
    if type(value) is list:
        return bool(value and shape_of(value[0]))
    return is_tensor(value) or (is_a(value, "numpy.ndarray") and len(shape_of(value) or ()) > 1)
