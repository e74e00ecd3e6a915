"""An operator refused an index or a label, and that value is now gone.

A value that is computed in the failing line itself, or in a DataLoader's worker, is gone by the time the error arrives,
and computing it again in the kernel could run the user's code. Paddle may refuse an id only in `backward`.
A rerun sees the value, and replaces this finding by the cause.
"""

import re

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import FITS, RESTATES, hypothesis
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.range import range_mismatch_in
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.operators import OwnCheck
from dltriage.probes.paddle import BAD_ID
from dltriage.report import Evidence, Finding

_TORCH_WORDING = re.compile(
    r"is out of bounds for dimension|index out of range in self|out of DATA bounds|Class values must|"
    r"Target -?\d+ is out of bounds|probability tensor contains"
)


class OperandGone(Rule):
    name = "operand-gone"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        if (bad := BAD_ID.search(case.failure.message)) and case.site and range_mismatch_in(case) is None:
            case.lack("operands")
            return hypothesis(
                self.name,
                say("Id {id} is out of range for an embedding of {rows} rows", **bad.groupdict()),
                say("With a `padding_idx`, Paddle may notice that only in `backward`, when the ids are gone."),
                say("An embedding needs the largest id + 1 rows."),
                origins=origins_of([case.site]),
                grounds=FITS,
            )
        failure = case.failure
        said, operation = _TORCH_WORDING.search(failure.error.message), failure.operation
        is_unread = operation and isinstance(operation.operator, OwnCheck) and range_mismatch_in(case) is None
        if failure.observer or failure.is_device_assert or not (said or is_unread):
            return None
        is_gone = any(value is UNKNOWN for value in (operation.arguments.values() if operation else ()))
        if not (failure.came_from_worker or failure.replica or is_gone or is_unread):
            return None
        case.lack("values")
        return hypothesis(
            self.name,
            say("An index, label or probability is out of range"),
            say("Its values are on the GPU, so it takes a rerun to say where they came from.")
            if is_unread
            else say("Its values were temporary and are gone, so it takes a rerun to say where they came from."),
            evidence=[Evidence(say("Error"), shorten(failure.error.message, 160))],
            origins=origins_of([case.site]),
            grounds=RESTATES,
            quoted=len(said[0]) if said else 0,
        )
