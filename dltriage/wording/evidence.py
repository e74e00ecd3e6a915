"""The evidence rows that every finding about an out-of-range operand shows."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.libraries import huggingface
from dltriage.messages import listing, say, sentences, shorten
from dltriage.mismatch.batches import batch_with_nan
from dltriage.mismatch.lookups import misses_on
from dltriage.mismatch.range import RangeMismatch
from dltriage.probes.tally import Tally
from dltriage.report import Evidence, Histogram
from dltriage.wording.phrases import span_in_words
from dltriage.wording.rows import misses_in_words, rows_of_data, source_in_words

MOST_BINS = 12
MOST_ROWS_SHOWN = 5


def standard_evidence(mismatch: RangeMismatch, with_data: bool = True) -> list[Evidence]:
    rows = [Evidence(say("Found"), _found(mismatch)), Evidence(say("Accepted"), _accepted(mismatch))]
    rows += _tokens(mismatch)
    if mismatch.computed and not mismatch.limit.is_of_positions:
        rows.append(Evidence(say("Computed"), computed_in_words(mismatch)))
    if step := _step(mismatch):
        rows.append(Evidence(say("When"), step))
    survey = mismatch.survey if with_data else None
    found = mismatch.rows if mismatch.rows and len(mismatch.rows.numbers) <= MOST_ROWS_SHOWN else None
    if survey and survey.tally is not mismatch.tally and survey.tally.rows > 1:
        elsewhere = sorted(survey.also_seen - set(survey.tally.values))
        others = say("Other splits also hold {values}.", values=listing(elsewhere)) if elsewhere else None
        is_plain = found and found.numbers == survey.tally.bad_rows and not (found.is_position or found.column)
        text = sentences(_all_data(mismatch, listing(survey.tally.bad_rows) if is_plain else ""), others)
        rows.append(Evidence(say("All data"), text, histogram_of(survey.tally)))
        found = None if is_plain else found
    if found and (found.column or found.is_traced or found.is_position):
        rows.append(Evidence(say("Where"), source_in_words(found)))
    return rows


def computed_in_words(mismatch: RangeMismatch) -> str:
    assert mismatch.computed
    step, given = mismatch.computed
    holder = step.source.enclosing(step.node, ast.ClassDef)
    return say(
        "`{library}` computes `{code}` from your `{given}`, which does not hold {values} itself.",
        library=holder.name if holder else step.source.name,
        code=step.brief,
        given=getattr(given.node, "arg", ""),
        values=offenders_in_words(mismatch.tally),
    )


def missed_keys(mismatch: RangeMismatch) -> list[Evidence]:
    misses = misses_on(mismatch.trail) if mismatch.marks_unknowns else None
    return [Evidence(say("Unknown"), misses_in_words(misses))] if misses else []


def offenders_in_words(tally: Tally) -> str:
    if tally.nans or tally.infinities:
        return "NaN" if tally.nans else "inf"
    if tally.fractional:
        span = span_in_words(tally.low, tally.high)
        return span if tally.low == tally.high else say("values from {span}", span=span)
    offenders = tally.offenders
    if len(offenders) > 5:
        return say(
            "{count} different values from {span}",
            count=len(offenders),
            span=span_in_words(offenders[0], offenders[-1]),
        )
    return listing(offenders)


def _found(mismatch: RangeMismatch) -> str:
    tally = mismatch.tally
    slots = {"name": mismatch.name, "values": offenders_in_words(tally), "bad": tally.bad, "size": tally.size}
    if tally.fractional and not (tally.nans or tally.infinities):
        return say("`{name}` holds {values}; {bad} of its {size} positions are out of range.", **slots)
    return say("`{name}` holds {values} in {bad} of {size} positions.", **slots)


def _accepted(mismatch: RangeMismatch) -> str:
    bounds, checker = mismatch.bounds, mismatch.checker
    if math.isinf(bounds.high):
        return say("`{checker}` accepts finite values from 0 up.", checker=checker)
    span = span_in_words(bounds.low, bounds.high)
    if mismatch.family == "probability":
        return say("`{checker}` accepts {span}.", checker=checker, span=span)
    limit = mismatch.limit
    if mismatch.family == "embedding":
        if limit.size == 1:
            return say("The embedding `{table}` has 1 row, so it accepts only 0.", table=limit.name)
        return say(
            "The embedding `{table}` has {size} rows, so it accepts {span}.",
            table=limit.name,
            size=limit.size,
            span=span,
        )
    if mismatch.family == "index":
        slots = {"tensor": limit.name, "size": limit.size, "axis": mismatch.check.axis or 0, "span": span}
        if checker in ("getitem", "setitem"):
            return say("`{tensor}` has {size} entries along axis {axis}, so an index may be {span}.", **slots)
        return say(
            "`{tensor}` has {size} entries along axis {axis}, so `{checker}` accepts {span}.", checker=checker, **slots
        )
    if bounds.ignored is None:
        return say("`{checker}` has {size} classes, so it accepts {span}.", checker=checker, size=limit.size, span=span)
    return say(
        "`{checker}` sees {size} classes, so it accepts {span}, or its ignore_index, {ignored}.",
        checker=checker,
        size=limit.size,
        span=span,
        ignored=bounds.ignored,
    )


def _tokens(mismatch: RangeMismatch) -> Iterator[Evidence]:
    offenders = mismatch.tally.offenders[:5]
    if mismatch.family == "embedding" and mismatch.limit.setting not in ("vocab_size", "num_embeddings"):
        return
    texts: dict[int, object] = {}
    if mismatch.vocabulary:
        texts = {value: key for key, value in mismatch.vocabulary[1].items() if value in offenders and type(key) is str}
    elif mismatch.family == "embedding" and mismatch.tokenizer is not None and not mismatch.trail.calls("arange"):
        texts = dict(huggingface.token_texts(mismatch.tokenizer, offenders))
    if texts:
        pairs = (say('{value} is "{text}"', value=value, text=shorten(str(text), 24)) for value, text in texts.items())
        yield Evidence(say("As text"), say("{pairs}.", pairs=listing(pairs)))


def _step(mismatch: RangeMismatch) -> str:
    found = mismatch.batch
    if found is None and mismatch.observer and mismatch.tally.nans:
        found = batch_with_nan(mismatch.tracer, mismatch.observer, mismatch.tally)
    if found:
        batch = found.batch
        if not batch.number:
            return say("In the batch that the failed step left in your kernel's memory.")
        if not found.rows:
            return say("In batch {step} of pass {epoch} over the data.", step=batch.number, epoch=batch.epoch)
        slots = {"step": batch.number, "epoch": batch.epoch}
        rows = rows_of_data(mismatch.rows_of_dataset(found.rows, found))
        return say("In batch {step} of pass {epoch} over the data, from {rows}.", rows=rows, **slots)
    counters, count = listing(_loop_counters(mismatch), 3), mismatch.observer.passes if mismatch.observer else 0
    if counters and count > 1:
        return say("On call {count} of this operation, with {counters}.", count=count, counters=counters)
    if count > 1:
        return say("On call {count} of this operation.", count=count)
    return say("With {counters}.", counters=counters) if counters else ""


def _loop_counters(mismatch: RangeMismatch) -> list[str]:
    found = {}
    for frame in mismatch.case.failure.user_frames:
        loops = frame.source.ancestors(frame.node) if frame.source and frame.node else ()
        for loop in [node for node in loops if isinstance(node, ast.For)][::-1]:
            for name in sorted(syntax.names_in(loop.target) - {"_"}):
                if type(value := frame.locals.get(name)) in (int, float, str):
                    found[name] = f"`{name} = {shorten(repr(value), 24)}`"
    return list(found.values())


def _all_data(mismatch: RangeMismatch, which: str) -> str:
    survey = mismatch.survey
    assert survey is not None
    tally = survey.tally
    values = tally.values
    slots = {
        "span": span_in_words(*((values[0], values[-1]) if values else (tally.low, tally.high))),
        "bad": tally.bad_row_count,
        "rows": tally.rows,
        "which": which,
    }
    if not tally.complete:
        return say(
            "In the first {rows} rows, which is all that time allowed, the values run from {span}; {bad} of them are "
            "affected.",
            **slots,
        )
    if survey.step is not None:
        slots["name"] = survey.step.brief
        if which:
            return say("`{name}` runs from {span}; {bad} of {rows} rows are affected: {which}.", **slots)
        return say("`{name}` runs from {span}; {bad} of {rows} rows are affected.", **slots)
    if survey.total_rows != tally.rows:
        return say("Over the whole dataset the values run from {span}; {bad} of {rows} are affected.", **slots)
    if which:
        return say(
            "Over the whole dataset the values run from {span}; {bad} of {rows} rows are affected: {which}.", **slots
        )
    return say("Over the whole dataset the values run from {span}; {bad} of {rows} rows are affected.", **slots)


def histogram_of(tally: Tally) -> Histogram | None:
    """No bin straddles the limit."""
    bounds, values = tally.bounds, tally.values
    if not values or math.isinf(bounds.high):
        return None
    groups = [
        [value for value in values if test(value)]
        for test in (lambda v: v < bounds.low, bounds.accepts, lambda v: v > bounds.high)
    ]
    bins = []
    for group, most in zip(groups, (2, MOST_BINS - 5, 3) if len(values) > MOST_BINS else (MOST_BINS,) * 3, strict=True):
        width = 1 if len(group) <= most else math.ceil((group[-1] - group[0] + 1) / most)
        parts: dict[int, list[int]] = {}
        for value in group:
            parts.setdefault((value - group[0]) // width, []).append(value)
        bins += [
            [part[0], part[-1], sum(tally.counts[value] for value in part), int(bounds.accepts(part[0]))]
            for part in parts.values()
        ]
    return Histogram(bins, int(bounds.high) + 1)
