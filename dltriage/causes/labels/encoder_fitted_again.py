"""A held-out split is numbered by an encoder that was fitted on it again.

Each fit numbers the values that it sees, so one new value shifts the numbers of the others. There is no patch: a larger
table or head would remove the error and leave the numbers wrong, and only a person can say what becomes of new values.
"""

from __future__ import annotations

from dltriage.causes.range_rule import RangeRule
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.report import Finding
from dltriage.wording.phrases import place_in_words


class EncoderFittedAgain(RangeRule):
    name = "encoder-fitted-again"
    families = ("embedding", "label")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        for step in filter(_numbers_what_it_sees, mismatch.trail) if mismatch.offenders[0] > 0 else ():
            if not any(map(relatives.training_names, syntax.names_in(step.node))):
                continue
            others = (found for found in relatives.expressions(mismatch.tracer) if found.text != step.text)
            first = next((found for found in others if relatives.same_but_split(found.node, step.node)), None)
            if first is not None:
                return self.finding(
                    mismatch,
                    say("`{code}` numbers this split afresh", code=step.brief),
                    say(
                        "It has values that {place} did not see, so the same number means another thing.",
                        place=place_in_words(first),
                    ),
                    say("Fit the encoding once, and apply it to every split. Decide what becomes of unknown values."),
                    origins=[step, first],
                    side="upstream",
                    grounds=TELLTALE | STEP,
                )
        return None


def _numbers_what_it_sees(step: Step) -> bool:
    is_codes = step.text.endswith(".cat.codes") and "category" in step.text
    return is_codes or step.callee_name in ("factorize", "fit_transform")
