"""No more of a sample is cut off than has to be, and nothing is made up to fill it."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.invariants.samples import left_out
from dltriage.judge.recording import Call, Pass, Values
from dltriage.judge.relations import crop_of, without_ones
from dltriage.messages import say

ROOM_USED = 0.6  # of what there was, or of what would fit
MOST_SAMPLES = 0.75
_TO_ANOTHERS_LENGTH = re.compile(r"\[:(len\(\w+\)|\w+\.(size\(0\)|shape\[0]))]")


def objections(runs: Comparison) -> Iterator[Objection]:
    for conversion, _, seen in () if runs.change.only_cleans_a_table else runs.converted():
        yield from itertools.islice(_converted(runs, conversion.code, seen), 1)
    failed = runs.before.failed
    if failed and failed.counts_up:
        yield from _cut_too_short(runs, failed)
    for was, kept in _batches(runs):
        if _is_start_of(was, kept):
            yield Objection(
                say("It keeps only the first rows of {shape}, and drops the others.", shape=list(was.shape))
            )
            break
    fails_in_loading = not (runs.is_about_range or runs.is_about_memory or runs.before.model_failed_in)
    if fails_in_loading and any(_cuts_most_samples(runs, old, new) for old, new in runs.passes):
        yield Objection(say("It cuts much off nearly every sample, also off those that were in order."))


def _converted(runs: Comparison, code: str, seen: list[tuple[Values, Values]]) -> Iterator[Objection]:
    for at, (given, made) in enumerate(seen):
        if _is_one_channel(code, given, made):
            slots = {"code": code, "count": given.shape[1]}
            yield Objection(
                say("`{code}` keeps one of {count} channels. Can you do without the others?", **slots), True
            )
        if len(made.shape) != len(given.shape) and 0 not in given.shape:
            given, made = (replace(side, shape=without_ones(side.shape)) for side in (given, made))
        if crop := crop_of(given, made):
            if not crop[1] and given.shape[crop[0]] == 4 and made.shape[crop[0]] == 3 and len(given.shape) > 2:
                yield Objection(say("`{code}` cuts off the first of four channels, and keeps the last.", code=code))
            has_grown = at > 0 and crop_of(given, seen[at - 1][0]) == (crop[0], True)
            yield from _cropped(runs, code, given, made, crop[0], loses_the_newest=crop[1] and has_grown)
        elif (given.is_computed or _has_learnt(runs)) and len(given.shape) == 2 and crop_of(made, given) == (1, True):
            if not made.array[:, given.shape[1] :].any():
                yield Objection(say("`{code}` fills the missing features with zeros, which carry nothing.", code=code))
        elif given.shape == (0,) and len(made.shape) > 1 and made.shape[0]:
            yield Objection(say("`{code}` makes up rows for a sample that has none.", code=code))


def _is_one_channel(code: str, given: Values, made: Values) -> bool:
    """Of a feature map. Of two, one may be the score of the second class."""
    is_picked = re.search(r"\[:, ?-?\d+(, ?(:|\.\.\.))*]$", code) and len(made.shape) == 3
    return bool(is_picked and given.is_computed and len(given.shape) == 4 and given.shape[1] > 2)


def _has_learnt(runs: Comparison) -> bool:
    """Whether a linear layer failed whose weights already stand for particular features."""
    failed, models = runs.before.failed, (call for call in runs.after.calls if call.site.kind == "model")
    return failed is not None and failed.name == "linear" and (runs.has_trained or any(at.taught[0] for at in models))


def _cropped(
    runs: Comparison, code: str, given: Values, made: Values, axis: int, loses_the_newest: bool
) -> Iterator[Objection]:
    failed, old, new = runs.before.failed, given.shape[axis], made.shape[axis]
    slots, is_in_model = {"code": code, "old": old, "new": new}, failed is not None and failed.in_model
    if old - new == 1 and axis > 0:
        return  # a shift by one step, or a picture's alpha channel
    if axis == 0 and _is_a_known_index(runs, code):
        return
    if given.is_computed:
        if axis == 0 or len(given.shape) == 2 or new <= old / 2:  # a feature map may lose its border
            yield Objection(say("`{code}` throws away all but {new} of {old} computed values.", **slots))
    elif given.is_text or (axis == 0 and len(given.shape) > 1 and is_in_model):
        yield left_out(old - new, old)
    elif not given.flat.any():
        return  # an empty state, or padding
    elif axis == 0 and failed and failed.family == "index" and failed.bounds and not failed.counts_up:
        yield left_out(old - new, old)
    elif axis == 0 and not runs.is_about_range and _TO_ANOTHERS_LENGTH.search(code) and given.flat.std():
        yield Objection(say("`{code}` cuts {old} to {new}, whichever of them belong to the other side.", **slots))
    elif loses_the_newest and runs.is_about_range:
        yield Objection(say("`{code}` cuts off the newest part of a sequence that grows.", **slots))
    elif failed and is_in_model and not (runs.is_about_range or failed.is_pretrained or failed.weights):
        yield Objection(say("`{code}` cuts {old} steps to {new}, although no learnt weight sets that limit.", **slots))
    elif (
        not runs.is_about_range
        and not is_in_model
        and (new <= old * ROOM_USED or (axis == 0 and not runs.before.passes))
    ):
        yield Objection(say("`{code}` cuts {old} to {new}. Is it that end which you can do without?", **slots), True)


def _is_a_known_index(runs: Comparison, code: str) -> bool:
    """`y[val]`, where the code had `x[val]`, and so for a batch's `[start:start + size]`."""
    found = re.search(r"\[[A-Za-z_]\w*( ?:[\w +]+)?\]$", code)
    return found is not None and any(found[0] in source.text for source in runs.change.before.values())


def _cut_too_short(runs: Comparison, failed: Call) -> Iterator[Objection]:
    """Positions that ran past their table now stop far short of its end."""
    calls = (new for _, new in runs.pairs.get(runs.site(failed.site, False), []) if new.limit == failed.limit)
    reached = max((int(call.values.flat.max(initial=0)) + 1 for call in calls if call.values), default=0)
    given = [
        pair for pair in runs.inputs() if pair[0].is_discrete and pair[1].is_whole and pair[1].flat.max(initial=0) > 1
    ]
    was, now = next((pair for pair in given if pair[1].flat.size < pair[0].flat.size), (None, None))
    is_cut = not runs.change.only_rewires if was is None or now is None else (was.flat[:3] == now.flat[:3]).all()
    if now and is_cut and sum(value in runs.after.unknown_tokens for value in now.flat.tolist()) > now.flat.size / 2:
        yield Objection(say("It cuts sequences that are long because most of their tokens are unknown."))
    if is_cut and 0 < reached < ROOM_USED * failed.limit and runs.has_finished(failed.site.statement):
        slots = {"reached": reached, "room": failed.limit}
        yield Objection(say("It cuts the sequences to {reached} tokens, where the model has room for {room}.", **slots))


def _batches(runs: Comparison) -> Iterator[tuple[Values, Values]]:
    """What the model, and the call that failed, were given in each run, where its first axis counts samples."""
    if runs.before.model_failed_in and not runs.is_about_range and not runs.is_about_memory:
        yield from itertools.islice(runs.inputs(), 1)
    failed, now = runs.at_failure or (None, None)
    was, kept = (call.operands.get("input") if call else None for call in (failed, now))
    if failed and was and kept and was.is_float and was.shape:
        if was.shape[0] == failed.samples or (failed.site.kind == "loss" and kept.shape[1:] == was.shape[1:]):
            yield was, kept


def _is_start_of(was: Values, kept: Values) -> bool:
    if not (was.is_whole and kept.is_whole and was.shape and kept.shape) or was.is_text:
        return False
    is_smaller = kept.shape[0] != was.shape[0] and 0 < 2 * kept.flat.size <= was.flat.size
    rest = was.array[kept.shape[0] :]
    if was.is_computed and len(rest) > 2 and (rest == rest[0]).all():
        return False  # rows that nothing went into
    return bool(is_smaller and kept.flat.std() > 0 and (was.flat[: kept.flat.size] == kept.flat).all())


def _cuts_most_samples(runs: Comparison, old: Pass, new: Pass) -> bool:
    pairs = [
        (first[name], second[name])
        for first, second in zip(old.first, new.first, strict=False)
        for name in first.keys() & second.keys()
        if first[name].shape and len(first[name].shape) == len(second[name].shape)
    ]
    sizes = [(math.prod(was.shape), math.prod(now.shape)) for was, now in pairs]
    # Resizing all pictures alike is no cut.
    cut = (
        sum(now < was for was, now in sizes)
        if runs.change.changes_only_numbers
        else sum(bool(crop_of(*pair)) for pair in pairs)
    )
    is_much = sum(now for _, now in sizes) < ROOM_USED * sum(was for was, _ in sizes)
    return old.samples == new.samples and len(pairs) > 1 and cut > MOST_SAMPLES * len(pairs) and is_much
