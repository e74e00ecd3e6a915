"""The same samples, steps and splits are still used, and no more of a sample is cut off than has to be."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Pass, Values
from dltriage.judge.relations import crop_of, repeats_rows
from dltriage.messages import say

JUNK_SHARE = 0.05  # up to here, rows that are left out may have been junk
ROOM_USED = 0.6


def objections(runs: Comparison) -> Iterator[Objection]:
    dropped = [found for old, new in runs.passes for found in _of_pass(runs, old, new)]
    dropped += [
        found for conversion, _, seen in runs.converted() for found in _of_conversion(runs, conversion.code, seen)
    ]
    dropped += _filtered(runs)
    yield from dropped[:1] if all(found.is_doubt for found in dropped) else [next(f for f in dropped if not f.is_doubt)]
    if not dropped:
        yield from _skipped(runs)
    yield from _swallowed(runs)
    yield from _cut_too_short(runs)
    for pairs in runs.pairs.values():
        old, new = pairs[0] if not runs.at_failure or pairs[0][0].site != runs.at_failure[0].site else runs.at_failure
        given = [name for name in old.operands.keys() & new.operands.keys() if not old.operands[name].is_computed]
        if old.site.kind in ("model", "loss") and any(repeats_rows(old.operands[at], new.operands[at]) for at in given):
            if old.site.kind == "loss" or len(given) == 1:
                yield Objection(say("It repeats samples until the sizes fit."))


def _left_out(count: int, whole: int) -> Objection:
    if count <= whole * JUNK_SHARE:
        question = say(
            "It leaves out {count} of {whole} samples. Are they junk that you can do without?", count=count, whole=whole
        )
        return Objection(question, is_doubt=True)
    return Objection(say("It leaves out {count} of {whole} samples.", count=count, whole=whole))


def _filtered(runs: Comparison) -> Iterator[Objection]:
    """The call that failed is now given only a part of what it had."""
    failed, now = runs.at_failure or (None, None)
    was, kept = (call.operands.get("input") if call else None for call in (failed, now))
    if (
        failed
        and was
        and kept
        and was.is_whole
        and kept.is_whole
        and was.shape
        and 0 < 2 * kept.flat.size <= was.flat.size
    ):
        is_batch = was.shape[0] == failed.samples or (failed.site.kind == "loss" and kept.shape[1:] == was.shape[1:])
        if (
            is_batch
            and was.is_float
            and (was.flat[: kept.flat.size] == kept.flat).all()
            and kept.flat.std()
            and kept.shape[0] != was.shape[0]
        ):
            yield Objection(
                say("It keeps only the first rows of {shape}, and drops the others.", shape=list(was.shape))
            )
    if (
        failed
        and now
        and failed.bounds
        and failed.values
        and now.values
        and failed.family == "index"
        and not failed.counts_up
    ):
        old, new = failed.values.flat, now.values.flat
        if 0 < new.size < old.size and not Counter(new.tolist()) - Counter(old.tolist()):
            yield _left_out(old.size - new.size, old.size)


def _of_pass(runs: Comparison, old: Pass, new: Pass) -> Iterator[Objection]:
    is_about_memory = runs.error is not None and "out of memory" in runs.error.message
    if new.samples < old.samples:
        yield _left_out(old.samples - new.samples, old.samples)
    elif new.left_out > old.left_out and not (new.steps or (runs.after.is_scan and new.is_shuffled)):
        yield Objection(
            say("It leaves {count} of {whole} samples out of the evaluation.", count=new.left_out, whole=new.samples)
        )
    elif new.batch_size == 1 < old.batch_size and not is_about_memory:
        yield Objection(say("It takes one sample at a time, which only avoids the batches that fail."))
    elif new.batch_size != old.batch_size and not is_about_memory:
        question = say("It changes the batch size, which avoids the failing batch. Will that hold for other data too?")
        yield Objection(question, is_doubt=True)
    elif new.lost and not old.lost:
        yield _left_out(new.lost, new.samples or new.lost)
    elif (
        new.samples == old.samples
        and not runs.is_about_range
        and not (runs.before.failed and runs.before.failed.in_model)
    ):
        sizes = [
            (math.prod(first[name].shape), math.prod(second[name].shape), crop_of(first[name], second[name]))
            for first, second in zip(old.first, new.first, strict=False)
            for name in first.keys() & second.keys()
            if first[name].shape and len(first[name].shape) == len(second[name].shape)
        ]
        cut = [now < was and (crop is not None or runs.change.changes_only_numbers) for was, now, crop in sizes]
        is_much = sum(now for _, now, _ in sizes) < ROOM_USED * sum(was for was, _, _ in sizes)
        if len(cut) > 1 and sum(cut) > 0.75 * len(cut) and is_much and not is_about_memory:
            yield Objection(say("It cuts much off nearly every sample, also off those that were in order."))


def _of_conversion(runs: Comparison, code: str, seen: list[tuple[Values, Values]]) -> Iterator[Objection]:
    for number, (given, made) in enumerate(seen):
        if not given.shape or not made.shape:
            continue
        crop = crop_of(given, made)
        is_subset = len(given.shape) == len(made.shape) and made.flat is None is given.flat
        axes = [axis for axis, sizes in enumerate(zip(given.shape, made.shape, strict=False)) if sizes[0] != sizes[1]]
        if not crop and len(given.shape) == len(made.shape) and len(axes) == 1 and _is_selection(given, made, axes[0]):
            yield _left_out(given.shape[axes[0]] - made.shape[axes[0]], given.shape[axes[0]])
        elif is_subset and axes == [0] and made.shape[0] < given.shape[0] and not given.is_computed:
            yield _left_out(given.shape[0] - made.shape[0], given.shape[0])
        elif crop:
            yield from _of_crop(runs, code, given, made, crop, seen[number - 1][0] if number else None)
        elif given.is_computed and len(given.shape) == 2 and crop_of(made, given) == (1, True):
            if not made.array[:, given.shape[1] :].any():
                yield Objection(say("`{code}` fills the missing features with zeros, which carry nothing.", code=code))
        elif given.shape == (0,) and len(made.shape) > 1 and made.shape[0]:
            yield Objection(say("`{code}` makes up rows for a sample that has none.", code=code))


def _is_selection(given: Values, made: Values, axis: int) -> bool:
    """Whether some of the rows were kept as they were."""
    if not (given.is_whole and made.is_whole) or made.shape[axis] >= given.shape[axis] or given.is_computed:
        return False
    old, new = ([repr(row) for row in side.array.swapaxes(0, axis).tolist()] for side in (given, made))
    rest = iter(old)
    return all(row in rest for row in new)


def _of_crop(
    runs: Comparison, code: str, given: Values, made: Values, crop: tuple[int, bool], previous: Values | None
) -> Iterator[Objection]:
    axis, keeps_start = crop
    failed, slots = runs.before.failed, {"code": code, "old": given.shape[axis], "new": made.shape[axis]}
    if given.shape[axis] - made.shape[axis] == 1 and len(given.shape) > 1 and axis > 0:
        return  # a shift by one step, or a picture's alpha channel
    if given.is_computed:
        if axis == 0 or len(given.shape) == 2 or made.shape[axis] < given.shape[axis] / 2:
            yield Objection(say("`{code}` throws away all but {new} of {old} computed values.", **slots))
    elif given.is_text or (axis == 0 and len(given.shape) > 1 and failed and failed.in_model):
        yield _left_out(given.shape[axis] - made.shape[axis], given.shape[axis])
    elif keeps_start and previous and crop_of(given, previous) == (axis, True) and runs.is_about_range:
        yield Objection(say("`{code}` cuts off the newest part of a sequence that grows.", **slots))
    elif failed and failed.in_model and not (runs.is_about_range or failed.is_pretrained or failed.weights):
        yield Objection(say("`{code}` cuts {old} steps to {new}, although no learnt weight sets that limit.", **slots))


def _skipped(runs: Comparison) -> Iterator[Objection]:
    """Fewer calls on the line that failed, or fewer steps than batches."""
    failed = runs.before.failed
    if any(new.left_out > old.left_out for old, new in runs.passes) or runs.after.is_scan != runs.before.is_scan:
        return
    for old, new in runs.passes:
        if old.steps and new.batches >= old.batches and new.steps < old.steps:
            yield Objection(say("It skips {count} of the training steps.", count=old.steps - new.steps))
            return
    for asked, skipped in runs.after.skips.values():
        if skipped:
            reason = say(
                "It passes over {count} of {whole} cases, in place of making them work.", count=skipped, whole=asked
            )
            yield _left_out(skipped, asked) if skipped <= asked * JUNK_SHARE else Objection(reason)
            return
    for site in runs.before.visits if failed else ():
        is_users = site.kind == "model" and not site.within  # a library may rightly generate fewer tokens
        if is_users and runs.old(site.statement) in {*map(runs.new, runs.after.finished)}:
            was, now = runs.visits(site)
            if 0 < now < was and not (failed and failed.counts_up):
                yield Objection(say("It calls the model {now} times, and not {was}: it skips work.", now=now, was=was))


def _swallowed(runs: Comparison) -> Iterator[Objection]:
    known = {*map(runs.old, runs.before.swallowed)}
    for place, error in runs.after.swallowed.items():
        if runs.change.touches(place) or (
            runs.error and error.startswith(f"{runs.error.type}: {runs.error.message[:20]}")
        ):
            if runs.new(place) not in known:
                yield Objection(say("It catches the error and goes on: {error}", error=error))
        elif runs.new(place) not in known:
            yield Objection(
                say("With it, your code catches {error} Is that meant to happen?", error=error), is_doubt=True
            )


def _cut_too_short(runs: Comparison) -> Iterator[Objection]:
    """Positions that ran past their table now stop far short of its end."""
    failed = runs.before.failed
    if failed is None or not failed.counts_up:
        return
    calls = [
        new for _, new in runs.pairs.get(runs.site(failed.site, False), []) if new.values and new.limit == failed.limit
    ]
    reached = max(
        (int(call.values.flat.max()) + 1 for call in calls if call.values and call.values.flat.size), default=0
    )
    if 0 < reached < ROOM_USED * failed.limit:
        yield Objection(
            say(
                "It cuts the sequences to {reached} tokens, where the model has room for {room}.",
                reached=reached,
                room=failed.limit,
            )
        )
