"""A cell that changes a variable's shape or contents in place was run twice.

`x = x.unsqueeze(1)` and `x = x.permute(...)` are right once. The code needs no change, so there is no patch: the data
has to be made again. Labels that were shifted twice have their own rule, `cell-run-twice`.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.origin.repeats import repeated_changes
from dltriage.origin.steps import Step
from dltriage.report import Finding
from dltriage.wording import shapes

_RESHAPING = frozenset(
    "T cat column_stack concat concatenate expand_dims hstack movedim moveaxis one_hot pad permute repeat stack "
    "swapaxes t transpose unsqueeze unsqueeze_ vstack".split()
)


class ReshapedTwice(CallRule):
    name = "reshaped-twice"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        for operand in mismatch.tensors[:2]:
            for steps in repeated_changes(filter(_reshapes, operand.ancestry)):
                statement = Step(steps[-1].source.statement_of(steps[-1].node), steps[-1].scope)
                return self.finding(
                    mismatch,
                    say(
                        "`{code}` ran {count} times, because its cell was run again",
                        code=statement.brief,
                        count=len(steps),
                    ),
                    say(
                        "It overwrites its own variable, so In [{cell}] changed the shape a second time.",
                        cell=steps[-1].source.cell,
                    ),
                    say("Run the notebook again from the cell that loads the data, and this cell only once."),
                    origins=steps[::-1],
                    evidence=[shapes.all_operands_row(mismatch)],
                    side="upstream",
                    grounds=TELLTALE | STEP,
                )
        return None


def _reshapes(step: Step) -> bool:
    if isinstance(step.node, ast.Subscript):
        return any(
            isinstance(part, ast.Slice) or getattr(part, "value", 0) is None for part in ast.walk(step.node.slice)
        )
    return (step.callee_name or syntax.last_name(step.node)) in _RESHAPING
