"""A cell that shifts the labels in place was run twice.

`labels -= 1` is right once and wrong twice. The code needs no change, so there is no patch: the data has to be loaded
again.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.repeats import repeated_changes
from dltriage.origin.steps import Step
from dltriage.probes.tally import FINITE, tally_of
from dltriage.report import Finding


class CellRunTwice(RangeRule):
    name = "cell-run-twice"
    families = ("label", "embedding", "index", "probability")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        for steps in repeated_changes(step for step in mismatch.trail if _shifts(step)):
            if _is_the_cause(mismatch, steps):
                return self.finding(
                    mismatch,
                    say(
                        "`{code}` ran {count} times, and left {value} in `{name}`",
                        code=steps[0].brief,
                        count=len(steps),
                        value=mismatch.offenders[0],
                        name=mismatch.name,
                    ),
                    say(
                        "The cell was run again, as In [{cell}], and changed the data in place a second time. After "
                        "one run, every value is in range.",
                        cell=steps[-1].source.cell,
                    ),
                    say("Run the notebook again from the cell that loads the data, and this cell only once."),
                    origins=steps[::-1],
                    side="upstream",
                    grounds=TELLTALE | STEP | MEASURED,
                )
        return None


def _shifts(step: Step) -> bool:
    return isinstance(step.node, (ast.AugAssign, ast.BinOp)) and isinstance(step.node.op, (ast.Add, ast.Sub))


def _is_the_cause(mismatch: RangeMismatch, steps: list[Step]) -> bool:
    """Undoing the extra runs has to bring the values into range. An array of offsets gives only its extremes."""
    node = steps[-1].node
    assert isinstance(node, (ast.AugAssign, ast.BinOp))
    amount = tally_of(steps[-1].scope.evaluate(node.value if isinstance(node, ast.AugAssign) else node.right), FINITE)
    if amount is None:
        return False
    runs = (len(steps) - 1) * (1 if isinstance(node.op, ast.Add) else -1)
    is_padded = any("pad" in step.callee_name for step in mismatch.trail) or any(
        filler for _, filler in mismatch.markers(0)
    )
    values = [value for value in mismatch.values if value or not is_padded]  # the padding came after the shift
    low, high = values[0] - runs * amount.low, values[-1] - runs * amount.high
    return mismatch.bounds.accepts(low) and mismatch.bounds.accepts(high)
