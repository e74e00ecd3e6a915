"""The target does not reach the input, and the loss depends on the target, and on nothing that was made up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.invariants.distinct import IGNORED
from dltriage.judge.recording import Call, Recording
from dltriage.judge.relations import are_equal
from dltriage.messages import say

LEAST_SAMPLES = 6
MOST_CALLS = 400


def objections(runs: Comparison) -> Iterator[Objection]:
    """What was so without the edit is not held against it, unless that is what the error was about."""
    before, after, failed = runs.before, runs.after, runs.before.failed
    family = failed.family if failed else None
    was_marked = failed is not None and failed.values is not None and IGNORED in failed.values.flat
    reached_a_model = any(call.site.kind == "model" for call in before.calls)
    was_ragged = not reached_a_model or (failed is not None and failed.name == "stack")
    makes_room = bool(runs.resized) and not runs.blame.is_value_meant
    for check, applies, is_the_fault in (
        (_constant, True, False),
        (_leak, reached_a_model and not _has_only_other_rows(before, after), family == "embedding" and was_marked),
        (_learnt_padding, was_ragged or family == "label", family == "label" and makes_room),
        (_outside, True, family == "probability"),
        (_activated, True, False),
        (_own_target, True, False),
    ):
        if applies and (reason := check(after)) and (is_the_fault or not check(before)):
            yield Objection(reason)
    if _has_nan(after) and (family in ("probability", "sampling") or not _has_nan(before)):
        yield Objection(say("With it, the loss is NaN."), is_doubt=not runs.is_about_range)


def _has_only_other_rows(*runs: Recording) -> bool:
    """The model is then given no more columns than it was, and what they hold is not the edit's doing."""
    calls = ((call for call in run.calls if call.site.kind == "model") for run in runs)
    old, new = (next((values.shape for call in found for values in call.operands.values()), ()) for found in calls)
    return len(old) == len(new) == 2 and new[1] <= old[1] and new[0] not in old


def _losses(run: Recording) -> list[Call]:
    losses = (call for call in run.calls if call.site.kind == "loss" and "target" in call.operands)
    return [call for call in losses if call.operands["target"].flat is not None][:MOST_CALLS]


def _counted(loss: Call) -> Any:
    """Which of its targets are not ignored."""
    target = loss.operands["target"].flat
    return target != loss.bounds.ignored if loss.bounds and loss.bounds.ignored is not None else target == target


def _constant(run: Recording) -> str | None:
    losses = _losses(run)
    seen = [value for call in losses for value in call.operands["target"].flat[_counted(call)][:4096].tolist()]
    if not all(call.family == "label" for call in losses):
        return None
    if not seen and sum(call.operands["target"].flat.size for call in losses) >= LEAST_SAMPLES:
        return say("With it, the loss ignores every label.")
    if len(seen) >= LEAST_SAMPLES and len(set(seen)) == 1:
        return say("With it, every label that the loss sees is {value}, so there is nothing to learn.", value=seen[0])
    return None


def _leak(run: Recording) -> str | None:
    found, given = [], None
    for call in run.calls[:MOST_CALLS]:
        if call.site.kind == "model":
            given = call
        elif given and call.site.kind == "loss" and (target := call.operands.get("target")) and target.is_whole:
            inputs = [values.array for values in given.operands.values() if values.is_whole and not values.is_computed]
            if len(set(target.flat[_counted(call)].tolist())) > 1 and target.flat.size >= LEAST_SAMPLES:
                found.append(sum(_holds(array, call) for array in inputs) > call.in_model)  # that is given its labels
    is_leaking = found and all(found)
    return (
        say("With it, the model is given its own target as input, and learns only to copy it.") if is_leaking else None
    )


def _holds(given: Any, loss: Call) -> bool:
    import numpy

    target = loss.operands["target"].flat
    if loss.family == "label" and given.size == target.size and given.dtype.kind == "i":
        return bool((given.reshape(-1) == target)[_counted(loss)].all())
    if given.ndim != 2 or len(given) != target.size or given.dtype.kind != "f":
        return False
    with numpy.errstate(all="ignore"):
        columns, wanted = (side - side.mean(0) for side in (given.astype(float), target.astype(float)))
        return bool((abs(wanted @ columns) / numpy.sqrt((columns**2).sum(0) * (wanted**2).sum()) > 1 - 1e-6).any())


def _learnt_padding(run: Recording) -> str | None:
    """A value that stands only at the ends of rows, for stretches of several lengths, and is not ignored."""
    ends: dict[Any, set[int]] = {}
    inside: set[Any] = set()
    for call in _losses(run):
        target = call.operands["target"]
        if target.is_whole and 0 < 2 * call.samples < target.flat.size and not target.flat.size % call.samples:
            for row in target.flat.reshape(call.samples, -1).tolist():
                last = row[-1]
                length = next((at for at, value in enumerate(reversed(row)) if value != last), len(row))
                inside.update(row[: len(row) - length])
                if not (call.bounds and last == call.bounds.ignored) and call.is_reduced:
                    ends.setdefault(last, set()).add(length)
    filler = next((value for value, lengths in ends.items() if value not in inside and len(lengths) > 1), None)
    return (
        None if filler is None else say("With it, the loss takes the padding, {value}, for real targets.", value=filler)
    )


def _outside(run: Recording) -> str | None:
    for call in _losses(run):
        values = call.operands["target"].flat
        if call.name.startswith("binary_cross_entropy") and (outside := values[(values < 0) | (values > 1)]).size:
            return say("With it, the loss takes the target {value} for a probability.", value=f"{outside[0]:.3g}")
        if call.name == "cross_entropy" and call.operands["target"].is_float and values.max(initial=0) > 1:
            return say("With it, the loss takes the target {value} for a probability.", value=f"{values.max():.3g}")
    return None


def _activated(run: Recording) -> str | None:
    is_twice = any(call.is_activated for call in _losses(run))
    return (
        say("With it, the loss applies its sigmoid or softmax to values that have been through one.")
        if is_twice
        else None
    )


def _own_target(run: Recording) -> str | None:
    pairs = [(call.operands.get("input"), call.operands["target"]) for call in _losses(run)]
    is_same = any(given and given.is_computed and are_equal(given, target) for given, target in pairs)
    return say("With it, the loss compares the model's output with itself.") if is_same else None


def _has_nan(run: Recording) -> bool:
    operands = (values for call in _losses(run) for values in call.operands.values())
    return any(values.is_float and (values.flat != values.flat).any() for values in operands)
