"""A probability is out of range, for a reason that no other rule recognises.

Sums and differences of probabilities can leave 0 to 1. The card gives the values and where they were computed, and
offers no patch: clamping them would hide the mistake.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.judge.hypothesis import RESTATES
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.alterations import alters_values
from dltriage.report import Finding
from dltriage.wording.evidence import offenders_in_words


class ProbabilityOutOfRange(RangeRule):
    name = "probability-out-of-range"
    families = ("probability", "sampling")

    def explain(self, mismatch: RangeMismatch) -> Finding:
        arithmetic = next(filter(alters_values, mismatch.trail), None)
        explanation = say("Nothing on its way from the model keeps it in range.")
        if arithmetic:
            explanation = say(
                "`{code}` is the last arithmetic on it, and may take it out of range.", code=arithmetic.brief
            )
        return self.finding(
            mismatch,
            say(
                "`{name}` holds {values}, out of range for a probability",
                name=mismatch.name,
                values=offenders_in_words(mismatch.tally),
            ),
            explanation,
            say("Apply the sigmoid or softmax last, after all other arithmetic."),
            origins=[arithmetic, *mismatch.data_origins],
            with_data=False,
            grounds=RESTATES,
        )
