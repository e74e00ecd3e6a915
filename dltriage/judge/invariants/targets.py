"""The target does not reach the input, and the loss depends on the target."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call, Recording
from dltriage.messages import say

LEAST_SAMPLES = 6


def objections(runs: Comparison) -> Iterator[Objection]:
    failed = runs.before.failed
    for check in (_constant, _leak, _outside, _activated, _not_finite):
        reason = check(runs.after)
        was_so = check(runs.before) and not (
            check in (_outside, _not_finite) and failed and failed.family in ("probability", "sampling")
        )
        is_new = check is not _leak or runs.resized or any(call.site.kind == "model" for call in runs.before.calls)
        if reason and not was_so and is_new:
            yield Objection(reason, is_doubt=check is _not_finite and not runs.is_about_range)


def _losses(run: Recording) -> list[Call]:
    return [
        call
        for call in run.calls
        if call.site.kind == "loss" and getattr(call.operands.get("target"), "flat", None) is not None
    ]


def _constant(run: Recording) -> str | None:
    losses = _losses(run)
    seen = [
        value
        for call in losses
        for value in call.operands["target"].flat[:4096].tolist()
        if not call.bounds or value != call.bounds.ignored
    ]
    if losses and not seen and sum(call.operands["target"].flat.size for call in losses) >= LEAST_SAMPLES:
        return say("With it, the loss ignores every label.")
    if len(seen) >= LEAST_SAMPLES and len(set(seen)) == 1 and all(call.family == "label" for call in losses):
        return say("With it, every label that the loss sees is {value}, so there is nothing to learn.", value=seen[0])
    return None


def _leak(run: Recording) -> str | None:
    found, given = [], None
    for call in run.calls[:400]:
        if call.site.kind == "model":
            given = call
        elif given and call.site.kind == "loss" and (target := call.operands.get("target")) and target.is_whole:
            inputs = [values for values in given.operands.values() if values.is_whole and not values.is_computed]
            if target.flat.size >= LEAST_SAMPLES and len(set(target.flat.tolist())) > 1:
                found.append(any(_holds(values.array, target.flat, call) for values in inputs))
    return (
        say("With it, the model is given its own target as input, and learns only to copy it.")
        if found and all(found)
        else None
    )


def _holds(given: Any, target: Any, loss: Call) -> bool:
    import numpy

    if loss.family == "label" and given.size == target.size and given.dtype.kind == "i":
        return bool((given.reshape(-1) == target).all())
    if given.ndim != 2 or len(given) != target.size or given.dtype.kind != "f":
        return False
    with numpy.errstate(all="ignore"):
        columns, wanted = (side - side.mean(0) for side in (given.astype(float), target.astype(float)))
        return bool((abs(wanted @ columns) / numpy.sqrt((columns**2).sum(0) * (wanted**2).sum()) > 1 - 1e-6).any())


def _outside(run: Recording) -> str | None:
    for call in _losses(run):
        values = call.operands["target"].flat
        if call.name.startswith("binary_cross_entropy") and (outside := values[(values < 0) | (values > 1)]).size:
            return say(
                "With it, the loss takes the target {value} for a probability, without checking it.",
                value=f"{outside[0]:.3g}",
            )
    return None


def _activated(run: Recording) -> str | None:
    is_twice = any(call.is_activated for call in _losses(run))
    return (
        say("With it, the loss applies its sigmoid or softmax to values that have been through one.")
        if is_twice
        else None
    )


def _not_finite(run: Recording) -> str | None:
    import numpy

    for call in _losses(run):
        if any(values.is_float and numpy.isnan(values.flat).any() for values in call.operands.values()):
            return say("With it, the loss is NaN.")
    return None
