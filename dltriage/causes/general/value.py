"""The value is wrong, and the size, operand or model that refused it is right.

No particular mistake is known. This stands beside a finding that would change the model, for as long as no fact rules
it out: a layer that is made to fit wrong data trains without an error, and learns the wrong thing.
"""

from dltriage.causes.general.account import makers_in
from dltriage.causes.general.sides import GeneralRule, Sides
from dltriage.judge.hypothesis import NO_GROUNDS, Hypothesis, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of


class ValueAtFault(GeneralRule):
    name = "value-at-fault"

    def propose(self, case: Case, sides: Sides) -> Hypothesis:
        headline = say("`{name}` is not what was meant", name=sides.name)
        if sides.limit:
            headline = say("The size is right, and `{name}` is not what was meant", name=sides.name)
        return hypothesis(
            self.name,
            headline,
            say(
                "{summary}. Making room for it would then hide a mistake in the data or in the lines that prepare it.",
                summary=sides.summary,
            ),
            evidence=sides.evidence(),
            origins=origins_of([maker.step for maker in makers_in(case, sides)[:3]] or [case.site]),
            side="value",
            grounds=NO_GROUNDS,
            question=sides.question,
        )
