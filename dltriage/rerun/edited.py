"""Plan and start the runs of a reproduced failure's code with edits in it."""

from __future__ import annotations

import ast
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from dltriage.history.flow import Statement
from dltriage.history.log import History
from dltriage.messages import UserError, say
from dltriage.report import Edit
from dltriage.rerun.job import Method, Result
from dltriage.rerun.patched import PatchedHistory, apply_edits
from dltriage.rerun.plan import QUICK_CELL_SECONDS, Plan, Planner
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import QUICK_BYTES, Limits, Runner


@dataclass
class Edited:
    patched: PatchedHistory
    planner: Planner
    failing: Statement


class EditedRuns:
    """They share one time limit."""

    def __init__(self, runner: Runner, limits: Limits, progress: Progress) -> None:
        assert runner.milestone is not None
        self.runner, self.milestone, self.limits, self.progress = runner, runner.milestone, limits, progress
        self.deadline = time.monotonic() + limits.seconds

    def edited(self, edits: list[Edit], runs_again: Callable[[Statement], bool] = lambda _: False) -> Edited:
        """What a statement makes that `runs_again` is not taken from the kernel."""
        history, (position, index) = self.runner.history, self.milestone.action
        runs = list(history.executions)
        runs[position] = replace(runs[position], stopped_at=None)
        patched = apply_edits(History(runs, history.arguments, history.modules), edits)
        planner = self.runner.planner(patched.history)
        if not (cell := [found for found in planner.flow.statements if found.position == position]):
            raise UserError(say("The edit leaves no statement in the cell that failed."))
        failing = cell[min(patched.new_index.get((position, index), index), len(cell) - 1)]
        earlier = planner.flow.statements[: failing.order]
        changed = {found for found in earlier if (found.position, found.index) in patched.changed}
        planner.edited = [found for found in changed if _is_a_quick_look(found)]
        changed |= set(filter(runs_again, planner.from_source_alone([failing]) - {failing}))
        planner.mark_changed(changed, patched.files, patched.unbound)
        planner.stop_at(failing)
        return Edited(patched, planner, failing)

    def plan(self, edited: Edited, is_whole: bool = True) -> Plan:
        """The failing statement, and the training that it was reproduced after.

        A whole one goes on through its cell, and writes anew the files that an edit reaches.
        """
        patched, statements, failing = edited.patched, edited.planner.flow.statements, edited.failing
        places = {(at, patched.new_index.get((at, number), number)) for at, number in self.runner.trained}
        earlier = [found for found in statements[: failing.order] if (found.position, found.index) in places]
        rest = [found for found in statements[failing.order :] if found.position == failing.position]
        plan = edited.planner.plan([*earlier, *(rest if is_whole else rest[:1])], self.limits.allowed, is_whole)
        plan.job.files = self.runner.files_edited_since() | patched.files
        plan.job.must_pass = replace(self.milestone, action=(failing.position, failing.index))
        plan.job.models, plan.job.contents = {}, {}
        return plan

    def methods(self, plan: Plan) -> list[Method]:
        """Real arithmetic proves more, and is used where it is quick."""
        is_slow = self.runner.was_scanned and (self.runner.is_heavy or plan.weight_bytes > QUICK_BYTES)
        return ["scan", "full"] if is_slow else ["full"]

    def run(self, plan: Plan, planner: Planner, deadline: float | None = None) -> Result:
        """Raises as `RerunProcess.run` does."""
        return self.runner.run(plan, planner.handover, self.limits, deadline or self.deadline, self.progress)


def _is_a_quick_look(statement: Statement) -> bool:
    """One that makes nothing is in no slice, and can still break its cell."""
    is_quick = not statement.trains and statement.execution.seconds < QUICK_CELL_SECONDS
    return is_quick and isinstance(statement.node, (ast.Assert, ast.Expr, ast.Raise))
