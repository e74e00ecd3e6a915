"""Capacity that an edit adds is used, and is not there only to make room for values that are wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call
from dltriage.judge.relations import are_equal, are_paired, recoding
from dltriage.messages import listing, say

SAMPLES_FOR_EACH = 4  # with fewer, a class may be absent by chance
LEAST_FOR_ONE_EACH = 20
RARE = 0.05
RESERVED = 4  # ids that a table may have beside those of its entries


def objections(runs: Comparison) -> Iterator[Objection]:
    for old, call in _resized_heads(runs):
        yield from _of_head(runs, old, call)
    yield from _collapsed_head(runs)
    failed, now = runs.at_failure or (None, None)
    if failed is None or now is None:
        return
    if failed.bounds:
        only_makes_room = now.limit > failed.limit and (
            are_equal(failed.values, now.values) or _is_redrawn(failed, now)
        )
    else:
        shapes = [{name: values.shape for name, values in call.operands.items()} for call in (failed, now)]
        only_makes_room = bool(runs.resized) and shapes[0] == shapes[1]
    cause = runs.blame.wrong_value if only_makes_room and runs.resized else None
    if cause and runs.blame.is_confirmed:
        yield Objection(say("It resizes the model to fit values that are wrong. {cause}.", cause=cause))
    elif cause:
        yield Objection(say("{cause}. Is the model meant to fit that?", cause=cause), is_doubt=True)
    if only_makes_room and failed.family == "embedding" and not failed.counts_up:
        yield from _of_table(runs, failed, now)
    if failed.family == "label" and (part := _unused_field_that_fits(runs, failed, now)):
        slots = {"part": part, "count": failed.limit}
        yield Objection(
            say("It keeps these labels, while part {part} of each sample holds the {count} classes.", **slots)
        )


def _is_redrawn(failed: Call, now: Call) -> bool:
    """The values are others, as they are sampled, and reach beyond the old limit again."""
    if not (failed.values and now.values) or now.values.flat.max(initial=0) < failed.limit:
        return False
    return not are_paired(failed.values, now.values) or recoding([(failed.values, now.values)]) is None


def _resized_heads(runs: Comparison) -> Iterable[tuple[int, Call]]:
    """The old size of each, and a loss that it feeds."""
    sizes = {new[0]: old[0] for old, new in runs.resized if old and new and old[0] != new[0]}
    firsts = (pairs[0] for pairs in runs.pairs.values())
    sizes |= {new.limit: old.limit for old, new in firsts if old.family == "label" and new.limit > old.limit}
    tables = {call.limit for call in runs.after.calls if call.family == "embedding"}  # no text uses every word
    losses = (call for call in runs.after.calls if call.family == "label" and call.limit in sizes.keys() - tables)
    return {(call.model, call.limit): (sizes[call.limit], call) for call in losses}.values()


def _of_head(runs: Comparison, old: int, loss: Call) -> Iterator[Objection]:
    new, seen = loss.limit, runs.counts(loss)
    unused, added = [value for value in range(new) if value not in seen], range(old, new)
    is_whole = all(call.site.statement in runs.after.finished for call in runs.after.calls if call.family == "label")
    is_enough = seen.total() >= SAMPLES_FOR_EACH * (new if len(seen) > new / 2 else len(seen))
    is_sure = is_enough and (is_whole or seen.total() >= 50 * new)
    beyond, sizes = sum(seen[value] for value in added), {size: name for name, size in runs.after.named_lists.items()}
    slots = {"classes": listing([value for value in added if seen[value]], 4), "count": beyond, "size": new}
    if new >= LEAST_FOR_ONE_EACH and len(seen) == new and any(found.samples == new for found in runs.after.passes):
        yield Objection(say("It gives each of the {size} samples a class of its own.", **slots))
    if runs.blame.is_value_meant and new == max(seen, default=0) + 1 and seen[0]:
        return
    if is_sure and unused and (unused[0] == 0 or 2 * len(unused) >= len(added) or len(unused) > new / 4):
        slots["unused"] = listing(unused, 4)
        yield Objection(say("It gives the model {size} outputs, but no sample has class {unused}.", **slots))
    elif _only_evaluation_has(runs, loss, old):
        yield Objection(
            say("It adds outputs for {classes}, which only the evaluation has, so they never learn.", **slots)
        )
    elif beyond and beyond <= min(3, RARE * seen.total()) and is_whole and len(seen) < seen.total() / 8:
        yield Objection(
            say("Only {count} of the samples have {classes}. Is that a real class?", **slots), is_doubt=True
        )
    elif beyond and old in sizes and new not in sizes:
        slots |= {"name": sizes[old], "old": old}
        question = say("`{name}` has {old} names, and it makes that {size} classes. Is {classes} a real one?", **slots)
        yield Objection(question, is_doubt=True)


def _only_evaluation_has(runs: Comparison, call: Call, old_limit: int) -> bool:
    """Whether the values beyond the old limit are common in the evaluation, and absent from the training."""
    learnt, tested = runs.counts(call, learns=True), runs.counts(call, learns=False)
    beyond = sum(count for value, count in tested.items() if value >= old_limit)
    is_common = beyond > (min(3, RARE * tested.total()) if call.family == "label" else 2 * RARE * tested.total())
    return bool(learnt or runs.has_trained) and is_common and max(learnt, default=0) < old_limit


def _collapsed_head(runs: Comparison) -> Iterator[Objection]:
    sizes = {old[0] for old, new in runs.resized if old and new[:1] == (1,) and old[0] > 2}
    targets = [call.operands.get("target") for call in runs.after.calls if call.site.kind == "loss"]
    if sizes and targets and all(found and found.is_discrete for found in targets):
        seen = {value for found in targets if found for value in found.flat.tolist()}
        if len(seen) in sizes:
            yield Objection(say("It treats the {count} classes as one number to estimate.", count=len(seen)))


def _of_table(runs: Comparison, failed: Call, now: Call) -> Iterator[Objection]:
    after, seen, slots = runs.after, runs.counts(now), {"old": failed.limit, "new": now.limit}
    beyond = {value for value in seen if value >= failed.limit}
    has_own = bool(runs.before.loads and now.is_pretrained) or failed.limit in after.vocabularies
    sizes = {failed.limit, *after.lengths, *after.vocabularies}
    if runs.blame.is_value_meant:
        sizes.add(max(seen, default=0) + 1)
    is_accounted_for = any(0 <= now.limit - size <= min(RESERVED, 2 + size // 10) for size in sizes)
    if has_own and after.vocabularies and beyond - after.added_tokens:
        yield Objection(
            say("It adds random rows for another vocabulary, whose ids below {old} mean other words.", **slots)
        )
    elif _is_swapped(runs, failed.limit, now):
        yield Objection(
            say("It grows the table, while another is given ids that fit these {old} rows exactly.", **slots)
        )
    elif _only_evaluation_has(runs, now, failed.limit):
        yield Objection(
            say("It adds rows from {old} on, which only the evaluation uses, so they never learn.", **slots)
        )
    elif runs.change.changes_only_numbers and not is_accounted_for:
        yield Objection(
            say("It grows the table from {old} rows to {new}. Are all those ids meant to be there?", **slots), True
        )


def _is_swapped(runs: Comparison, old_limit: int, now: Call) -> bool:
    """Whether a larger table, which these ids would fit, uses only as many rows as this one had."""
    tops: dict[tuple[str, int], int] = {}
    for call in runs.after.calls:
        if call.family == "embedding" and call.values and not call.counts_up:
            key = call.site.within, call.limit
            tops[key] = max(tops.get(key, 0), int(call.values.flat.max(initial=0)))
    own = tops.pop((now.site.within, now.limit), 0)
    return any(
        old_limit * 0.75 <= top + 1 <= old_limit <= own < limit <= own * 1.25 + 1 for (_, limit), top in tops.items()
    )


def _unused_field_that_fits(runs: Comparison, failed: Call, now: Call) -> str | None:
    """The samples carry the right labels in a field that nothing reads, and the edit makes do with the wrong one."""
    if not (failed.values and now.values and are_paired(failed.values, now.values)):
        return None
    if recoding([(failed.values, now.values)]) is None:
        return None  # it reads another field
    given = (values for run in (runs.before, runs.after) for call in run.calls for values in call.operands.values())
    used = {tuple(values.flat.tolist()) for values in given if values.is_discrete and values.flat.size < 4096}
    for found in runs.before.passes[:4]:
        for name in found.first[0] if len(found.first) >= SAMPLES_FOR_EACH * failed.limit else ():
            cells = [sample.get(name) for sample in found.first]
            column = [cell.flat.item() for cell in cells if cell and cell.is_discrete and cell.flat.size == 1]
            fits = len(column) == len(cells) and set(column) == set(range(failed.limit))
            if fits and tuple(column[: found.batch_size]) not in used:
                return name
    return None
