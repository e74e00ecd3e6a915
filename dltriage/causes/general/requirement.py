"""The size is wrong, and the value that it refused is right.

No particular mistake is known. This stands beside a finding that would change the data, for as long as no fact rules it
out. A negative index rules it out, and so do weights that were trained or loaded.
"""

from dltriage.causes.general.sides import GeneralRule, Sides
from dltriage.judge.hypothesis import CONTRADICTED, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of
from dltriage.report import Finding


class RequirementAtFault(GeneralRule):
    name = "size-at-fault"

    def propose(self, case: Case, sides: Sides) -> Finding:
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
