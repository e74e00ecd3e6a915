"""Labels are padded or masked with a value that the loss does not ignore.

PyTorch's losses skip exactly one value, their `ignore_index`, which is -100 unless it is set; the losses inside
transformers models always use -100. Where the loss is the user's own and has no `ignore_index`, the patch sets it.
Otherwise it changes every place that writes the marker, and every comparison with it.
"""

from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.patch import changes
from dltriage.report import Finding, Patch
from dltriage.rules.inquiry import edits
from dltriage.rules.inquiry.loss import ignoring_patch, loss_call
from dltriage.rules.inquiry.markers import filling_step, is_fallback, is_named_marker
from dltriage.rules.inquiry.phrases import place_in_words
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation
from dltriage.rules.labels.junk_rows import MOST_SHARE


class MarkerNotIgnored(RangeRule):
    name = "label-marker-not-ignored"
    families = ("label",)
    rank = 80

    def explain(self, violation: Violation) -> Finding | None:
        ignored = violation.bounds.ignored
        if ignored is None or len(violation.tally.offenders) != 1:
            return None
        [value] = violation.tally.offenders
        markers = violation.markers(value)
        fillers = [filler for _, filler in markers if filler and not is_fallback(filler)]
        named = [literal for literal, _ in markers if is_named_marker(literal)]
        if not named and not fillers and value == -100:
            return self._from_a_library(violation, ignored)
        if not named and (not fillers or _is_stray(violation, value, fillers)):
            return None
        literals = [literal for literal, filler in markers if filler or literal in named]
        literals.sort(key=lambda step: step.order)
        in_order = sorted(fillers or named, key=lambda step: step.order, reverse=True)
        firsts = {step.scope.function or step.source: step for step in in_order}
        places = listing(map(place_in_words, reversed(firsts.values())), 4)
        rewrite = _rewrite(violation, value, ignored, literals)
        ignore = ignoring_patch(violation, value)
        # A second marker that is ignored today must stay ignored.
        patches = (
            [rewrite]
            if ignored in violation.data.counts and ignored not in range(violation.limit.size)
            else [ignore, rewrite]
        )
        if ignored != -100 and _is_padding(violation, ignored):
            patches = [rewrite]
        return self.finding(
            violation,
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
        )

    def _from_a_library(self, violation: Violation, ignored: int) -> Finding:
        makers = [step for step in violation.trail if "Collator" in step.callee_name]
        is_free = violation.has_seen_all and ignored not in violation.data.counts
        return self.finding(
            violation,
            say("Label {value} is not a class, and the loss only ignores {ignored}", value=-100, ignored=ignored),
            say(
                "Collators pad the labels with -100, and not with the pad token. Setting `ignore_index` replaces that."
            ),
            say("Use the same value for the marker and for the loss's `ignore_index`."),
            origins=[loss_call(violation), *makers[:1], violation.trail.first],
            patches=[ignoring_patch(violation, -100)] * is_free,
            certain=bool(makers),
        )


def _is_stray(violation: Violation, value: int, fillers: list[Step]) -> bool:
    """A few whole samples with an unusual number, or one that is picked by its position, are no padding."""
    data = violation.data
    is_rare = data.size == data.rows and data.bad <= max(3, data.rows * MOST_SHARE)
    is_picked = all(
        syntax.number(getattr(filler.target, "slice", filler.node)) not in (None, value) for filler in fillers
    )
    return is_rare and (is_picked or value not in (255, *range(-100, 0)))


def _is_padding(violation: Violation, value: int) -> bool:
    return any(filler or is_named_marker(literal) for literal, filler in violation.markers(value))


def _rewrite(violation: Violation, value: int, ignored: int, literals: list[Step]) -> Patch | None:
    if (
        ignored in range(violation.limit.size)
        and not _is_padding(violation, ignored)
        and ignored in violation.data.counts
    ):
        return None  # the ignored value is a class in use
    places = []
    for literal in literals:
        filler = filling_step(literal)
        # A constant that is a valid token id, or has other uses, is left alone: only this use of it changes.
        shared = (
            filler is not None
            and filler is not literal
            and (value >= 0 or relatives.keywords_with(violation.tracer, violation.trail, "padding_idx", value))
        )
        places.append(filler if shared and filler else literal)
    tests = [
        step for step in relatives.comparisons_with(violation.tracer, violation.trail, value) if step.number == value
    ]
    return changes.make_patch(
        say("Mark ignored positions with {ignored}", ignored=ignored),
        [edits.rewritten(step, str(ignored)) for step in (*places, *tests)],
        say('{value} only means "ignore"', value=value),
    )
