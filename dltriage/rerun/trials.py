"""Put an edit to the test in a notebook or script that has really failed: run it without and with, and compare."""

from __future__ import annotations

import time
from dataclasses import replace

from dltriage.history.flow import Statement
from dltriage.history.log import History
from dltriage.history.modules import text_of
from dltriage.history.source import Source
from dltriage.judge.comparison import Blame
from dltriage.judge.recording import Unit
from dltriage.judge.verdict import Judgement
from dltriage.messages import UserError, say
from dltriage.report import Edit, Finding
from dltriage.rerun.earlier import briefly, reached_by_patch
from dltriage.rerun.job import Method, Result, Trial
from dltriage.rerun.patched import PatchedHistory, apply_edits
from dltriage.rerun.plan import Plan, Planner
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import QUICK_BYTES, Limits, Runner
from dltriage.rerun.verdicts import breakage, has_spoilt_its_call, judgement_on, next_finding

EARLIER_SECONDS = 20.0


class Trials:
    """For one failure that has been reproduced. The run without any edit is recorded once."""

    def __init__(self, runner: Runner, limits: Limits, progress: Progress) -> None:
        assert runner.milestone is not None
        self._runner, self._milestone, self._limits, self._progress = runner, runner.milestone, limits, progress
        self._deadline = time.monotonic() + limits.seconds
        self._baselines: dict[Method, Result] = {}

    def judge(self, edits: list[Edit], finding: Finding | None, blame: Blame) -> tuple[Judgement, Finding | None]:
        """With the cause of the next failure, unless the edit made it. Raises as `RerunProcess.run` does."""
        patched, planner, plan = self._planned(edits)
        for method in self._methods(plan):
            baseline = self._baseline(method)
            if baseline.needs_values:
                continue
            trial = Trial(self._sources(patched), baseline.recording, self._runner.error)
            trial.has_trained = any(
                found.trains and found.finished
                for found in planner.flow.statements[: self._failing(planner, patched).order]
            )
            trial.blame = blame
            plan.job.method, plan.job.trial = method, trial
            result = self._run(plan, planner)
            if not result.needs_values and (result.verdict == "passed" or result.got_past or result.is_about_range):
                break
        again = stop = None
        if result.verdict == "different-error" and all(found.is_doubt for found in result.objections):
            plan.job.trial = None
            diagnosed = self._run(plan, planner)
            again, stop = next_finding(diagnosed), None if diagnosed.got_past else diagnosed.milestone
        judgement = judgement_on(result, self._runner.error, finding, again)
        if judgement.verdict in ("mends", "unsure") and (broken := self._broken_by(edits)):
            return breakage(broken), None
        is_own_doing = finding and stop and again and has_spoilt_its_call(self._milestone, finding, stop, again)
        return judgement, None if is_own_doing else again

    def _methods(self, plan: Plan) -> list[Method]:
        """Real arithmetic proves more, and is used where it is quick."""
        is_slow = self._runner.was_scanned and (self._runner.is_heavy or plan.weight_bytes > QUICK_BYTES)
        return ["scan", "full"] if is_slow else ["full"]

    def _baseline(self, method: Method) -> Result:
        if method not in self._baselines:
            _, planner, plan = self._planned([])
            plan.job.method, plan.job.trial = method, Trial()
            self._baselines[method] = self._run(plan, planner)
        return self._baselines[method]

    def _sources(self, patched: PatchedHistory) -> dict[Unit, Source]:
        """As they were when they failed."""
        cells: dict[Unit, Source] = {at: run.source for at, run in enumerate(self._runner.history.executions)}
        texts = {path: self._runner.files.get(path) or text_of(path) or "" for path in patched.files}
        return cells | {path: Source(text, path=path) for path, text in texts.items()}

    def _planned(self, edits: list[Edit]) -> tuple[PatchedHistory, Planner, Plan]:
        """The failing statement, the training that it was reproduced after, and the rest of its cell."""
        patched, planner = self._with_edits(edits)
        root = self._failing(planner, patched)
        places = {(at, patched.new_index.get((at, number), number)) for at, number in self._runner.trained}
        earlier = [found for found in planner.flow.statements[: root.order] if (found.position, found.index) in places]
        rest = [found for found in planner.flow.statements[root.order :] if found.position == root.position]
        plan = planner.plan([*earlier, *rest], self._limits.allowed)
        plan.job.files = self._runner.files_edited_since() | patched.files
        plan.job.must_pass = replace(self._milestone, action=(root.position, root.index))
        plan.job.models, plan.job.contents = {}, {}
        return patched, planner, plan

    def _with_edits(self, edits: list[Edit]) -> tuple[PatchedHistory, Planner]:
        runs, position = list(self._runner.history.executions), self._milestone.action[0]
        runs[position] = replace(runs[position], stopped_at=None)
        patched = apply_edits(History(runs, self._runner.history.arguments, self._runner.history.modules), edits)
        planner = self._runner.planner(patched.history)
        root = self._failing(planner, patched)
        earlier = planner.flow.statements[: root.order]
        planner.mark_changed(
            {found for found in earlier if (found.position, found.index) in patched.changed},
            patched.files,
            patched.unbound,
        )
        planner.stop_at(root)
        return patched, planner

    def _failing(self, planner: Planner, patched: PatchedHistory) -> Statement:
        position, index = self._milestone.action
        cell = [found for found in planner.flow.statements if found.position == position]
        if not cell:
            raise UserError(say("The edit leaves no statement in the cell that failed."))
        return cell[min(patched.new_index.get((position, index), index), len(cell) - 1)]

    def _run(self, plan: Plan, planner: Planner, deadline: float | None = None) -> Result:
        return self._runner.run(plan, planner.handover, self._limits, deadline or self._deadline, self._progress)

    def _broken_by(self, edits: list[Edit]) -> Result | None:
        """How a statement fails that worked before the failure, if it does so with the edits and not without them."""
        runner, (patched, after) = self._runner, self._with_edits(edits)
        before = runner.planner()
        old, new = reached_by_patch(before, after, patched, runner.failing_statement(before))
        deadline = time.monotonic() + min(self._limits.seconds, EARLIER_SECONDS)

        def run(planner: Planner, statements: list[Statement], files: dict[str, str]) -> Result:
            plan = briefly(planner, statements, self._limits.allowed)
            plan.job.files = runner.files_edited_since() | files
            if runner.is_heavy or plan.weight_bytes > QUICK_BYTES:
                plan.job.method = "scan" if runner.device == "cpu" and runner.failure.framework == "torch" else "full"
            return self._run(plan, planner, deadline)

        try:
            result = run(after, new, patched.files) if new else None
            fails = result is not None and result.verdict in ("reproduced", "different-error")
            return result if fails and run(before, old, {}).verdict == "passed" else None
        except (TimeoutError, UserError):
            return None
