"""Run a draft in a fresh process, under the rerun's protection, and see whether it fails in the same way."""

from __future__ import annotations

import os
import re
import sys
import time
from dataclasses import dataclass, replace

from dltriage.export.code import variables_read_by
from dltriage.export.draft import Draft
from dltriage.export.folder import FOLDER
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import UserError, say, shorten
from dltriage.render.privacy import scrubbed
from dltriage.report import Report
from dltriage.rerun.job import Action, Job, Result
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import Limits, Runner

FIRST_CELL = 2  # after the one that installs

_ABOUT_CODE = ("ImportError", "ModuleNotFoundError", "NameError")  # any other may quote rows that were left out


@dataclass
class Outcome:
    is_same_error: bool
    report: Report | None = None
    files_read: tuple[str, ...] = ()  # of the user's
    problem: str = ""
    is_scanned: bool = False
    ran_clean: bool = False
    timed_out: bool = False
    files_changed: tuple[str, ...] = ()  # outside the notebook's folder
    message: str = ""  # of another error
    reaching_out: tuple[str, ...] = ()  # the callees that would have reached a server

    @property
    def rule(self) -> str | None:
        return self.report.findings[0].rule if self.report and self.report.findings else None

    @property
    def headline(self) -> str:
        return self.report.findings[0].headline if self.report and self.report.findings else ""


class Trials:
    def __init__(self, runner: Runner, limits: Limits, progress: Progress) -> None:
        self._runner, self._limits, self._progress = runner, limits, progress
        self.slowest = 0.0  # of those that reproduced

    def run(self, draft: Draft, doing: str, in_place: bool = False, seconds: float | None = None) -> Outcome:
        """`in_place` is in the user's own folder, to learn which of their files it reads."""
        job, start = self._job(draft, in_place), time.monotonic()
        try:
            result = self._runner.run_job(job, self._limits, seconds, lambda _: self._progress(doing))
            if result.needs_values:
                result = self._runner.run_job(
                    replace(job, method="full"), self._limits, seconds, lambda _: self._progress(doing)
                )
        except TimeoutError:
            return Outcome(False, problem=say("It did not reach the error in time."), timed_out=True)
        except UserError as obstacle:
            return Outcome(False, problem=str(obstacle))
        # Locks and a loader's batches pass through new files in shared memory.
        changed = (path for path in result.files_changed if not path.startswith("/dev/") or os.path.isfile(path))
        outcome = replace(
            self._judge(result, draft), files_changed=tuple(changed), reaching_out=tuple(result.reaching_out)
        )
        self.slowest = max(self.slowest, (time.monotonic() - start) * outcome.is_same_error)
        return outcome

    def _judge(self, result: Result, draft: Draft) -> Outcome:
        wanted, read = self._runner.milestone, tuple(result.files_read)
        if result.verdict == "passed" and not result.stumbled:
            return Outcome(False, None, read, say("It ran without an error."), ran_clean=True)
        is_same = result.verdict == "reproduced" and not result.stumbled and not result.hidden_by
        if not is_same or not result.milestone or (wanted and wanted.operation != result.milestone.operation):
            error = result.first_error or result.hidden_by or result.error
            kind, message = (error.type, error.message) if error else ("", "")
            problem = say("It ended in another error, of type {type}.", type=kind)
            if kind in _ABOUT_CODE:
                quoted = shorten(draft.cleaned(message), 200)
                problem = say("It ended in another error: {type}: {message}", type=kind, message=quoted)
            return Outcome(False, None, read, problem, message=message)
        report = Report.from_dict(result.report) if result.report else None
        return Outcome(not read, report, read, say("It still reads files of yours.") * bool(read), result.left_out > 0)

    def _job(self, draft: Draft, in_place: bool) -> Job:
        # A rerun expands no variable in a magic's line. At those cells, that folder is the current one.
        cells = (re.sub(rf'\A(%%writefile "){{{FOLDER}}}/', r"\1", text) for text in draft.cells(in_place, False))
        sources = [Source(text, cell=count) for count, text in enumerate(cells, FIRST_CELL)]
        actions = [
            Action(position, index, [], [], is_suspect=position == len(sources) - 1)
            for position, source in enumerate(sources)
            for index in range(len(source.tree.body))
        ]
        summary = self._runner.failure
        executions = [Execution(source, observed=False, folder=os.curdir) for source in sources]
        error = self._runner.error or summary.error
        error = error if in_place else replace(error, message=_as_worded_by(draft, error.message))
        is_heavy = self._runner.is_heavy and not any(found.model for found in draft.stand_ins)
        return Job(
            replace(summary, error=error, position=len(sources) - 1, place=None),
            History(executions, self._runner.history.arguments),
            actions[: -1 if draft.waits_for_gpu and not in_place else None],
            [],
            os.getcwd(),
            list(sys.path),
            dict(os.environ),
            gpus=int(cuda_in_use()),
            keeps_autocast=summary.may_be_nan or not summary.is_device_assert,
            allowed=self._limits.allowed,
            method="scan" if is_heavy else "full",
            starts_empty=not in_place,
            notes_files=True,
            unset=[] if in_place else variables_read_by([*draft.code, *draft.modules.values()]),
        )


def _as_worded_by(draft: Draft, message: str) -> str:
    """A message that only quotes a secret does not need it. A plain word that it quotes may be the mistake itself."""
    for value in sorted(draft.blanks, key=len, reverse=True):
        if not re.fullmatch(r"[A-Za-z_]+", value):
            message = message.replace(value, draft.blanks[value])
    return scrubbed(message, draft.secrets)
