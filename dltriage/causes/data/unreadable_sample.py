"""The dataset's own code raised an error for one sample, for a reason that no other rule recognises.

The card makes no guess. It names the sample's index and the line, which a traceback does not.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.judge.hypothesis import RESTATES
from dltriage.messages import say, shorten
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.samples import row_being_read
from dltriage.report import Evidence, Finding
from dltriage.wording.rows import rows_of_data


class UnreadableSample(CallRule):
    name = "unreadable-sample"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        error = mismatch.failure.error
        if not mismatch.frame_of("fetch") or error.type == "NameError" or not (row := row_being_read(mismatch)):
            return None
        return self.finding(
            mismatch,
            say("The dataset fails on {row}", row=rows_of_data(row, names_the_dataset=False)),
            say("No known cause fits. Reading that row alone repeats the error without the loader."),
            evidence=[Evidence(say("Error"), shorten(f"{error.type}: {error.message}", 200))],
            grounds=RESTATES,
        )
