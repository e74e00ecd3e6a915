"""Judge an edit between two programs that have not been run: each is replayed whole, under the rerun's protection."""

from __future__ import annotations

import difflib
import itertools
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from dltriage.history.flow import Flow
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.judge.recording import Unit
from dltriage.judge.verdict import Judgement
from dltriage.messages import UserError, say, shorten
from dltriage.report import Error, Report
from dltriage.rerun.handover import Handover
from dltriage.rerun.job import Action, FailureSummary, Job, Milestone, Result, Trial
from dltriage.rerun.patched import PatchedHistory, with_texts
from dltriage.rerun.plan import Plan
from dltriage.rerun.process import Progress, RerunProcess
from dltriage.rerun.runner import Limits
from dltriage.rerun.verdicts import blame_in, judgement_on, next_finding
from dltriage.rerun.warming import imported_by


def judge_programs(
    broken: list[Source],
    edited: list[Source],
    folder: str,
    limits: Limits,
    progress: Progress,
    arguments: Sequence[str] = (),
) -> Judgement:
    """Two lists of cells, or of one script each."""
    pairs = _aligned(broken, edited)
    command = [str(broken[0].path), *arguments] if broken and broken[0].is_script else []
    history = History([Execution(old, observed=False, folder=folder) for old, _ in pairs], command)
    patched = with_texts(history, dict(enumerate(text for _, text in pairs)))
    try:
        process = RerunProcess(history, limits.allowed, "cpu", has_run=False)
    except OSError as error:
        return Judgement("unsure", [say("Its process could not be started: {reason}.", reason=error.strerror or error)])
    try:
        return _Programs(process, history, patched, folder, limits, progress).judge()
    except TimeoutError as stopped:
        reason = say("The time was up at: {doing}. Allow more with `--timeout SECONDS`.", doing=stopped)
        return Judgement("unsure", [reason])
    except UserError as obstacle:
        return Judgement("unsure", [str(obstacle)])
    finally:
        process.close()


def _aligned(broken: list[Source], edited: list[Source]) -> list[tuple[Source, str]]:
    """Each cell with its new text. One that was added or deleted is empty on the other side."""
    old, new = ([source.text for source in side] for side in (broken, edited))
    return [
        (source or Source(""), text or "")
        for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        for source, text in _paired(broken[start:end], new[new_start:new_end])
    ]


def _paired(old: list[Source], new: list[str]) -> list[tuple[Source | None, str | None]]:
    if len(old) == len(new) or not old or not new:
        return list(itertools.zip_longest(old, new))
    places = itertools.product(range(len(old)), range(len(new)))
    a, b = max(places, key=lambda at: difflib.SequenceMatcher(None, old[at[0]].lines, new[at[1]].split("\n")).ratio())
    return [*_paired(old[:a], new[:b]), (old[a], new[b]), *_paired(old[a + 1 :], new[b + 1 :])]


class _Programs:
    def __init__(
        self,
        process: RerunProcess,
        history: History,
        patched: PatchedHistory,
        folder: str,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self._process, self._history, self._patched, self._folder = process, history, patched, folder
        self._limits, self._progress, self._deadline = limits, progress, time.monotonic() + limits.seconds

    def judge(self) -> Judgement:
        found = self._run(self._history, None, None)
        if found.verdict == "not-possible":
            error = found.error or Error("", " ".join(found.notes))
            slots = {"place": found.where, "message": shorten(error.message, 200)}
            return Judgement(
                "unsure", [say("The broken program could not be run up to its failure. {place}: {message}", **slots)]
            )
        goal = found.milestone or Milestone(action=(len(self._history.executions), 0))
        baseline = self._run(self._history, goal, Trial())
        if found.error is None and not baseline.crossings:
            return Judgement("unsure", [say("The broken program runs to its end here, so there is nothing to mend.")])
        findings = Report.from_dict(found.report).findings if found.report else []
        sources: dict[Unit, Source] = {at: run.source for at, run in enumerate(self._history.executions)}
        trial = Trial(sources, baseline.recording, found.error, blame=blame_in(findings))
        position, index = goal.action
        goal = replace(goal, action=(position, self._patched.new_index.get(goal.action, index)))
        result, again = self._run(self._patched.history, goal, trial), None
        if (
            result.verdict == "different-error"
            and result.got_past
            and all(found.is_doubt for found in result.objections)
        ):
            again = next_finding(self._run(self._patched.history, None, None))
        return judgement_on(result, found.error, next(iter(findings), None), again)

    def _run(self, history: History, goal: Milestone | None, trial: Trial | None) -> Result:
        imported = {line.split()[1].partition(".")[0] for line in imported_by(history)}
        framework = next((name for name in ("paddle", "oneflow") if name in imported), "torch")
        actions = [
            Action(found.position, found.index, [], [], is_suspect=True)
            for found in Flow(history, lambda _: False).statements
        ]
        job = Job(
            FailureSummary(Error("", ""), len(history.executions) - 1, False, (), None, False, framework=framework),
            history,
            actions,
            [],
            self._folder,
            [os.path.dirname(os.path.realpath(history.arguments[0])) if history.arguments else self._folder, *sys.path],
            dict(os.environ),
            gpus=0,
            keeps_autocast=True,
            allowed=self._limits.allowed,
            must_pass=goal,
            trial=trial,
            is_first_run=True,
        )
        return self._process.run(Plan(job, []), Handover({}), self._deadline, self._limits.most_bytes, self._progress)
