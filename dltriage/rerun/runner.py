"""Rerun a failure until it shows itself, and try patches on it."""

from __future__ import annotations

import functools
import itertools
import os
import time
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dltriage.causes.repairs.leads import Leads
from dltriage.history.flow import Statement
from dltriage.history.log import History, first_position
from dltriage.history.modules import text_of
from dltriage.messages import UserError, say, shorten, size_in_words
from dltriage.probes.gpu_memory import held_and_total_bytes
from dltriage.report import Error, Report, Rerun
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.handover import Handover
from dltriage.rerun.job import KEPT_BATCH, FailureSummary, Job, KeptBatch, Method, Milestone, Result
from dltriage.rerun.plan import Plan, Planner
from dltriage.rerun.process import Progress, RerunProcess, TooLarge

MOST_REPLANS = 4
# Up to here a patch is tried in real arithmetic, which proves more, though a scan found the fault.
QUICK_ELEMENTS = 10**8
QUICK_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Limits:
    seconds: float
    most_bytes: int | None = None
    allowed: frozenset[str] = frozenset()
    full: bool = False  # no scan


class Runner:
    """One for each failure."""

    def __init__(
        self,
        summary: FailureSummary,
        history: History,
        namespace: Mapping[str, Any],
        fingerprints: FingerprintLog,
        device: str,
        kept: tuple[KeptBatch, Any] | None = None,
    ) -> None:
        self.failure, self.history, self._namespace, self._fingerprints = summary, history, namespace, fingerprints
        self.device, self._kept = device, kept
        self.files: dict[str, str] = {}  # the user's own, as they were at the failure
        self._left_out, self.was_skimmed = 0, False
        self.trained: list[tuple[int, int]] = []  # the training that the failure was reproduced after
        self._process: RerunProcess | None = None
        self.milestone: Milestone | None = None  # set once the failure has been reproduced
        self.error: Error | None = None  # as the rerun words it
        self.leads: Leads | None = None

    @property
    def is_heavy(self) -> bool:
        return self._left_out > QUICK_ELEMENTS

    @property
    def was_scanned(self) -> bool:
        return self._left_out > 0

    def planner(self, history: History | None = None) -> Planner:
        return Planner(self.failure, history or self.history, self._namespace, self._fingerprints)

    def failing_statement(self, planner: Planner) -> Statement:
        """Where a rerun saw it fail, or else the last that ran."""
        if self.milestone is None:
            return next(planner.suspects())[-1]
        return next(
            found for found in planner.flow.statements if (found.position, found.index) == self.milestone.action
        )

    def run_job(self, job: Job, limits: Limits, seconds: float | None, progress: Progress) -> Result:
        """One that needs nothing from the kernel. Raises as `RerunProcess.run` does."""
        deadline = time.monotonic() + min(limits.seconds, seconds or limits.seconds)
        return self.run(Plan(job, []), Handover({}), limits, deadline, progress)

    def move_to(self, device: str) -> None:
        if device != self.device:
            self.close()
            self.device, self.milestone = device, None

    def hand_to(self, other: Runner) -> None:
        """Its device, its files and its waiting process."""
        process, self._process = self._process, None
        other.device, other.files, other._process = self.device, self.files, process

    def warm(self, allowed: frozenset[str]) -> RerunProcess:
        if self._process is None or not self._process.is_alive or self._process.allowed != allowed:
            self.close()
            self._process = RerunProcess(self.history, allowed, self.device)
        return self._process

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def reproduce(self, limits: Limits, progress: Progress) -> tuple[Rerun, Report | None]:
        start, record, report = time.monotonic(), Rerun(self.device, "passed", 0.0), None
        try:
            result, notes = self._search(limits, start + limits.seconds, progress)
            record.outcome, record.notes = (
                result.verdict,
                [
                    *(result.checked or _verdict_notes(result, self.device, not self.failure.check)),
                    *notes,
                    *result.notes,
                ],
            )
            if result.verdict == "reproduced" and result.report:
                self.milestone, report = result.milestone, Report.from_dict(result.report)
                self._left_out, record.scanned, self.error = result.left_out, result.left_out > 0, result.error
                self.leads, self.was_skimmed = result.leads, result.skipped > 0
        except UserError as obstacle:
            record.outcome, record.notes = "not-possible", [str(obstacle)]
        except TimeoutError as stopped:
            note = say(
                "It had got as far as: {doing}. Allow more time with `%dltriage rerun {device} --timeout SECONDS`.",
                doing=stopped,
                device=self.device,
            )
            record.outcome, record.notes = "timeout", [note]
        except KeyboardInterrupt:
            record.outcome = "cancelled"
        if record.outcome != "reproduced":
            self.close()
        record.seconds = round(time.monotonic() - start, 2)
        return record, report

    def _search(self, limits: Limits, deadline: float, progress: Progress) -> tuple[Result, list[str]]:
        """From the quickest method to the most exact, until one has the answer."""
        search = functools.partial(self._search_by, limits=limits, deadline=deadline, progress=progress)
        if limits.full or self.device != "cpu" or not self.failure.can_be_scanned:
            return search("full")
        if self._kept and _is_answer((found := search("kept"))[0]):
            return found
        scanned, notes = search("skim" if self.failure.can_be_skimmed else "scan")
        if scanned.skipped and not (_is_answer(scanned) or scanned.needs_values):
            scanned, notes = search("scan")
        if _is_answer(scanned) or (scanned.verdict == "passed" and not (scanned.left_out or scanned.needs_values)):
            return scanned, notes
        try:
            result, notes = search("full")
            why = say("A scan could not tell without the model's values, so it took real arithmetic.")
            return result, [*notes, *[why] * (scanned.left_out > QUICK_ELEMENTS)]
        except TooLarge as obstacle:
            if scanned.needs_values and _is_answer((found := search("scan-only"))[0]):
                note = say("Indices that the model computes were not checked, as its weights do not fit in memory.")
                return found[0], [*found[1], note]
            reason = say(
                "A scan without weights could not tell, so it takes real arithmetic. {reason}", reason=obstacle
            )
            raise UserError(reason) from None

    def _search_by(
        self, method: Method, limits: Limits, deadline: float, progress: Progress
    ) -> tuple[Result, list[str]]:
        first: tuple[Result, list[str]] | None = None
        kept = self._kept if method == "kept" else None
        namespace = ChainMap({KEPT_BATCH: kept[1]}, self._namespace) if kept else self._namespace  # type: ignore[arg-type]
        for _ in range(MOST_REPLANS):
            planner = Planner(self.failure, self.history, namespace, self._fingerprints)
            if kept and not planner.handover.accepts(KEPT_BATCH):
                return Result("passed"), []
            for roots in itertools.chain(planner.suspects(), planner.with_training() if method == "full" else ()):
                plan = planner.plan(roots, limits.allowed)
                plan.job.method, plan.job.kept = method, kept[0] if kept else None
                plan.job.files, plan.job.wants_leads = self.files_edited_since(), True
                plan.handed += [KEPT_BATCH] if kept else []
                result = self.run(plan, planner.handover, limits, deadline, progress)
                self.trained = [(root.position, root.index) for root in roots[:-1] if root.trains]
                if result.verdict == "reproduced" or result.needs_values or result.skipped or kept:
                    return result, plan.notes
                if self._learn_failed_cells(result):
                    first = None
                    break
                first = first or (result, plan.notes)
                first[0].left_out = max(first[0].left_out, result.left_out)
            else:
                break
        return first or (result, plan.notes)

    def _learn_failed_cells(self, result: Result) -> bool:
        """After a late load it is unknown which cells failed. One that raises now is taken to have raised then."""
        for position, index in result.stumbled[:1] if result.verdict != "passed" else ():
            execution = self.history.executions[position]
            if not execution.observed and position != self.failure.position and len(execution.statements()) > index:
                stop = first_position(execution.source.tree.body[index])
                if execution.stopped_at != stop:
                    execution.stopped_at = stop
                    return True
        return False

    def files_edited_since(self) -> dict[str, str]:
        return {
            path: text
            for path, text in self.files.items()
            if text_of(path) != text and os.path.isdir(os.path.dirname(path))
        }

    def outdated_modules(self) -> list[str]:
        """The user's own whose files have changed, if the failing cell needs any module of theirs."""
        edited = [path for path, text in self.history.modules.in_use().items() if text_of(path) not in (text, None)]
        return edited if edited and self.planner().rests_on_users_modules() else []

    def run(self, plan: Plan, handover: Handover, limits: Limits, deadline: float, progress: Progress) -> Result:
        try:
            process = self.warm(limits.allowed)
        except OSError as error:
            raise UserError(
                say("Its process could not be started: {reason}.", reason=error.strerror or error)
            ) from None
        plan.job.device = self.device
        try:
            if self.device == "cuda":
                _check_gpu_memory(plan)
            return process.run(plan, handover, deadline, limits.most_bytes, progress)
        except TooLarge:
            raise
        except BaseException:  # its worker may still be running
            self.close()
            raise
        finally:
            if self.device == "cuda":  # that process does one job, and holds GPU memory until it ends
                self.close()


def _is_answer(result: Result) -> bool:
    return result.verdict == "reproduced" and not result.needs_values


def _gpu_held_in_words() -> str:
    held, total = held_and_total_bytes() or (0, 0)
    return say(
        "Your kernel holds {held} of the GPU's {total} until it restarts. After a restart, `%dltriage guard on` finds "
        "a bad index in the kernel itself.",
        held=size_in_words(held),
        total=size_in_words(total),
    )


def _check_gpu_memory(plan: Plan) -> None:
    if (figures := held_and_total_bytes()) and plan.weight_bytes > figures[1] - figures[0]:
        needed = size_in_words(plan.weight_bytes)
        raise UserError(
            say("It needs at least {needed} of GPU memory. {held}", needed=needed, held=_gpu_held_in_words())
        )


def _verdict_notes(result: Result, device: str, had_an_error: bool) -> list[str]:
    if (
        device == "cuda"
        and result.verdict == "not-possible"
        and result.error
        and "out of memory" in result.error.message
    ):
        return [say("It ran out of GPU memory in {place}. {held}", place=result.where, held=_gpu_held_in_words())]
    if result.verdict == "passed" and device == "cuda":
        return [say("A clean run proves nothing: the fault may need your trained weights or the same random numbers.")]
    if result.verdict == "passed":
        return [
            say(
                "A clean run proves nothing: the fault may need the GPU's arithmetic, its random numbers or your "
                "trained weights."
            )
        ]
    if result.verdict == "reproduced" or result.error is None:
        return []
    slots = {"place": result.where, "type": result.error.type, "message": shorten(result.error.message, 200)}
    if result.verdict == "not-possible" or not had_an_error:
        return [say("{place} could not be run again: {type}: {message}", **slots)]
    return [
        say("{place} raised {type}: {message}", **slots),
        say("That is not the error that you had, so it is not taken as the cause."),
    ]
