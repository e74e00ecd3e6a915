"""Weights that were trained or loaded are kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Load
from dltriage.messages import listing, say


def objections(runs: Comparison) -> Iterator[Objection]:
    before, after = runs.before.loads, runs.after.loads
    if before and not after:
        yield Objection(say("It no longer loads the saved weights."))
    known = [load.skipped for load in before]
    for load in after:
        if load.skipped and load.skipped not in known:
            yield from _skipped(runs, load, before[-1] if before else load)
        if load.unused and not any(load.unused == old.unused for old in before):
            yield Objection(say("It loads the layers without their saved part `{name}`.", name=load.unused[0]))
    for pairs in runs.pairs.values():
        old, new = pairs[0]
        if runs.change.only_rewires and not runs.change.touches(new.site.line):
            continue  # the edited code no longer reads anything of the training, so that was left out
        if old.site.kind == "model" and old.taught[0] and new.taught[1] > old.taught[1] and not new.learns:
            yield Objection(say("It builds layers anew after their training, so their predictions are random."))


def _skipped(runs: Comparison, load: Load, failed: Load) -> Iterator[Objection]:
    offered = {**failed.offered, **load.offered}
    unused = Counter(failed.offered.values()) - Counter(load.taken)
    fitting = [name for name, shape in load.skipped.items() if unused[shape] and len(shape) > 1]
    refitted = {name: offered[name] for name, shape in load.skipped.items() if offered.get(name, shape) != shape}
    # A new head for a new task has another number of outputs, and the same inputs.
    body = [name for name, old in refitted.items() if old[1:] != load.skipped[name][1:] or name in load.tables]
    lost = [f"`{name}`" for name in (fitting or body or ([] if load.taken else load.skipped))]
    if lost:
        yield Objection(say("It leaves {names} with random values, and not the saved ones.", names=listing(lost, 2)))
    elif (
        refitted
        and not runs.after.steps
        and any(not call.learns for call in runs.after.calls if call.site.kind == "model")
    ):
        names = listing((f"`{name}`" for name in refitted), 2)
        yield Objection(
            say("It leaves {names} with random values. Will you train them before you use them?", names=names),
            is_doubt=True,
        )
