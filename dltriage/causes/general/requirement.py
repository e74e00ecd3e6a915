"""The size, or the other operand, is wrong, and the value that it refused is right.

No particular mistake is known. This stands beside a finding that would change the data, for as long as no fact rules it
out. A negative index rules it out, and so do weights that were trained or loaded.
"""

from dltriage.causes.general.sides import GeneralRule, Sides
from dltriage.judge.hypothesis import CONTRADICTED, Hypothesis, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of


class RequirementAtFault(GeneralRule):
    name = "size-at-fault"

    def propose(self, case: Case, sides: Sides) -> Hypothesis:
        if other := sides.other:  # it is a value like the first, so it is no rival of a finding that blames either
            return hypothesis(
                self.name,
                say("`{name}` is not what was meant", name=other.name),
                say("{summary}.", summary=sides.summary),
                origins=origins_of([other.given, case.site]),
                side="value",
                grounds=CONTRADICTED.when(sides.is_limit_fixed),
                question=sides.question,
            )
        lines = origins_of(sides.limit.origins if sides.limit else ()) or origins_of([case.site])
        return hypothesis(
            self.name,
            say("`{name}` is right, and the size does not allow for it", name=sides.name),
            say("{summary}. Changing the values to fit would then lose what they mean.", summary=sides.summary),
            origins=lines,
            side="requirement",
            grounds=CONTRADICTED.when(sides.is_limit_fixed),
            question=sides.question,
        )
