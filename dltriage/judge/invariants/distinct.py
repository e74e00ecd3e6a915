"""Values that were distinct stay distinct."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Call, Values
from dltriage.judge.relations import are_equal, are_paired, flattening, merges_in, recoding
from dltriage.messages import listing, say

IGNORED = -100  # by every loss, unless it is told otherwise
ALIKE = 0.75  # of two spellings of one word


def objections(runs: Comparison) -> Iterator[Objection]:
    for paired in runs.lookups:
        yield from _recoded(runs, paired)
    for conversion, _, seen in runs.converted():
        yield from itertools.islice(_converted(runs, conversion.code, seen), 1)
        yield from _renumbered(runs, seen)
        yield from itertools.islice(_capped(runs, seen), not conversion.is_users_own)
    yield from _overwritten(runs)
    yield from itertools.islice((_flattened(*found) for pair in runs.inputs() if (found := flattening(*pair))), 1)
    if runs.at_failure and runs.at_failure[0].family in ("probability", "sampling"):
        yield from _probabilities(*runs.at_failure)


def _merged(values: list[Any], result: Any) -> Objection:
    slots = {"values": listing(values, 4), "result": result}
    return Objection(say("It turns {values} into the same {result}, so they can no longer be told apart.", **slots))


def _recoded(runs: Comparison, paired: list[tuple[Call, Call]]) -> Iterator[Objection]:
    old, new = paired[0]
    assert old.bounds and new.bounds
    mapping = recoding((a.values, b.values) for a, b in paired if a.values and b.values)
    failed = runs.before.failed
    is_failing = failed is not None and failed.site == old.site
    # A generation that ends sooner puts the calls of the two runs out of step.
    if mapping is None or (failed and failed.counts_up and len(set(runs.visits(old.site))) > 1):
        yield from itertools.islice(_recoded_unevenly(runs, old), is_failing)
        return
    merges = {result: values for result, values in merges_in(mapping).items() if result != new.bounds.ignored}
    if new.family == "index":  # each call may index another tensor
        each = (merges_in(recoding([(a.values, b.values)]) or {}) for a, b in paired if a.values and b.values)
        merges = next(filter(None, each), {})
    moved = {value: result for value, result in mapping.items() if value != result}
    if not merges and moved == {old.limit: 0} and len(mapping) > 2 and new.limit == old.limit:
        question = say("It turns {value} into 0, and leaves the others as they are. Is it the first?", value=old.limit)
        yield Objection(question, is_doubt=True)
    if not merges or new.limit == 1 or is_merged_on_purpose(runs):  # a table of one row tells nothing apart anyway
        return
    result, values = next(iter(merges.items()))
    offenders = [value for value in mapping if not old.bounds.accepts(value)]
    is_renumbered = (
        sum(value != new_value for value, new_value in mapping.items() if value not in values) > len(mapping) / 4
    )
    if (
        new.family == "embedding"
        and len(merges) == 1
        and is_renumbered
        and set(values) & set(offenders)
        and not runs.after.conversions
    ):
        return  # by another vocabulary, which has one id for all the words that it lacks
    if runs.change.changes_only_numbers and new.family == "embedding" and len(merges) > 1:
        slots = {"values": listing(values, 4), "result": result}
        yield Objection(say("It turns {values} into the same {result}. Are they one thing?", **slots), is_doubt=True)
        return
    if new.site.kind == "loss" or any(sum(map(old.bounds.accepts, values)) > 1 for values in merges.values()):
        yield _merged(values, result)
        return
    # Only what was out of range is merged. That does no harm where it is masked out afterwards.
    is_felt = runs.is_felt(paired, offenders)[1]
    tested = {value for place, value in runs.after.tested_markers if not runs.change.touches(place)}
    may_be_masked = max(offenders) <= IGNORED or set(offenders) <= {value for _, value in runs.after.tested_markers}
    if is_felt or (is_felt is None and not may_be_masked):
        yield _merged(values, result)
    elif is_felt is None and not set(offenders) <= tested:
        slots = {"values": listing(offenders, 4), "result": result}
        question = say("It turns {values} into {result}. Is what those positions give masked out afterwards?", **slots)
        yield Objection(question, is_doubt=True)


def _recoded_unevenly(runs: Comparison, failed: Call) -> Iterator[Objection]:
    """The two runs have other data, or other batches. What the edit itself converts still tells."""
    assert failed.bounds
    for conversion, _, seen in runs.converted():
        paired = [pair for pair in seen if are_paired(*pair) and pair[0].is_discrete and not pair[0].is_text]
        each = [recoding([pair]) for pair in paired[:200]]
        if conversion.is_users_own or not paired or None in each:
            continue
        overall = recoding(paired)
        for mapping in filter(None, [overall, *each]):
            for result, values in merges_in(mapping).items():
                if all(type(value) is int for value in values) and not all(map(failed.bounds.accepts, values)):
                    yield _merged(values, result)
        if failed.family == "label" and overall is None:
            question = say(
                "`{code}` numbers the same label differently from call to call. Is each call a task of its own?",
                code=conversion.code,
            )
            yield Objection(question, is_doubt=True)


def is_merged_on_purpose(runs: Comparison) -> bool:
    """By the user's own code, which the edit only puts to use, or because they were one word all along."""
    merged = [
        values
        for conversion, _, seen in runs.converted()
        if not conversion.is_users_own
        for values in merges_in(recoding(pair for pair in seen if are_paired(*pair)) or {}).values()
    ]
    return all(map(_are_one_word, merged)) if merged else runs.change.only_rewires


def _are_one_word(spellings: list[Any]) -> bool:
    words = [word.casefold().strip() for word in spellings if isinstance(word, str)]
    ratios = (difflib.SequenceMatcher(None, a, b).ratio() for a, b in itertools.pairwise(words))
    return len(words) == len(spellings) and all(ratio >= ALIKE for ratio in ratios)


def _converted(runs: Comparison, code: str, seen: list[tuple[Values, Values]]) -> Iterator[Objection]:
    for given, made in seen:
        if found := flattening(given, made):
            was_out_of_domain = runs.symptom == "nan-gradient" and abs(found[1]) < 1e-5  # and yet the loss was finite
            yield from [_flattened(*found)] * (not was_out_of_domain and not _changes_only_the_gradient(runs))
        elif given.is_text and are_paired(given, made) and not made.is_text:
            lost = merges_in(recoding([(given, made)]) or {})
            yield from (
                _merged(values, result)
                for result, values in lost.items()
                if len(values) > 3 and any(map(_has_digits, values))
            )
        elif count := _merged_rows(given, made):
            yield Objection(say("`{code}` keeps one of the {count} labels that a sample has.", code=code, count=count))
        elif are_paired(given, made) and given.is_float and not made.is_text:
            missing = given.flat != given.flat
            if missing.any() and (made.flat[missing] == made.flat[missing]).all():
                failed = runs.before.failed
                is_stored = not given.is_computed and len(seen) == 1 and not (failed and failed.family == "sampling")
                yield _filled(code, is_doubt=is_stored and missing.mean() < 0.5)


def _changes_only_the_gradient(runs: Comparison) -> bool:
    """As where the values that it flattens were masked out afterwards."""
    firsts = [pairs[0] for site, pairs in runs.pairs.items() if site.kind == "loss" and runs.symptom == "nan-gradient"]
    given = [(old.operands.get("input"), new.operands.get("input")) for old, new in firsts]
    return bool(given) and all(
        old and new and are_paired(old, new) and abs(old.flat - new.flat).max() < 1e-5 for old, new in given
    )


def _capped(runs: Comparison, seen: list[tuple[Values, Values]]) -> Iterator[Objection]:
    """Whole numbers that were too large all become the largest that fits. No other need share a batch with them."""
    failed = runs.before.failed
    if failed is None or failed.counts_up or failed.limit == 1 or is_merged_on_purpose(runs):
        return
    for given, made in seen:
        if are_paired(given, made) and given.flat.dtype.kind == made.flat.dtype.kind == "i":
            if len(seen) == 1 and len({*given.flat.tolist()}) == len({*made.flat.tolist()}) == failed.limit:
                continue  # all of the data at once, and a class of its own for each value
            low, top = made.flat.min(), made.flat.max()
            is_at_the_limit = top == failed.limit - 1 if failed.bounds else len(set(given.flat.tolist())) > 1
            is_shift = len(set((given.flat - made.flat).tolist())) == 1
            if given.flat.max() > top and is_at_the_limit and not is_shift:
                if (given.flat.clip(low, top) == made.flat).all():
                    yield _flattened(given.flat.max(), top)


def _has_digits(text: object) -> bool:
    return any(map(str.isdigit, str(text)))


def _flattened(old: float, new: float) -> Objection:
    digits = next((count for count in range(3, 15) if f"{old:.{count}g}" != f"{new:.{count}g}"), 15)
    slots = {"old": f"{old:.{digits}g}", "new": f"{new:.{digits}g}"}
    return Objection(say("It flattens the values, as {old} into {new}, so what set them apart is lost.", **slots))


def _filled(code: str, is_doubt: bool) -> Objection:
    if is_doubt:
        return Objection(say("`{code}` makes up a value for each missing one. Is it a fair stand-in?", code=code), True)
    return Objection(
        say("`{code}` puts made-up numbers in the place of NaN, and leaves the cause of the NaN.", code=code)
    )


def _merged_rows(given: Values, made: Values) -> int:
    """The most ones in a row of zeros and ones, where the row was reduced to its first."""
    if (
        len(given.shape) != 2
        or made.shape != given.shape[:1]
        or given.is_text
        or not (given.is_whole and made.is_whole)
    ):
        return 0
    rows = given.array
    is_reduced = rows.size and ((rows == 0) | (rows == 1)).all() and (rows.argmax(1) == made.array).all()
    return most if is_reduced and (most := int(rows.sum(1).max())) > 1 else 0


def _renumbered(runs: Comparison, seen: list[tuple[Values, Values]]) -> Iterator[Objection]:
    """Names are given numbers, and the user has a table that numbers the same names otherwise."""
    mapping = recoding(pair for pair in seen if are_paired(*pair) and pair[0].is_text and not pair[1].is_text) or {}
    tables = [(name, table) for name, table in runs.after.numberings if table.keys() == mapping.keys()]
    if tables and all(table != mapping for _, table in tables):
        name, table = tables[0]
        word = next(word for word in table if table[word] != mapping[word])
        slots = {"word": word, "new": mapping[word], "name": name, "old": table[word]}
        yield Objection(say("It numbers `{word}` as {new}, while `{name}` has it as {old}.", **slots))


def _overwritten(runs: Comparison) -> Iterator[Objection]:
    """A few values of the model's input that were in order are replaced, and not merely moved."""
    failed = runs.before.failed
    changes = (not are_equal(*pair) for _, _, seen in runs.converted() for pair in seen)
    if not (failed and failed.bounds and any(changes)) or is_merged_on_purpose(runs):
        return
    for was, now in runs.inputs():
        if are_paired(was, now) and was.flat.dtype.kind == now.flat.dtype.kind == "i":
            at = was.flat != now.flat
            lost, come = sorted(was.flat[at].tolist()), sorted(now.flat[at].tolist())
            if lost != come and at.mean() < 0.1 and all(map(failed.bounds.accepts, lost)):
                yield Objection(say("It overwrites {old} with {new} in your data.", old=lost[0], new=come[0]))
                return


def _probabilities(old: Call, new: Call) -> Iterator[Objection]:
    for name in old.operands.keys() & new.operands.keys():
        if found := flattening(old.operands[name], new.operands[name]):
            yield _flattened(*found)
