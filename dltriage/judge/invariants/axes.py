"""Axes keep their meaning, and a sample's output depends on that sample alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call, Shape
from dltriage.judge.relations import is_scrambled, scrambles
from dltriage.messages import say

RESHAPES = frozenset({"reshape", "reshape_as", "view", "view_as"})


def objections(runs: Comparison) -> Iterator[Objection]:
    known = {(runs.old(place), *shapes) for place, *shapes in runs.before.reshapes}
    shapes = [
        (old, new)
        for place, old, new in sorted(runs.after.reshapes, key=repr)
        if runs.change.touches(place) and scrambles(old, new) and (runs.new(place), old, new) not in known
    ]
    compared = [pair for _, _, seen in runs.converted() for pair in seen[:4]]
    if runs.at_failure:
        failed, now = runs.at_failure
        compared += [(values, now.operands[name]) for name, values in failed.operands.items() if name in now.operands]
        yield from _reordered(failed, now)
        sizes = [[math.prod(values.shape) for values in call.operands.values()] for call in (failed, now)]
        were_many = len(sizes[0]) == 2 and min(sizes[0]) > 1 and failed.family is None and not failed.weights
        if were_many and runs.error and "must match" in runs.error.message and min([*sizes[1], 1][:2]) == 1:
            yield Objection(say("It makes one number of an operand, which then fits any shape."))
        if were_many and failed.name.strip("_") == "eq" and _compares_all_pairs(now):
            yield Objection(say("With it, the comparison sets every value against every other."))
        if (
            failed.site.kind == "loss"
            and len(sizes[0]) == 2
            and min(sizes[0]) > 1
            and sizes[1] == [math.prod(sizes[0])] * 2
        ):
            yield Objection(say("With it, the loss compares every output with every target."))
    shapes += [(old.shape, new.shape) for old, new in compared if is_scrambled(old, new)]
    if shapes:
        yield _scrambled(*shapes[0])
    if runs.after.mixes_samples:
        yield Objection(say("With it, the output for one sample depends on the other samples of its batch."))
    broadcasts = [_broadcast([at for at in run.calls if at is not run.failed]) for run in (runs.before, runs.after)]
    if broadcasts[1] and not broadcasts[0]:
        slots = dict(zip(("input", "target"), map(list, broadcasts[1]), strict=True))
        yield Objection(say("With it, the loss compares every one of {input} with every one of {target}.", **slots))


def _compares_all_pairs(call: Call) -> bool:
    """Against the classes in a row, that is how labels are made one-hot."""
    import numpy

    sides = list(call.operands.values())
    if len(sides) != 2 or any(side.flat is None or (side.flat == numpy.arange(side.flat.size)).all() for side in sides):
        return False
    sizes = itertools.zip_longest(*(side.shape[::-1] for side in sides), fillvalue=1)
    return math.prod(map(max, sizes)) > max(math.prod(side.shape) for side in sides)


def _scrambled(old: Shape, new: Shape) -> Objection:
    return Objection(
        say(
            "It reshapes {old} to {new}, which mixes up the values where the axes had to be moved.",
            old=list(old),
            new=list(new),
        )
    )


def _reordered(failed: Call, now: Call) -> Iterator[Objection]:
    """A reshape that failed is now given its axes in another order, so every value lands elsewhere."""
    old, new = (next(iter(call.operands.values()), None) for call in (failed, now))
    if failed.name in RESHAPES and old and new and old.shape != new.shape and sorted(old.shape) == sorted(new.shape):
        yield Objection(
            say(
                "It reshapes {new} where your code reshaped {old}, so the values land in other places.",
                old=list(old.shape),
                new=list(new.shape),
            )
        )


def _broadcast(calls: list[Call]) -> tuple[Shape, Shape] | None:
    import numpy

    for call in calls:
        given, target = call.operands.get("input"), call.operands.get("target")
        if call.site.kind == "loss" and call.family != "label" and given and target and target.is_float:
            try:
                size = numpy.prod(numpy.broadcast_shapes(given.shape, target.shape))
            except ValueError:
                continue
            if size > numpy.prod(target.shape) > 1 or size != numpy.prod(given.shape):
                return given.shape, target.shape
    return None
