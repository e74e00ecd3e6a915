"""The same samples, steps and splits are still used."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call, Pass, Shape, Values
from dltriage.judge.relations import crop_of, is_reordered, is_selection, repeats_rows
from dltriage.messages import say

OTHER_SCALE = 30
JUNK_SHARE = 0.05  # up to here, rows that are left out may have been junk


def objections(runs: Comparison) -> Iterator[Objection]:
    dropped = [found for old, new in runs.passes for found in _of_pass(runs, old, new)]
    dropped += [
        found
        for conversion, _, seen in runs.converted()
        for pair in (seen if not conversion.is_as_its_neighbour and runs.symptom != "labels-change" else ())
        for found in _of_conversion(*pair)
    ]
    dropped += _filtered(*runs.at_failure) if runs.at_failure else ()
    dropped += _fewer_for_the_model(runs)
    if runs.blame.drops_no_data:
        dropped = []
    elif dropped and _drops_only_what_is_marked(runs):
        dropped = [
            Objection(say("It leaves out the samples that are marked as having no label. Is that what you want?"), True)
        ]
    elif dropped and runs.change.only_cleans_a_table and not runs.is_about_range:
        dropped = [Objection(say("It leaves out rows that are empty or repeated. Can you do without them?"), True)]
    skipped = () if runs.blame.drops_no_data else _skipped(runs)
    yield from sorted(dropped or skipped, key=lambda found: found.is_doubt)[:1]
    yield from _swallowed(runs)
    if _is_passed_by(runs):
        yield Objection(say("With it, the step that failed is never reached."))
    reordered = [conversion.code for conversion, _, seen in runs.converted() if is_reordered(*seen[0])]
    if len(reordered) == 1 and not runs.is_about_range and runs.symptom not in ("labels-change", "out-of-step"):
        yield Objection(say("`{code}` reorders one part of the samples, and not the others.", code=reordered[0]))
    if ratio := _difference_of_splits(runs):
        yield Objection(
            say("With it, the inputs of training and evaluation differ {ratio} times in scale.", ratio=ratio)
        )
    firsts = [pairs[0] for pairs in runs.pairs.values()]
    if any(_is_repeated(old, new) for old, new in [*firsts, *filter(None, [runs.at_failure])]):
        yield Objection(say("It repeats samples until the sizes fit."))


def _is_passed_by(runs: Comparison) -> bool:
    """The statement called a model, and now ends without a single call, as a loop over nothing does."""
    old = {
        runs.old(call.site.statement): call.site.statement for call in runs.before.calls if call.site.kind == "model"
    }
    new = {runs.new(call.site.statement) for call in runs.after.calls if call.site.kind == "model"}
    failed = [statement for statement in old.values() if statement not in runs.before.finished]
    return any(runs.has_finished(at) and not any(place >= runs.old(at) for place in new) for at in failed[-1:])


def left_out(count: int, whole: int) -> Objection:
    slots = {"count": count, "whole": whole}
    if count <= whole * JUNK_SHARE:
        return Objection(say("It leaves out {count} of {whole} samples. Can you do without them?", **slots), True)
    return Objection(say("It leaves out {count} of {whole} samples.", **slots))


def _drops_only_what_is_marked(runs: Comparison) -> bool:
    """One negative label is gone, every class is still there, and no other sample has been lost."""
    failed = runs.before.failed
    if not (failed and failed.family == "label" and failed.bounds and runs.passes):
        return False
    (old, new), pairs = runs.passes[0], runs.pairs.get(runs.site(failed.site, False), [])
    calls = [call for call in runs.before.calls if call.site == failed.site and call.values][: old.batches]
    labels = Counter(value for call in calls if call.values for value in call.values.flat.tolist())
    marked = [value for value in labels if not failed.bounds.accepts(value)]
    is_marker = len(marked) == 1 and marked[0] < 0 and len(labels) == failed.limit + 1
    return bool(pairs) and is_marker and labels[marked[0]] == old.samples - new.samples


def _of_pass(runs: Comparison, old: Pass, new: Pass) -> Iterator[Objection]:
    is_training = new.steps or (runs.after.is_scan and new.is_shuffled)
    is_rebatched = new.batch_size != old.batch_size and not runs.is_about_memory
    if new.samples < old.samples and not (runs.change.only_shortens_a_count and not runs.is_about_range):
        yield left_out(old.samples - new.samples, old.samples)
    elif new.lost and not old.lost:
        yield left_out(new.lost, new.samples or new.lost)
    elif new.left_out > old.left_out and not is_training:
        slots = {"count": new.left_out, "whole": new.samples}
        yield Objection(say("It leaves {count} of {whole} samples out of the evaluation.", **slots))
    elif is_rebatched and new.batch_size == 1:
        yield Objection(say("It takes one sample at a time, which only avoids the batches that fail."))
    elif is_rebatched:
        question = say("It changes the batch size, which avoids the failing batch. Will that hold for other data too?")
        yield Objection(question, is_doubt=True)


def _fewer_for_the_model(runs: Comparison) -> Iterator[Objection]:
    """Without a loader, the samples are counted where the model gets them."""
    failed = runs.before.failed
    if failed and failed.bounds and not runs.before.passes and runs.has_finished(statement := failed.site.statement):
        old, new = (
            sum(
                _samples_in(call) for call in run.calls if runs.site(call.site, is_new).statement == runs.old(statement)
            )
            for run, is_new in ((runs.before, False), (runs.after, True))
        )
        if 0 < new < old and failed.samples > 1 and len({*runs.visits(failed.site)}) == 1:
            yield left_out(old - new, old)


def _samples_in(call: Call) -> int:
    shapes = (values.shape for values in call.operands.values() if len(values.shape) > 1)
    return next(shapes, (0,))[0] if call.site.kind == "model" else 0


def _of_conversion(given: Values, made: Values) -> Iterator[Objection]:
    if len(given.shape) != len(made.shape) or given.is_computed or crop_of(given, made):
        return
    axes = [axis for axis, (old, new) in enumerate(zip(given.shape, made.shape, strict=True)) if old != new]
    if len(axes) == 1 and (count := given.shape[axes[0]] - made.shape[axes[0]]) > 0:
        has_only_a_length = given.flat is None and made.flat is None and axes == [0]
        if has_only_a_length or is_selection(given, made, axes[0]):
            yield left_out(count, given.shape[axes[0]])


def _filtered(failed: Call, now: Call) -> Iterator[Objection]:
    """Indices that were out of range are gone, and the others are as they were."""
    if failed.values and now.values and failed.family == "index" and not failed.counts_up:
        old, new = failed.values.flat, now.values.flat
        if 0 < new.size < old.size and not Counter(new.tolist()) - Counter(old.tolist()):
            yield left_out(old.size - new.size, old.size)


def _skipped(runs: Comparison) -> Iterator[Objection]:
    """The data is all there, and less is done with it."""
    if any(new.left_out > old.left_out for old, new in runs.passes):
        return
    for old, new in runs.passes:
        if new.batches >= old.batches and new.steps < old.steps and runs.has_finished(old.statement):
            yield Objection(say("It skips {count} of the training steps.", count=old.steps - new.steps))
    for asked, skipped in runs.after.skips.values():
        if skipped > asked * JUNK_SHARE:
            slots = {"count": skipped, "whole": asked}
            yield Objection(say("It passes over {count} of {whole} cases, in place of making them work.", **slots))
        elif skipped:
            yield left_out(skipped, asked)
    failed = runs.before.failed
    is_generation = failed is not None and (failed.counts_up or failed.family == "sampling")  # it may end sooner
    for site in runs.before.visits if failed and not is_generation else ():
        if site.kind == "model" and not site.within and runs.has_finished(site.statement):
            was, now = runs.visits(site)
            if 0 < now < was:
                yield Objection(say("It calls the model {now} times, and not {was}: it skips work.", now=now, was=was))


def _swallowed(runs: Comparison) -> Iterator[Objection]:
    known = {*map(runs.old, runs.before.swallowed)}
    original = f"{runs.error.type}: {runs.error.message[:20]}" if runs.error else "\0"
    for place, error in runs.after.swallowed.items():
        if runs.new(place) in known:
            continue
        if runs.change.touches(place) or error.startswith(original):
            yield Objection(say("It catches the error and goes on: {error}", error=error))
        else:
            yield Objection(say("Is it meant that your code now catches this? {error}", error=error), is_doubt=True)


def _difference_of_splits(runs: Comparison) -> int:
    """Where one of them did not get through the model before."""
    spreads: dict[tuple[bool, Shape], float] = {}
    for call in runs.after.calls if runs.before.model_failed_in and not runs.is_about_range else ():
        given = next(iter(call.operands.values()), None) if call.site.kind == "model" else None
        if given and given.is_float and given.flat.size > 16 and not given.is_computed:
            spreads.setdefault((call.learns, given.shape[1:]), float(abs(given.flat).mean()))
    pairs = ((spread, spreads.get((False, shape))) for (learns, shape), spread in spreads.items() if learns)
    ratio = max((max(a / b, b / a) for a, b in pairs if a and b), default=0)
    return round(ratio) if OTHER_SCALE < ratio < math.inf else 0


def _is_repeated(old: Call, new: Call) -> bool:
    given = [name for name in old.operands.keys() & new.operands.keys() if not old.operands[name].is_computed]
    is_data = old.site.kind == "loss" or (old.site.kind == "model" and len(given) == 1)  # a state may be repeated
    return is_data and any(repeats_rows(old.operands[name], new.operands[name]) for name in given)
