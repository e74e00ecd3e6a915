"""NaN or infinity reaches a loss or a sampler.

A rerun watches every operation and names the first that turned finite numbers into NaN or infinity. Four causes get a
patch: a temperature of 0, a softmax over a row that is masked out entirely, a logarithm or a division at 0, and an
overflow in half precision. NaN that is already in the data needs a person. `nan_to_num` is never offered, because it
hides the cause.
"""

import ast

from dltriage.capture.failure import FirstNaN
from dltriage.causes.cause import Cause
from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.recoding import module_alias
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import listing, say, sentences
from dltriage.mismatch.first_nan import data_with_gaps, find_first_nans, operands_of
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.rows import rows_in
from dltriage.origin.alterations import alters_values
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.probes.tally import shape_of
from dltriage.report import Evidence, Finding
from dltriage.wording.phrases import place_in_words
from dltriage.wording.rows import rows_of_data

MOST_CELLS = 20_000_000


class NotFinite(RangeRule):
    name = "not-finite"
    families = ("probability", "sampling")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        if not mismatch.tally.nans and not mismatch.tally.infinities:
            return None
        cause, rows, steps = cause_of_nan(mismatch, f"`{mismatch.checker}`")
        return self.finding(
            mismatch,
            cause.headline,
            cause.explanation,
            cause.advice,
            origins=[*cause.origins, *steps],
            patches=[cause.patch],
            evidence=rows,
            with_data=False,
            side="upstream",
            grounds=CONTRACT | (TELLTALE | STEP).when(steps or cause.origins) | MEASURED.when(cause.origins),
        )


def cause_of_nan(mismatch: RangeMismatch, checker: str) -> tuple[Cause, list[Evidence], list[Step]]:
    """With the steps that made it, the earliest first. `checker` is what it has reached, in words."""
    first_nans = find_first_nans(mismatch)
    cause = _in_data(mismatch, checker) if not first_nans else None
    for first_nan, step in first_nans[::-1]:
        cause = (
            cause
            or _masked(mismatch, first_nans)
            or _division(mismatch, first_nan, step)
            or _logarithm(first_nan, step)
            or _overflow(first_nan, step)
        )
    if cause is None:
        mismatch.case.lack("first NaN")
        cause = _unknown(mismatch, first_nans)
    rows = [
        Evidence(say("First made by"), say("`{code}` in {place}.", code=step.brief, place=place_in_words(step)))
        for _, step in first_nans[-1:]
    ]
    return cause, rows, [step for _, step in first_nans[::-1]]


def _in_data(mismatch: RangeMismatch, checker: str) -> Cause | None:
    found = data_with_gaps(mismatch)
    if found is None or found.step is None:
        return None
    tally = found.tally
    tables = (step.value for step in (found.step, *found.step.upstream()) if is_a(step.value, "pandas.DataFrame"))
    gaps = next(filter(None, ([*table.columns[table.isna().any()]] for table in tables if table.size < MOST_CELLS)), [])
    return Cause(
        say(
            "NaN is already in the data, in {count} of {rows} rows of `{name}`",
            count=tally.bad_row_count,
            rows=tally.rows,
            name=found.step.brief,
        ),
        sentences(
            say(
                "The missing or infinite values in {rows} spread through the model to {checker}.",
                rows=rows_of_data(rows_in(mismatch.case, found.step, tally.bad_rows, tally.rows)),
                checker=checker,
            ),
            say("They are in {columns}.", columns=listing((f"`{name}`" for name in gaps), 4)) if gaps else None,
        ),
        [
            *filter(alters_values, found.step.upstream()),
            *(step for step in found.step.upstream() if step.is_end and step.callee_name),
            *(step for step in found.step.route() if step.write),
        ],
        advice=say("Only you can decide: fill in or leave out the missing values, or mend the step that makes them."),
    )


def _masked(mismatch: RangeMismatch, first_nans: list[tuple[FirstNaN, Step]]) -> Cause | None:
    first_nan, step = first_nans[0]
    if not first_nan.masked_rows:
        return None
    mask = first_nans[-1][1]
    fills = [
        node
        for node in ast.walk(mask.node)
        if isinstance(node, ast.expr)
        and mask.source.segment(node).lstrip("-") != ""
        and "inf" in mask.source.segment(node)
        and type(mask.scope.evaluate(node)) is float
    ]
    # A finite fill is right for attention. For sampling it would pick a forbidden choice in silence.
    sampled = mismatch.family == "sampling" and any(other.node is step.node for other in mismatch.trail.steps[:12])
    torch, patch = module_alias(mismatch, "torch"), None
    if fills and torch and not sampled:
        change = changes.replace(mask.source, fills[0], f"{torch}.finfo({torch}.{first_nan.dtype}).min")
        patch = changes.make_patch(
            say("Mask with the lowest finite number instead of -inf"),
            [change],
            say("a row with nothing to attend to may attend evenly"),
        )
    if sampled and (bound := _one_round_too_many(mismatch)):
        return Cause(
            say("The loop runs once more than there are choices left, so the softmax gives NaN"),
            say(
                "Each round masks one more choice with -inf. One was masked from the start, so in the last of the "
                "{count} rounds every score is masked.",
                count=bound.value,
            ),
            [bound, mask, step],
            changes.make_patch(
                say("Stop one round earlier"),
                [changes.add_to(bound.source, bound.node, -1)],
                say("the choice that is masked from the start is not to be picked again"),
            ),
            advice=say("Stop when nothing is left to choose."),
        )
    return Cause(
        say("A softmax over a fully masked row gives NaN"),
        say(
            "In {count} of the rows every score is masked with -inf, so the softmax in {place} divides 0 by 0. An "
            "empty or all-padding sample does this.",
            count=first_nan.masked_rows,
            place=place_in_words(step),
        ),
        [mask, step],
        patch,
        advice=say("Make sure that every row keeps at least one position unmasked."),
    )


def _one_round_too_many(mismatch: RangeMismatch) -> Step | None:
    """The `n` of a `for _ in range(n)` that draws from n choices, and is in its last round with all of them masked."""
    site, tally, shape = mismatch.case.site, mismatch.tally, shape_of(mismatch.check.value)
    loop = site.source.enclosing(site.node, ast.For) if site else None
    if site is None or loop is None or not shape or tally.nans < tally.size:
        return None
    bounds, counter = (
        Step(loop.iter, site.scope).arguments,
        Step(site.source.stand_in(syntax.last_name(loop.target), site.node), site.scope),
    )
    is_last = syntax.callee_name(loop.iter) == "range" and len(bounds) == 1 and counter.equals(shape[-1] - 1)
    return bounds[0] if is_last and bounds[0].equals(shape[-1]) else None


def _division(mismatch: RangeMismatch, first_nan: FirstNaN, step: Step) -> Cause | None:
    divisor, written = first_nan.operands[1] if len(first_nan.operands) > 1 else None, operands_of(step)[1:2]
    if "div" not in first_nan.operation or divisor is None or not divisor.bad or not written:
        return None
    trail = mismatch.tracer.trace_near(step, written[0])
    text = step.source.segment(written[0])
    zeros = trail.literals(0)
    if (divisor.size == 1 and type(step.scope.evaluate(written[0])) in (int, float)) or (zeros and divisor.size == 1):
        headline = say("`{name}` is 0, so dividing by it gives inf and then NaN", name=text)
        if mismatch.family != "sampling":
            why = say("`{code}` divides by zero.", code=step.brief)
            return Cause(
                headline, why, [step, *zeros[:1]], advice=say("Keep the divisor above 0, or remove what makes it 0.")
            )
        change = changes.replace(step.source, written[0], f"max({text}, 1e-5)")
        return Cause(
            headline,
            say(
                "`{code}` divides by zero. A temperature of 0 is meant as greedy decoding, which a division cannot "
                "express.",
                code=step.brief,
            ),
            [step, *zeros[:1]],
            changes.make_patch(
                say("Treat 0 as the lowest temperature, which picks the best choice"), [change], say("0 means greedy")
            ),
            advice=say("Take the `argmax` when the temperature is 0, or keep it above 0."),
        )
    operand = changes.operand(step.source, written[0])
    change = changes.replace(
        step.source, written[0], f"{operand}.clamp(min=1e-8)" if first_nan.dtype != "array" else f"({operand} + 1e-8)"
    )
    return Cause(
        say("A division by zero gives NaN or inf"),
        say(
            "`{name}` is 0 in {count} of {size} positions, as it is for an empty sample or a constant feature.",
            name=text,
            count=divisor.bad,
            size=divisor.size,
        ),
        [step, *trail.steps[1:2]],
        changes.make_patch(say("Keep the divisor above 0"), [change], say("0 divided by 0 should be 0 here"))
        if first_nan.made_nan and divisor.low >= 0
        else None,
        advice=say("Keep the divisor above 0, or remove what makes it 0."),
    )


def _logarithm(first_nan: FirstNaN, step: Step) -> Cause | None:
    operand, written = first_nan.operands[0] if first_nan.operands else None, operands_of(step)[:1]
    if (
        first_nan.operation.rstrip("_") not in ("log", "log2", "log10", "log1p", "sqrt")
        or operand is None
        or not written
    ):
        return None
    text = changes.operand(step.source, written[0])
    change, title = (
        changes.replace(step.source, written[0], f"{text}.clamp(min=1e-8)"),
        say("Keep the argument above 0"),
    )
    assumption = say("a very small value may stand in for 0")
    # The other term of a cross entropy fails in the same way, on other data.
    beside = (Step(node, step.scope) for node in ast.walk(step.source.statement_of(step.node)) if node is not step.node)
    twins = [
        node
        for other in beside
        if syntax.callee_name(other.node) == first_nan.operation
        for node in operands_of(other)[:1]
    ]
    mend = [
        change,
        *(
            changes.replace(step.source, node, f"{changes.operand(step.source, node)}.clamp(min=1e-8)")
            for node in twins
            if "clamp" not in step.source.segment(node)
        ),
    ]
    if (
        (first_nan.dtype == "array" or operand.high > 1)
        and first_nan.operation == "log"
        and isinstance(step.node, ast.Call)
    ):
        mend, title = [changes.rename_callee(step.source, step.node, "log1p")], say("Use `log1p`, which takes 0 to 0")
        assumption = say("these are amounts or counts, for which adding 1 does no harm")
    return Cause(
        say(
            "`{operation}` of {value} gives NaN or -inf",
            operation=first_nan.operation,
            value=say("zero") if operand.low == 0 else say("a negative number"),
        ),
        say(
            "`{code}` is given values down to {low}, and the result spreads as NaN.",
            code=step.brief,
            low=f"{operand.low:.4g}",
        ),
        [step],
        changes.make_patch(title, mend, assumption) if operand.low == 0 else None,
        advice=say("Keep the argument above 0, or use `log1p` or `log_softmax` where that is what is meant."),
    )


def _overflow(first_nan: FirstNaN, step: Step) -> Cause | None:
    if (
        first_nan.made_nan
        or first_nan.after
        or first_nan.operation.rstrip("_") in ("masked_fill", "full", "where", "__setitem__")
    ):
        return None
    if first_nan.dtype != "float16":
        explanation = say(
            "`{code}` gives a number too large for {dtype}, and the inf turns into NaN further on.",
            code=step.brief,
            dtype=first_nan.dtype,
        )
        return Cause(
            say("An overflow gives inf and then NaN"),
            explanation,
            [step],
            advice=say("Scale the inputs down, or use a stable form such as `softmax`."),
        )
    written = [node for node in operands_of(step) if syntax.number(node) is None]
    casts = [changes.replace(step.source, node, f"{changes.operand(step.source, node)}.float()") for node in written]
    return Cause(
        say("Half precision overflows to inf, which then becomes NaN"),
        say("`{code}` goes beyond 65504, the largest float16.", code=step.brief),
        [step],
        changes.make_patch(say("Do this step in float32"), casts, say("what follows accepts float32")),
        advice=say("Do this step in float32 or bfloat16, or scale its inputs down."),
    )


def _unknown(mismatch: RangeMismatch, first_nans: list[tuple[FirstNaN, Step]]) -> Cause:
    if first_nans:
        explanation = say(
            "`{operation}` is the first operation whose result is not finite.", operation=first_nans[-1][0].operation
        )
    elif mismatch.observer:
        explanation = say(
            "No forward operation made it, so it came from the weights or their gradients. Training may have diverged."
        )
    else:
        explanation = say("The operation that made it has already returned; a rerun can watch for it.")
    return Cause(
        say("NaN or inf in `{name}` reaches `{checker}`", name=mismatch.name, checker=mismatch.checker),
        explanation,
        advice=say("Mend the first such operation; replacing NaN afterwards only hides it."),
    )
