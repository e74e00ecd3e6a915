"""A mismatch of which either side may be the wrong one: a value, and a size that the user's code chose."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from dltriage.causes.rule import CAUSE, Rule
from dltriage.history import syntax
from dltriage.messages import say, shorten
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case
from dltriage.mismatch.limit import Limit, setting_of
from dltriage.mismatch.range import RangeMismatch, range_mismatch_in
from dltriage.mismatch.sized_layer import SizedLayer, sized_layer
from dltriage.origin.alterations import alters_values
from dltriage.origin.steps import Step, unique
from dltriage.report import Evidence, Finding
from dltriage.wording.evidence import offenders_in_words
from dltriage.wording.phrases import place_in_words

MOST_STEPS_SHOWN = 5
# They give other values than they are given, or bring in values from a second source.
_RECODING = frozenset(
    "Resize affine apply concat fillna get_dummies interpolate map merge replace resize round where zoom".split()
)
_SOURCES = ("arange", "integers", "randint", "randrange", "range")


@dataclass
class Sides:
    mismatch: RangeMismatch | SizedLayer
    name: str  # of the value, as the user knows it
    steps: list[Step]  # that made the value, nearest to the failure first
    limit: Limit | None  # none for a probability
    summary: str
    question: str
    is_limit_fixed: bool  # no other size would do: it has weights that must be kept, or the value fits no size


class GeneralRule(Rule):
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        sides = sides_in(case)
        return self.propose(case, sides) if sides else None

    def propose(self, case: Case, sides: Sides) -> Finding | None:
        raise NotImplementedError


def sides_in(case: Case) -> Sides | None:
    if "sides" not in case.memo:
        case.memo["sides"] = None  # stays if looking raises
        case.memo["sides"] = _of_range(mismatch) if (mismatch := range_mismatch_in(case)) else _of_layer(case)
    found = case.memo["sides"]
    return found if isinstance(found, Sides) else None


def _of_range(mismatch: RangeMismatch) -> Sides:
    name, values, steps = mismatch.name, offenders_in_words(mismatch.tally), list(mismatch.trail)
    if mismatch.family in ("probability", "sampling"):
        return Sides(mismatch, name, steps, None, say("`{name}` holds {values}", name=name, values=values), "", True)
    limit = mismatch.limit
    slots = {"name": name, "values": values, "limit": limit.name, "size": limit.size}
    return Sides(
        mismatch,
        name,
        steps,
        limit,
        say("`{name}` holds {values}, and `{limit}` has the size {size}", **slots),
        say("Is `{name}` meant to hold {values}, so that `{limit}` needs more than its size of {size}?", **slots),
        min(mismatch.tally.offenders, default=-1) < 0 or (limit.is_pretrained and limit.setting != "num_labels"),
    )


def _of_layer(case: Case) -> Sides | None:
    failure, mismatch = case.failure, call_mismatch_in(case)
    if failure.is_device_assert or failure.came_from_worker or failure.replica or mismatch.topic != "shape":
        return None
    found = sized_layer(mismatch)
    if found is None or len(found.given.shape) <= found.axis or found.given.shape[found.axis] == found.size:
        return None
    slots = {
        "layer": mismatch.name,
        "actual": found.given.shape[found.axis],
        "size": found.size,
        "shape": found.given.shape,
    }
    return Sides(
        found,
        found.given.name,
        found.given.ancestry,
        setting_of(case, mismatch.layer, found.setting),
        say("`{layer}` was built for a size of {size}, and its input has {actual}", **slots),
        say("Is `{layer}` meant to be given the shape {shape}, with {actual} in the place of {size}?", **slots),
        found.is_trained,
    )


def recodes(step: Step) -> bool:
    """Whether a step turns values into others, as against making them or passing them on."""
    if any(found.callee_name in _SOURCES for found in (step, *step.children)):
        return False
    if step.callee_name in ("apply", "map") and any(inner.scope is not step.scope for inner in step.children):
        return False  # the function's own steps are on the trail
    return step.callee_name in _RECODING or alters_values(step)


def makers_among(steps: Iterable[Step]) -> list[Step]:
    """One step for each line that computes something, nearest to the failure first."""
    computing = (
        step
        for step in steps
        if isinstance(step.node, (ast.Call, ast.BinOp, ast.AugAssign, ast.ListComp, ast.Subscript))
    )
    lines: dict[tuple[object, int], Step] = {}
    for step in unique(step for step in computing if step.write or recodes(step)):
        if syntax.callee_name(step.node) not in ("DataLoader", "enumerate", "items", "tqdm"):
            lines.setdefault((step.source, step.origin.line), step)
    return list(lines.values())


def trail_rows(case: Case) -> list[Evidence]:
    """What a reader needs to find a cause that we did not: the steps that made each side."""
    if case.failure.is_device_assert:
        return []
    sides = sides_in(case)
    operands = () if sides else call_mismatch_in(case).tensors[:2]
    values = [(sides.name, sides.steps)] if sides else [(operand.name, operand.ancestry) for operand in operands]
    rows = [
        Evidence(say("Made by"), say("`{name}`: {steps}.", name=name, steps=_in_words(makers)))
        for name, steps in values
        if (makers := makers_among(steps))
    ]
    if sides and sides.limit and (setter := sides.limit.setter):
        slots = {"limit": sides.limit.name, "size": sides.limit.size, "code": setter.variable or setter.brief}
        text = say("`{limit}` has its {size} from `{code}` in {place}.", place=place_in_words(setter), **slots)
        if slots["code"] == str(sides.limit.size):
            text = say("The {size} of `{limit}` is written in {place}.", place=place_in_words(setter), **slots)
        rows.append(Evidence(say("Sized by"), text))
    return rows


def _in_words(makers: list[Step]) -> str:
    """In the order in which they ran. Of a long trail, those that change the values and then the earliest."""
    makers = makers[::-1]
    telling = sorted(makers, key=lambda step: not any(map(recodes, (step, *step.children))))[:MOST_STEPS_SHOWN]
    return " → ".join(f"`{shorten(step.text, 72)}`" for step in makers if step in telling)
