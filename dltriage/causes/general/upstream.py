"""An earlier step made the value what it is, and should not have.

No particular mistake is known. The card names the step on the value's way that computes, maps or joins it. While
there is such a step, a finding that would only shift, renumber or make room for the values is not confirmed.
"""

from dltriage.causes.general.sides import GeneralRule, Sides, recodes
from dltriage.judge.hypothesis import NO_GROUNDS, STEP, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import unique
from dltriage.report import Finding
from dltriage.wording.evidence import offenders_in_words
from dltriage.wording.phrases import place_in_words


class FurtherUpstream(GeneralRule):
    name = "further-upstream"

    def propose(self, case: Case, sides: Sides) -> Finding:
        mismatch = sides.mismatch
        suspects = unique(filter(recodes, sides.steps))
        if not isinstance(mismatch, RangeMismatch) or not suspects:
            headline = say("`{name}` went wrong before the lines that could be followed", name=sides.name)
            return hypothesis(self.name, headline, side="upstream", grounds=NO_GROUNDS)
        step = suspects[0]
        slots = {"code": step.brief, "name": sides.name, "values": offenders_in_words(mismatch.tally)}
        return hypothesis(
            self.name,
            say("`{code}` makes other values than were meant", **slots),
            say(
                "`{name}` goes through it in {place}. If that is where {values} came from, mend it there.",
                place=place_in_words(step),
                **slots,
            ),
            origins=origins_of(suspects[:3]),
            side="upstream",
            grounds=STEP,
            question=say("Is `{code}` meant to leave {values} in `{name}`?", **slots),
        )
