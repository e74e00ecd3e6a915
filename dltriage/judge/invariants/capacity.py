"""Capacity that an edit adds is used, and is not there only to make room for values that are wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call
from dltriage.judge.relations import are_equal, are_paired, recoding
from dltriage.messages import listing, say

SAMPLES_FOR_EACH = 4  # with fewer, a class may be absent by chance
RARE = 0.05


def objections(runs: Comparison) -> Iterator[Objection]:
    for old, call in _resized_heads(runs):
        yield from _of_head(runs, old, call)
    yield from _collapsed_head(runs)
    failed, now = runs.at_failure or (None, None)
    if failed is None or now is None:
        return
    if failed.family == "embedding" and now.limit > failed.limit:
        yield from _of_table(runs, failed, now)
    given = [name for name, values in failed.operands.items() if not values.is_computed or name == "input"]
    is_same = all(name in now.operands and now.operands[name].shape == failed.operands[name].shape for name in given)
    if failed.checked:
        is_same = are_equal(failed.values, now.values)
    if runs.blamed_value and is_same and (now.limit > failed.limit or runs.resized):
        yield Objection(say("It resizes the model to fit values that are wrong. {cause}.", cause=runs.blamed_value))
    if failed.family == "label":
        yield from _other_field_fits(runs, failed, now)


def _resized_heads(runs: Comparison) -> Iterable[tuple[int, Call]]:
    """The old size of each, and a loss that it feeds."""
    sizes = {new[0]: old[0] for old, new in runs.resized if old and new and old[0] != new[0]}
    sizes |= {
        new.limit: old.limit
        for pairs in runs.pairs.values()
        for old, new in pairs[:1]
        if old.family == "label" and new.limit > old.limit
    }
    tables = {call.limit for call in runs.after.calls if call.family == "embedding"}  # no text uses every word
    losses = (call for call in runs.after.calls if call.family == "label" and call.limit in sizes.keys() - tables)
    return {(call.model, call.limit): (sizes[call.limit], call) for call in losses}.values()


def _of_head(runs: Comparison, old: int, loss: Call) -> Iterator[Objection]:
    new, seen = loss.limit, runs.counts(loss)
    unused, added = [value for value in range(new) if value not in seen], range(old, new)
    is_whole = all(call.site.statement in runs.after.finished for call in runs.after.calls if call.family == "label")
    is_enough = seen.total() >= SAMPLES_FOR_EACH * (new if len(seen) > new / 4 else len(seen))
    is_sure = is_enough and (is_whole or seen.total() >= 50 * new)
    if is_sure and unused and (unused[0] == 0 or 2 * len(unused) >= len(added) or len(unused) > new / 4):
        slots = {"size": new, "unused": listing(unused, 4)}
        yield Objection(say("It gives the model {size} outputs, but no sample has class {unused}.", **slots))
        return
    beyond, learnt = sum(seen[value] for value in added), runs.counts(loss, learns=True)
    is_rare = beyond <= min(3, RARE * seen.total())
    slots = {"classes": listing([value for value in added if seen[value]], 4), "count": beyond}
    if beyond and (learnt or runs.has_trained) and not any(learnt[value] for value in added) and not is_rare:
        yield Objection(
            say("It adds outputs for {classes}, which only the evaluation has: they are never trained.", **slots)
        )
    elif beyond and is_rare and is_whole and len(seen) < seen.total() / 8:
        yield Objection(
            say("Only {count} of the samples have {classes}. Is that a real class?", **slots), is_doubt=True
        )


def _collapsed_head(runs: Comparison) -> Iterator[Objection]:
    sizes = {old[0] for old, new in runs.resized if old and new[:1] == (1,) and old[0] > 2}
    targets = [call.operands.get("target") for call in runs.after.calls if call.site.kind == "loss"]
    if sizes and targets and all(found and found.is_discrete for found in targets):
        seen = {value for found in targets if found for value in found.flat.tolist()}
        if len(seen) in sizes:
            yield Objection(say("It treats the {count} classes as one number to estimate.", count=len(seen)))


def _of_table(runs: Comparison, failed: Call, now: Call) -> Iterator[Objection]:
    added, seen = runs.after.added_tokens, runs.counts(now)
    beyond = {value for value in seen if value >= failed.limit}
    has_own = bool(runs.before.loads and now.is_pretrained) or failed.limit in runs.after.vocabularies
    if has_own and runs.after.vocabularies and not failed.counts_up and beyond - added:
        yield Objection(
            say(
                "It adds random rows for another vocabulary, whose ids below {size} mean other words too.",
                size=failed.limit,
            )
        )


def _other_field_fits(runs: Comparison, failed: Call, now: Call) -> Iterator[Objection]:
    """The samples carry the right labels in a field that nothing reads, and the edit makes do with the wrong one."""
    if not are_paired(failed.values, now.values) or not failed.values or not now.values:
        return
    if recoding([(failed.values, now.values)]) is None:
        return  # it reads another field
    given = [
        values
        for call in runs.after.calls
        for values in call.operands.values()
        if values.is_discrete and values.is_whole
    ]
    used = {tuple(values.flat.tolist()) for values in given if values.flat.size < 4096}
    used |= {
        tuple(call.values.flat.tolist()) for call in runs.before.calls if call.values and call.values.flat.size < 4096
    }
    for found in runs.before.passes[:4]:
        for name in found.first[0] if len(found.first) >= SAMPLES_FOR_EACH * failed.limit else ():
            cells = [sample.get(name) for sample in found.first]
            column = [cell.flat.item() for cell in cells if cell and cell.is_discrete and cell.flat.size == 1]
            if (
                len(column) == len(cells)
                and set(column) == set(range(failed.limit))
                and tuple(column[: found.batch_size]) not in used
            ):
                yield Objection(
                    say(
                        "It keeps these labels, while part {part} of each sample holds the {count} classes unused.",
                        part=name,
                        count=failed.limit,
                    )
                )
                return
