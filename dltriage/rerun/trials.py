"""Put an edit to the test in a notebook or script that has really failed: run it without and with, and compare."""

from __future__ import annotations

import time

from dltriage.history.flow import Statement
from dltriage.history.modules import text_of
from dltriage.history.source import Source
from dltriage.judge.comparison import Blame
from dltriage.judge.recording import Unit
from dltriage.judge.verdict import Judgement
from dltriage.messages import UserError
from dltriage.report import Edit, Finding
from dltriage.rerun.earlier import briefly, reached_by_patch
from dltriage.rerun.edited import Edited, EditedRuns
from dltriage.rerun.job import Method, Result, Trial
from dltriage.rerun.patched import PatchedHistory
from dltriage.rerun.plan import Plan, Planner
from dltriage.rerun.runner import QUICK_BYTES
from dltriage.rerun.verdicts import breakage, has_spoilt_its_call, judgement_on, next_finding

EARLIER_SECONDS = 20.0


class Trials:
    """For one failure that has been reproduced. The run without any edit is recorded once."""

    def __init__(self, runs: EditedRuns) -> None:
        self.runs, self._runner = runs, runs.runner
        self._baselines: dict[Method, Result] = {}

    def judge(self, edits: list[Edit], finding: Finding | None, blame: Blame) -> tuple[Judgement, Finding | None]:
        """With the cause of the next failure, unless the edit made it. Raises as `RerunProcess.run` does."""
        edited = self.runs.edited(edits)
        result, plan = self._recorded(edited, blame)
        again = stop = None
        if result.verdict == "different-error" and all(found.is_doubt for found in result.objections):
            plan.job.trial = None
            diagnosed = self.runs.run(plan, edited.planner)
            again, stop = next_finding(diagnosed), None if diagnosed.got_past else diagnosed.milestone
        judgement = judgement_on(result, self._runner.error, finding, again)
        if judgement.verdict in ("mends", "unsure") and (broken := self._broken_by(edited)):
            return breakage(broken), None
        is_own_doing = finding and stop and again and has_spoilt_its_call(self.runs.milestone, finding, stop, again)
        return judgement, None if is_own_doing else again

    def screen(self, edits: list[Edit], blame: Blame) -> Judgement:
        """For an edit of which it only matters whether it mends."""
        edited = self.runs.edited(edits)
        result = self._recorded(edited, blame)[0]
        judgement = judgement_on(result, self._runner.error, None, None)
        broken = self._broken_by(edited) if judgement.verdict == "mends" else None
        return breakage(broken) if broken else judgement

    def _recorded(self, edited: Edited, blame: Blame) -> tuple[Result, Plan]:
        plan, earlier = self.runs.plan(edited), edited.planner.flow.statements[: edited.failing.order]
        has_trained = any(found.trains and found.finished for found in earlier)
        for method in self.runs.methods(plan):
            baseline = self._baseline(method)
            if baseline.needs_values:
                continue
            trial = Trial(self._sources(edited.patched), baseline.recording, self._runner.error, has_trained, blame)
            plan.job.method, plan.job.trial = method, trial
            result = self.runs.run(plan, edited.planner)
            if not result.needs_values and (result.verdict == "passed" or result.got_past or result.is_about_range):
                break
        return result, plan

    def _baseline(self, method: Method) -> Result:
        if method not in self._baselines:
            plan = self.runs.plan(unedited := self.runs.edited([]))
            plan.job.method, plan.job.trial = method, Trial()
            self._baselines[method] = self.runs.run(plan, unedited.planner)
        return self._baselines[method]

    def _sources(self, patched: PatchedHistory) -> dict[Unit, Source]:
        """As they were when they failed."""
        cells: dict[Unit, Source] = {at: run.source for at, run in enumerate(self._runner.history.executions)}
        texts = {path: self._runner.files.get(path) or text_of(path) or "" for path in patched.files}
        return cells | {path: Source(text, path=path) for path, text in texts.items()}

    def _broken_by(self, edited: Edited) -> Result | None:
        """How a statement fails that worked before the failure, if it does so with the edits and not without them."""
        runner, patched, after = self._runner, edited.patched, edited.planner
        before = runner.planner()
        old, new = reached_by_patch(before, after, patched, runner.failing_statement(before))
        deadline = time.monotonic() + min(self.runs.limits.seconds, EARLIER_SECONDS)

        def run(planner: Planner, statements: list[Statement], files: dict[str, str]) -> Result:
            plan = briefly(planner, statements, self.runs.limits.allowed)
            plan.job.files = runner.files_edited_since() | files
            if runner.is_heavy or plan.weight_bytes > QUICK_BYTES:
                plan.job.method = "scan" if runner.device == "cpu" and runner.failure.framework == "torch" else "full"
            return self.runs.run(plan, planner, deadline)

        try:
            result = run(after, new, patched.files) if new else None
            fails = result is not None and result.verdict in ("reproduced", "different-error")
            return result if fails and run(before, old, {}).verdict == "passed" else None
        except (TimeoutError, UserError):
            return None
