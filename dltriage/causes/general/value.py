"""The value is wrong, and the size that refused it is right.

No particular mistake is known. This stands beside a finding that would change the model, for as long as no fact rules
it out: a layer that is made to fit wrong data trains without an error, and learns the wrong thing.
"""

from dltriage.causes.general.sides import GeneralRule, Sides, makers_among
from dltriage.judge.hypothesis import NO_GROUNDS, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of
from dltriage.report import Finding


class ValueAtFault(GeneralRule):
    name = "value-at-fault"

    def propose(self, case: Case, sides: Sides) -> Finding:
        makers = makers_among(sides.steps)
        return hypothesis(
            self.name,
            say("The size is right, and `{name}` is not what was meant", name=sides.name),
            say(
                "{summary}. Making room for it would then hide a mistake in the data or in the lines that prepare it.",
                summary=sides.summary,
            ),
            origins=origins_of([*makers[:1], *makers[-1:]] or [case.site]),
            side="value",
            grounds=NO_GROUNDS,
            question=sides.question,
        )
