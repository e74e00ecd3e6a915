"""Your own check on the training has failed, or anomaly mode has met a NaN.

The error says that something is wrong, and not what. The rerun then checks the training, as `%dltriage check` does.
"""

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import RESTATES, hypothesis
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.complaint import is_a_complaint
from dltriage.report import Evidence, Finding


class TrainingComplaint(Rule):
    name = "training-went-wrong"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        if not is_a_complaint(case.failure):
            return None
        case.lack("check")
        return hypothesis(
            self.name,
            say("A check on the training has failed, and its cause lies before this line"),
            say("A rerun can watch a few real steps, and find what breaks first."),
            evidence=[Evidence(say("Error"), shorten(case.failure.error.message or case.failure.error.type, 300))],
            origins=origins_of([case.site]),
            grounds=RESTATES,
        )
