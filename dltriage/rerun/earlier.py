"""The statements that worked before the failure, and that a patch reaches too."""

from __future__ import annotations

from dltriage.history.flow import Statement, held_by
from dltriage.rerun.job import EVERY_STATEMENT, Milestone
from dltriage.rerun.patched import PatchedHistory
from dltriage.rerun.plan import Plan, Planner

MOST_STATEMENTS = 8


def reached_by_patch(
    before: Planner, after: Planner, patched: PatchedHistory, failing: Statement
) -> tuple[list[Statement], list[Statement]]:
    """The latest of them, as they were and with the patch. `after` has been told what the patch changes."""
    runs = before.history.executions[: failing.position + 1]
    newest = {key: at for at, run in enumerate(runs) for key in (run.source.text, run.source.cell_id or at)}
    news = {(found.position, found.index): found for found in after.flow.statements}
    pairs = []
    for old in before.flow.statements[: failing.order]:
        place, source = (old.position, old.index), old.execution.source
        new = news.get((old.position, patched.new_index.get(place, old.index)))
        is_current = newest[source.text] == newest[source.cell_id or old.position] == old.position
        if new and is_current and old.finished and old.calls - {"print"} and held_by(new.reads) & after.dirty:
            pairs.append((old, new))
    return [old for old, _ in pairs[-MOST_STATEMENTS:]], [new for _, new in pairs[-MOST_STATEMENTS:]]


def briefly(planner: Planner, statements: list[Statement], allowed: frozenset[str]) -> Plan:
    """With every loop cut short. Any error ends up in the result."""
    plan = planner.plan(statements, allowed)
    plan.job.must_pass = Milestone(action=EVERY_STATEMENT)
    for action in plan.job.actions:
        action.brief = action.brief or action.is_suspect
    return plan
