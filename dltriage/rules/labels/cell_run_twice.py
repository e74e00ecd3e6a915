"""A cell that shifts the labels in place was run twice.

`labels -= 1` is right once and wrong twice. The code needs no change, so there is no patch: the data has to be loaded
again.
"""

import ast

from dltriage.history import syntax
from dltriage.messages import say
from dltriage.origin.steps import Step
from dltriage.report import Finding
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation


class CellRunTwice(RangeRule):
    name = "cell-run-twice"
    families = ("label", "embedding", "index", "probability")
    rank = 92

    def explain(self, violation: Violation) -> Finding | None:
        runs: dict[str, dict[int, Step]] = {}
        for step in violation.trail:
            if step.scope.function is None and _amount(step) is not None:
                statement = ast.dump(step.source.statement_of(step.node))  # the rest of its cell may have been edited
                runs.setdefault(statement, {})[id(step.source)] = step
        for found in runs.values():
            steps = sorted(found.values(), key=lambda step: step.source.cell or 0)
            extra = (_amount(steps[0]) or 0) * (len(steps) - 1)
            if len(steps) > 1 and all(violation.bounds.accepts(value - extra) for value in violation.values):
                return self.finding(
                    violation,
                    say(
                        "`{code}` ran {count} times, and left {value} in `{name}`",
                        code=steps[0].brief,
                        count=len(steps),
                        value=violation.offenders[0],
                        name=violation.name,
                    ),
                    say(
                        "The cell was run again, as In [{cell}], and changed the data in place a second time. After "
                        "one run, every value is in range.",
                        cell=steps[-1].source.cell,
                    ),
                    say("Run the notebook again from the cell that loads the data, and this cell only once."),
                    origins=steps[::-1],
                )
        return None


def _amount(step: Step) -> float | None:
    node = step.node
    if not isinstance(node, (ast.AugAssign, ast.BinOp)) or not isinstance(node.op, (ast.Add, ast.Sub)):
        return None
    value = syntax.number(node.value if isinstance(node, ast.AugAssign) else node.right)
    return None if value is None else value if isinstance(node.op, ast.Add) else -value
