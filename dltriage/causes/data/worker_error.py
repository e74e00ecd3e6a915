"""A DataLoader's worker raised an error.

The worker is another process, so its variables are gone, and only the text of its traceback arrives. A rerun loads the
same data without workers, and replaces this finding by the cause and the sample's index.
"""

import re

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import RESTATES, hypothesis
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case, origins_of
from dltriage.report import Evidence, Finding


class WorkerError(Rule):
    name = "loader-worker"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if not failure.came_from_worker:
            return None
        case.lack("sample")
        is_batching = re.search(r"in (default_)?collate", failure.message) is not None
        return hypothesis(
            self.name,
            say("A DataLoader worker could not join its samples into a batch")
            if is_batching
            else say("A DataLoader worker could not read a sample"),
            say("The worker's variables are gone, so it takes a rerun without workers to name the sample."),
            evidence=[Evidence(say("Error"), shorten(f"{failure.error.type}: {failure.error.message}", 200))],
            origins=origins_of([case.site]),
            grounds=RESTATES,
        )
