"""What a user can ask for, in one place for the notebook and the command line."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dltriage.capture.failure import Failure, capture
from dltriage.capture.unrun_cells import unrun_writers
from dltriage.edits.places import starting_folder
from dltriage.edits.writefile import with_writing_cells
from dltriage.engine import diagnose
from dltriage.history.log import History
from dltriage.history.source import is_user_file
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import UserError, say
from dltriage.mismatch.case import Case
from dltriage.report import Finding, Patch, Report
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.job import FailureSummary
from dltriage.rerun.kept_batch import find_kept_batch
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import Limits, Runner
from dltriage.rerun.verdicts import breakage_in_words, extend_patch, leave_unverified, record_verdict, why_not_tried

if TYPE_CHECKING:
    from dltriage.export.exporting import Exported, Wish

MOST_EXTENSIONS = 5
LEAST_VERIFY_SECONDS = 30.0


class Investigation:
    """One failure, from its first card to a verified patch. It keeps none of the failure's frames."""

    def __init__(self, failure: Failure, fingerprints: FingerprintLog, position: int | None) -> None:
        case = Case(failure)
        self.report = diagnose(failure, case)
        self._device = case.rerun_device
        self._history = History(list(failure.history.executions))  # a cell that runs later is no part of this failure
        _place_patches(self.report.findings, self._history)
        self._runner: Runner | None = None
        if position is None:
            self.report.suggested_rerun = None
        else:
            summary = _summary_of(failure, position)
            kept = find_kept_batch(failure) if failure.is_device_assert else None
            self._runner = Runner(
                summary, failure.history, failure.namespace, fingerprints, self._device or "cuda", kept
            )
            self._runner.files = _files_as_they_ran(failure, self.report) if self.report.findings else {}

    def prepare(self, limits: Limits) -> None:
        """Start importing, so that a rerun answers quickly if it is asked for."""
        if self._runner and self.report.suggested_rerun:
            self._runner.warm(limits.allowed)

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def rerun(self, device: str | None, limits: Limits, progress: Progress, show: Callable[[], None]) -> None:
        """The finding is shown at once. Its patches are then tried, until one holds or the time is up."""
        if device == "cuda" and not cuda_in_use():
            raise UserError(say("This kernel has not used a GPU: use `%dltriage rerun cpu`."))
        self._require_runner().move_to(device or self.report.suggested_rerun or self._device or "cpu")
        try:
            if self._reproduce(limits, progress):
                show()
                budget = min(limits.seconds, max(LEAST_VERIFY_SECONDS, 3 * self.report.reruns[-1].seconds))
                self._verify_until_one_holds(replace(limits, seconds=budget), progress)
        except KeyboardInterrupt:
            pass
        finally:
            self.close()
        show()

    def verify(self, number: int, limits: Limits, progress: Progress) -> None:
        finding, patch = self._numbered(number)
        try:
            if self._require_runner().milestone is None:
                self._require_runner().move_to(self._device or "cpu")
                record, _ = self._require_runner().reproduce(limits, progress)
                self.report.reruns.append(record)
            if self._require_runner().milestone is None:
                leave_unverified(patch, why_not_tried(self.report.reruns[-1]))
            else:
                self._verify(finding, patch, limits, progress)
        except KeyboardInterrupt:
            leave_unverified(patch, say("Not verified: the run was interrupted."))
        finally:
            self.close()

    def export(self, wish: Wish, limits: Limits, progress: Progress) -> Exported:
        from dltriage.export.exporting import export

        wish.chosen_path()
        runner = self._runner or self._require_runner()
        try:
            if runner.milestone is None and self._device:
                runner.move_to(self._device)
                self._reproduce(limits, progress)
                if self.report.reruns[-1].outcome == "cancelled":
                    raise KeyboardInterrupt
            return export(runner, self.report, wish, limits, progress)
        except KeyboardInterrupt:
            raise UserError(say("The export was interrupted, and nothing was written.")) from None
        finally:
            self.close()

    def patch(self, number: int) -> Patch:
        return self._numbered(number)[1]

    def _numbered(self, number: int) -> tuple[Finding, Patch]:
        offered = [(finding, patch) for finding in self.report.findings for patch in finding.patches]
        if not offered and self.report.suggested_rerun:
            raise UserError(
                say(
                    "There is no patch yet. Find the cause first, with `%dltriage rerun {device}`.",
                    device=self.report.suggested_rerun,
                )
            )
        if not offered:
            raise UserError(say("This report has no patch."))
        if not 1 <= number <= len(offered):
            raise UserError(
                say("There is no patch {number}: this report has {count}.", number=number, count=len(offered))
            )
        return offered[number - 1]

    def _require_runner(self) -> Runner:
        if self._device is None:
            raise UserError(say("This failure depends on what your kernel holds, so a fresh process cannot repeat it."))
        if self._runner is None:
            raise UserError(say("This is no error of a cell that dltriage knows, so it cannot be run again."))
        return self._runner

    def _reproduce(self, limits: Limits, progress: Progress) -> bool:
        record, found = self._require_runner().reproduce(limits, progress)
        self.report.reruns.append(record)
        if found or (record.outcome in ("passed", "different-error") and record.device == self.report.suggested_rerun):
            is_gpus_turn = not found and record.device == "cpu" and self.report.restart_needed
            self.report.suggested_rerun = "cuda" if is_gpus_turn else None
        if found and found.findings:
            self.report.findings, self.report.notes = found.findings, found.notes
            _place_patches(self.report.findings, self._history)
        elif found:
            record.notes.insert(
                0,
                say("In the rerun the error is {type}: {message}", type=found.error.type, message=found.error.message),
            )
        return found is not None

    def _verify_until_one_holds(self, limits: Limits, progress: Progress) -> None:
        deadline = time.monotonic() + limits.seconds
        for finding in self.report.findings[:1]:
            for patch in list(finding.patches):
                if self._verify(finding, patch, replace(limits, seconds=deadline - time.monotonic()), progress):
                    break
                finding.patches.remove(patch)
                note = say(
                    'The patch "{title}" was tried and withdrawn. {reason}',
                    title=patch.title,
                    reason=patch.verification,
                )
                self.report.reruns[-1].notes.append(note)

    def _verify(self, finding: Finding, patch: Patch, limits: Limits, progress: Progress) -> bool:
        """Whether the patch still stands."""

        def checking(doing: str) -> None:
            progress(say("Checking the patch. {doing}", doing=doing))

        deadline, stands = time.monotonic() + limits.seconds, True
        try:
            for _ in range(MOST_EXTENSIONS):
                left = replace(limits, seconds=deadline - time.monotonic())
                result = self._require_runner().try_edits(patch.edits, left, checking)
                stands = record_verdict(patch, finding, result)
                if not extend_patch(patch, finding, result):
                    break
                _place_patches([finding], self._history)
            if patch.verified:
                patch.verified, proof = None, patch.verification  # an interrupt leaves it untried
                patch.verification = None
                broken = self._require_runner().broken_by(patch.edits, limits, checking)
                patch.verified = stands = broken is None
                patch.verification = breakage_in_words(broken) if broken else proof
        except TimeoutError:
            reason = say(
                "Not verified: the patched run did not reach the failing step in time. `%dltriage verify` allows "
                "longer."
            )
            leave_unverified(patch, reason)
        except UserError as obstacle:
            leave_unverified(patch, say("Not verified. {reason}", reason=obstacle))
        finding.patches.sort(key=lambda other: other.verified is False)
        return stands


def _place_patches(findings: list[Finding], history: History) -> None:
    """A file's edit learns which project it is of, and which cells write that file."""
    script = next((run for run in history.executions[:1] if run.source.is_script), None)
    for patch in (patch for finding in findings for patch in finding.patches):
        if any(edit.path for edit in patch.edits):
            folder = (script and script.folder) or starting_folder()
            edits = [replace(edit, folder=folder) if edit.path else edit for edit in patch.edits]
            patch.edits = with_writing_cells(edits, history)
            if not script and any(edit.path and not edit.follows_cell for edit in patch.edits):
                patch.edits = with_writing_cells(edits, History([*unrun_writers(history), *history.executions]))


def _files_as_they_ran(failure: Failure, report: Report) -> dict[str, str]:
    """A patch is compared with the very text that it was made for. `%run` leaves no module, but has frames."""
    sources = (frame.source for frame in failure.frames if frame.is_users)
    ran = {source.path: source.text for source in sources if source and not source.is_main}
    patched = {edit.path: edit.before for patch in report._patches for edit in patch.edits}
    texts = [*ran.items(), *failure.history.modules.in_use().items(), *patched.items()]
    return {os.path.abspath(path): text for path, text in texts if path and text is not None and is_user_file(path)}


def _summary_of(failure: Failure, position: int) -> FailureSummary:
    families = failure.assertion.families if failure.assertion else ()
    if failure.operation and failure.operation.operator.family:
        families = (failure.operation.operator.family,)
    in_loader = failure.came_from_worker or any(frame.module.endswith("data._utils.fetch") for frame in failure.frames)
    return FailureSummary(
        failure.error,
        position,
        failure.is_device_assert,
        families,
        failure.place,
        failure.came_from_worker,
        in_loader,
        failure.framework,
    )


def investigate_warning(
    warning: Exception, history: History, namespace: Mapping[str, Any] | None
) -> Investigation | None:
    """Only for a call in the user's own code: libraries leave weights out on purpose."""
    failure = capture(warning, history, namespace)
    if len(failure.frames) < 2 or not failure.frames[-2].is_users:
        return None
    found = Investigation(failure, FingerprintLog(), None)
    return found if found.report.findings else None


def triage(exception: BaseException, history: History, namespace: Mapping[str, Any] | None) -> Report:
    report = diagnose(capture(exception, history, namespace))
    _place_patches(report.findings, history)
    return report
