"""Labels are padded or masked with a value that the loss does not ignore.

PyTorch's losses skip exactly one value, their `ignore_index`, which is -100 unless it is set; the losses inside
transformers models always use -100. Where the loss is the user's own and has no `ignore_index`, the patch sets it.
Otherwise it changes every place that writes the marker, and every comparison with it.
"""

from dltriage.causes.intent.facts import Doubt, accommodating, intent_of
from dltriage.causes.labels.junk_rows import MOST_SHARE
from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.loss import ignoring_patch, loss_call
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.markers import filling_step, is_fallback, is_named_marker
from dltriage.origin.steps import Step
from dltriage.report import Finding, Patch
from dltriage.wording.phrases import place_in_words


class MarkerNotIgnored(RangeRule):
    name = "label-marker-not-ignored"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        ignored = mismatch.bounds.ignored
        if ignored is None or len(mismatch.tally.offenders) != 1:
            return None
        [value] = mismatch.tally.offenders
        markers = mismatch.markers(value)
        fillers = [filler for _, filler in markers if filler and not is_fallback(filler)]
        named = [literal for literal, _ in markers if is_named_marker(literal)]
        if not named and not fillers and value == -100:
            return self._from_a_library(mismatch, ignored)
        if not named and (not fillers or _is_stray(mismatch, value, fillers)):
            return None
        literals = [literal for literal, filler in markers if filler or literal in named]
        literals.sort(key=lambda step: step.order)
        in_order = sorted(fillers or named, key=lambda step: step.order, reverse=True)
        firsts = {step.scope.function or step.source: step for step in in_order}
        places = listing(map(place_in_words, reversed(firsts.values())), 4)
        rewrite = _rewrite(mismatch, value, ignored, literals)
        ignore = ignoring_patch(mismatch, value)
        # A second marker that is ignored today must stay ignored.
        patches = (
            [rewrite]
            if ignored in mismatch.data.counts and ignored not in range(mismatch.limit.size)
            else [ignore, rewrite]
        )
        if ignored != -100 and _is_padding(mismatch, ignored):
            patches = [rewrite]
        finding = self.finding(
            mismatch,
            say("Label {value} is not a class, and the loss only ignores {ignored}", value=value, ignored=ignored),
            say(
                "Padding or skipped positions are marked with {value} in {places}, so they reach the loss as if they "
                "were labels.",
                value=value,
                places=places,
            ),
            say("Use the same value for the marker and for the loss's `ignore_index`."),
            origins=[*literals, *fillers],
            patches=patches,
            side="value",
            grounds=FITS | STEP | MEASURED | TELLTALE.when(len(mismatch.values) > 2 or value < 0),
        )
        return accommodating(finding, intent_of(True, None if named else _stands_for_a_class(mismatch, value)))

    def _from_a_library(self, mismatch: RangeMismatch, ignored: int) -> Finding:
        makers = [step for step in mismatch.trail if "Collator" in step.callee_name]
        is_free = mismatch.has_seen_all and ignored not in mismatch.data.counts
        return self.finding(
            mismatch,
            say("Label {value} is not a class, and the loss only ignores {ignored}", value=-100, ignored=ignored),
            say(
                "Collators pad the labels with -100, and not with the pad token. Setting `ignore_index` replaces that."
            ),
            say("Use the same value for the marker and for the loss's `ignore_index`."),
            origins=[loss_call(mismatch), *makers[:1], mismatch.trail.first],
            patches=[ignoring_patch(mismatch, -100)] * is_free,
            side="value",
            grounds=TELLTALE | STEP | MEASURED.when(makers),
        )


def _stands_for_a_class(mismatch: RangeMismatch, value: int) -> Doubt | None:
    data, size = mismatch.data, mismatch.limit.size
    if not mismatch.has_seen_all or data.size > data.rows or len(data.accepted) != size - 1:
        return None
    [absent] = set(range(size)) - set(data.accepted)
    return Doubt(say("No label is {absent}, so {value} may stand for that class.", absent=absent, value=value))


def _is_stray(mismatch: RangeMismatch, value: int, fillers: list[Step]) -> bool:
    """A few whole samples with an unusual number, or one that is picked by its position, are no padding."""
    data = mismatch.data
    is_rare = data.size == data.rows and data.bad <= max(3, data.rows * MOST_SHARE)
    is_picked = all(
        syntax.number(getattr(filler.target, "slice", filler.node)) not in (None, value) for filler in fillers
    )
    return is_rare and (is_picked or value not in (255, *range(-100, 0)))


def _is_padding(mismatch: RangeMismatch, value: int) -> bool:
    return any(filler or is_named_marker(literal) for literal, filler in mismatch.markers(value))


def _rewrite(mismatch: RangeMismatch, value: int, ignored: int, literals: list[Step]) -> Patch | None:
    if ignored in range(mismatch.limit.size) and not _is_padding(mismatch, ignored) and ignored in mismatch.data.counts:
        return None  # the ignored value is a class in use
    places = []
    for literal in literals:
        filler = filling_step(literal)
        # A constant that is a valid token id, or has other uses, is left alone: only this use of it changes.
        shared = (
            filler is not None
            and filler is not literal
            and (value >= 0 or relatives.keywords_with(mismatch.tracer, mismatch.trail, "padding_idx", value))
        )
        places.append(filler if shared and filler else literal)
    tests = [
        step for step in relatives.comparisons_with(mismatch.tracer, mismatch.trail, value) if step.number == value
    ]
    return changes.make_patch(
        say("Mark ignored positions with {ignored}", ignored=ignored),
        [builders.rewritten(step, str(ignored)) for step in (*places, *tests)],
        say('{value} only means "ignore"', value=value),
    )
