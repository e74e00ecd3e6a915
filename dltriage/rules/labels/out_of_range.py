"""A label is not one of the classes, for a reason that no other rule recognises.

The card gives the values, the limit and where each comes from. It offers no patch, as the data or the model could be
the one that is wrong.
"""

from dltriage.messages import say
from dltriage.report import Finding
from dltriage.rules.inquiry import words
from dltriage.rules.inquiry.evidence import offenders_in_words
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation


class LabelOutOfRange(RangeRule):
    name = "label-out-of-range"
    families = ("label",)
    rank = 10

    def explain(self, violation: Violation) -> Finding:
        value = violation.tally.offenders[0]
        markers = violation.markers(value)
        explanation = say("Either the labels or the number of classes is wrong; the values alone do not say which.")
        advice = say(
            "Labels must run from 0 to one less than the number of outputs. Encode them so, or resize the head."
        )
        if fallback := next((filler for _, filler in markers if filler and words.is_fallback(filler)), None):
            explanation = say(
                "{place} gives {value} to every label that is missing or not in the mapping.",
                place=words.place_in_words(fallback),
                value=value,
            )
            advice = say(
                "Only you can decide: add the unknown labels to the mapping, or leave those rows out on purpose."
            )
        elif value == -(2**63):
            explanation = say(
                "This number is what NaN becomes as an integer, so some labels are missing or were not in the mapping."
            )
            advice = say(
                "Only you can decide: add the unknown labels to the mapping, or leave those rows out on purpose."
            )
        return self.finding(
            violation,
            say(
                "`{name}` holds {values}, but there are only {count} classes",
                name=violation.name,
                values=offenders_in_words(violation.tally),
                count=violation.limit.size,
            ),
            explanation,
            advice,
            origins=[*(literal for literal, _ in markers), *violation.data_origins[:2], *violation.limit.origins],
        )
