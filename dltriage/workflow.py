"""What a user can ask for, in one place for the notebook and the command line."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dltriage.capture.failure import Failure, capture
from dltriage.capture.symptom import Symptom, TrainingCheck
from dltriage.edits.project import place_in_project
from dltriage.engine import diagnose
from dltriage.history.log import History
from dltriage.history.source import is_user_file
from dltriage.history.training import latest_training
from dltriage.judge.ranking import after_rerun, after_trials
from dltriage.judge.repair import after_search, bar_after, with_a_question, with_the_turn
from dltriage.judge.verdict import Judgement
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import UserError, language, listing, say
from dltriage.mismatch.case import Case
from dltriage.mismatch.complaint import is_a_complaint, speaks_of_nan
from dltriage.probes import host_memory
from dltriage.render.privacy import note_secrets_among
from dltriage.report import CHECK, Edit, Error, Finding, Patch, Report, Rerun
from dltriage.rerun.checking import outcome_of_a_check, runners_for
from dltriage.rerun.edited import EditedRuns
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.kept_batch import find_kept_batch
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import Limits, Runner
from dltriage.rerun.search import Search
from dltriage.rerun.summary import summary_of
from dltriage.rerun.trials import Trials
from dltriage.rerun.verdicts import blame_in, extend_patch, leave_unverified, record, why_not_tried

if TYPE_CHECKING:
    from dltriage.export.exporting import Exported, Wish

MOST_EXTENSIONS = 5
ROOM_TO_WAIT = 2 * 2**30  # of free memory, beside a kernel that can still train
LEAST_VERIFY_SECONDS = 30.0
WITHOUT_FORK = 4  # times as long, as each of a trial's runs then imports the frameworks again
TRIAL_RUNS = 5  # the trials may take this many times as long as the rerun


class Investigation:
    """One failure, from its first card to a verified patch. It keeps none of the failure's frames."""

    def __init__(self, failure: Failure, fingerprints: FingerprintLog, position: int | None) -> None:
        case = Case(failure)
        for frame in failure.user_frames:
            note_secrets_among({} if frame.name == "<module>" else frame.locals)
        self.report, self.language = diagnose(failure, case), language()
        self._device = case.rerun_device
        self.history = History(list(failure.history.executions))  # a cell that runs later is no part of this failure
        place_in_project(self.report.findings, self.history)
        self.namespace, self.edits_tried, self.was_stopped = failure.namespace, 0, False
        self.frames = [(frame.source, frame.span[0]) for frame in failure.user_frames if frame.source and frame.span]
        self._runner: Runner | None = None
        self._found: Report | None = None  # by a rerun
        self._live = failure.history, fingerprints
        self._needs_a_check = position is not None and (failure.symptom is not None or is_a_complaint(failure))
        self._has_met_nan = self._needs_a_check and speaks_of_nan(failure)
        self._outdated: list[str] = []  # modules that the failure rests on, and whose files had changed before it
        if position is None:
            self.report.suggested_rerun = None
        else:
            summary = summary_of(failure, position)
            kept = find_kept_batch(failure) if failure.is_device_assert else None
            self._runner = Runner(
                summary, failure.history, failure.namespace, fingerprints, self._device or "cuda", kept
            )
            self._runner.files = _files_as_they_ran(failure, self.report) if self.report.findings else {}
            self._outdated = self._runner.outdated_modules()
            self._withhold_patches()

    def _withhold_patches(self) -> None:
        """The file may hold the fix already, and after a restart the same would be done twice."""
        if self._outdated and self.report.findings:
            for finding in self.report.findings:
                finding.patches = []
            note = say(
                "{files} changed after the import, and the kernel still runs the old code. Reload it or restart: until "
                "then there is no patch.",
                files=listing(f"`{os.path.basename(path)}`" for path in self._outdated),
            )
            self.report.notes = [*(other for other in self.report.notes if other != note), note]

    def prepare(self, limits: Limits, for_a_trial: bool = False) -> None:
        """Start importing, so that a rerun answers quickly if it is asked for."""
        has_room = self.report.restart_needed or host_memory.spare_bytes() > ROOM_TO_WAIT
        if self._runner and (self.report.suggested_rerun or for_a_trial) and has_room:
            self._runner.warm(limits.allowed)

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def rerun(self, device: str | None, limits: Limits, progress: Progress, show: Callable[[], None]) -> None:
        """The finding is shown at once. Every patch is then tried, for as long as the time lasts."""
        if device == "cuda" and not cuda_in_use():
            raise UserError(say("This kernel has not used a GPU: use `%dltriage rerun cpu`."))
        self._require_runner().move_to(device or self.report.suggested_rerun or self._device or "cpu")
        try:
            if self._reproduce(limits, progress) and not self._outdated:
                show()
                rerun = self.report.reruns[-1]
                least = LEAST_VERIFY_SECONDS * (1 if rerun.device == "cpu" and hasattr(os, "fork") else WITHOUT_FORK)
                budget = min(limits.seconds, max(least, TRIAL_RUNS * rerun.seconds))
                if self._require_runner().was_skimmed:  # a trial takes every step
                    budget = limits.seconds
                offered = [(finding, patch) for finding in self.report.findings for patch in finding.patches]
                self._try_all(offered, trials := self._trials(replace(limits, seconds=budget), progress))
                is_refuted = any(patch.verdict in ("fails", "hides") for _, patch in offered[:1])
                self._search_for_a_repair(trials, is_refuted, limits, progress, show)
            self.was_stopped = self.report.reruns[-1].outcome == "cancelled"
        except KeyboardInterrupt:
            self.was_stopped = True
        finally:
            self.close()
        show()

    def verify(self, number: int, limits: Limits, progress: Progress) -> None:
        finding, patch = self._numbered(number)
        try:
            if reason := self._why_not_reproduced(limits, progress):
                leave_unverified(patch, reason)
            else:
                self._try_all([(finding, patch)], self._trials(limits, progress))
                if patch.verified and finding.confidence == "confirmed":
                    self.report.suggested_rerun = None  # it has nothing more to tell
        except KeyboardInterrupt:
            leave_unverified(patch, say("Not verified: the run was interrupted."))
        finally:
            self.close()

    def judge(self, edits: list[Edit], title: str, limits: Limits, progress: Progress) -> Judgement:
        """Put anyone's edit to the test of our own patches. One that mends becomes the card's first."""
        try:
            if reason := self._why_not_reproduced(limits, progress):
                return Judgement("unsure", [reason])
            judgement, _ = self._judged(self._trials(limits, progress), edits, self.report.findings)
        except KeyboardInterrupt:
            return Judgement("unsure", [say("Not verified: the run was interrupted.")])
        finally:
            self.close()
        if judgement.verdict == "mends":
            if not self.report.findings:
                self.report.findings.append(Finding("judged-edit", "possible", say("This edit mends the failure")))
            finding, patch = self.report.findings[0], Patch(title, edits)
            finding.patches = [patch, *(other for other in finding.patches if other.edits != edits)]
            record(patch, finding, judgement)
        return judgement

    def trial_of(self, edits: list[Edit], limits: Limits, progress: Progress) -> tuple[Judgement, bool]:
        """With whether the edit could be run at all. It leaves the card alone, and the process waiting."""
        try:
            reason = self._why_not_reproduced(limits, progress)
        except UserError as obstacle:
            reason = say("Not verified. {reason}", reason=obstacle)
        if reason:
            return Judgement("unsure", [reason]), False
        return self._judged(self._trials(limits, progress), edits, self.report.findings)[0], True

    def place_patches(self) -> None:
        place_in_project(self.report.findings, self.history)

    def edit_of(self, cell: int, text: str) -> Edit:
        """The edit that gives `In [cell]` this text."""
        for run in reversed(self.history.executions):
            if run.source.cell == cell:
                return Edit(cell, run.source.cell_id, None, run.source.text, text)
        raise UserError(say("No cell In [{cell}] ran before this failure.", cell=cell))

    def export(self, wish: Wish, limits: Limits, progress: Progress) -> Exported:
        from dltriage.export.exporting import export

        wish.chosen_path()
        if self._runner and self._runner.failure.check:
            raise UserError(say("An export reproduces an error, and this card is of a check of the training."))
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

    def _check_or_reproduce(self, limits: Limits, progress: Progress) -> tuple[Rerun, Report | None]:
        """An error that only says that training went wrong is looked into by a check of that training."""
        own, (history, fingerprints) = self._require_runner(), self._live
        training = latest_training(self.history) if self._needs_a_check else None
        if training is None:
            return own.reproduce(limits, progress)
        for runner in runners_for(training, history, self.namespace, fingerprints, self._has_met_nan):
            self._require_runner().hand_to(runner)
            self._runner = runner
            rerun, found = runner.reproduce(limits, progress)
            if rerun.outcome != "passed":
                break
        if self.report.error.type == CHECK:
            self.report.error = Error(CHECK, outcome_of_a_check(rerun, found, runner.failure))
        elif found is None:
            runner.hand_to(own)
            self._runner = own
            return own.reproduce(limits, progress) if rerun.outcome != "cancelled" else (rerun, None)
        return rerun, found

    def _reproduce(self, limits: Limits, progress: Progress) -> bool:
        rerun, found = self._check_or_reproduce(limits, progress)
        self._found = found
        self.report.reruns.append(rerun)
        if found or (rerun.outcome in ("passed", "different-error") and rerun.device == self.report.suggested_rerun):
            is_gpus_turn = not found and rerun.device == "cpu" and self.report.restart_needed
            self.report.suggested_rerun = "cuda" if is_gpus_turn else None
        if found and found.findings:
            self.report.findings, self.report.notes = after_rerun(self.report.findings, found.findings), found.notes
            place_in_project(found.findings, self.history)
            self._withhold_patches()
        elif found:
            rerun.notes.insert(
                0,
                say("In the rerun the error is {type}: {message}", type=found.error.type, message=found.error.message),
            )
        return found is not None

    def _why_not_reproduced(self, limits: Limits, progress: Progress) -> str | None:
        """An edit can be tried only on a failure that a rerun has had too."""
        runner = self._require_runner()
        if runner.milestone is None:
            runner.move_to(self._device or "cpu")
            rerun, self._found = self._check_or_reproduce(limits, progress)
            self.report.reruns.append(rerun)
        return why_not_tried(self.report.reruns[-1]) if self._require_runner().milestone is None else None

    def _try_all(self, offered: list[tuple[Finding, Patch]], trials: Trials) -> None:
        questioned: list[Patch] = []
        try:
            for finding, patch in offered:
                for _ in range(MOST_EXTENSIONS):
                    judgement, again = self._judged(trials, patch.edits, [finding])
                    if not extend_patch(patch, finding, again):
                        break
                    place_in_project([finding], self.history)
                if judgement.verdict != "unsure" or patch.verdict != "mends":
                    record(patch, finding, judgement)
                    questioned += [patch] * judgement.is_doubt
                if judgement.verdict == "fails":
                    note = say(
                        'The patch "{title}" was tried and withdrawn. {reason}',
                        title=patch.title,
                        reason=patch.verification,
                    )
                    self.report.reruns[-1].notes.append(note)
        finally:
            self.report.findings = after_trials(self.report.findings, questioned)

    def _search_for_a_repair(
        self, trials: Trials, is_refuted: bool, limits: Limits, progress: Progress, show: Callable[[], None]
    ) -> None:
        """`is_refuted` says that the patch for the leading cause has failed."""
        findings, runs, leads = self.report.findings, trials.runs, trials.runs.runner.leads
        if leads is None:
            return
        is_of_values = leads.topic == "values" or leads.is_about_nan
        if not (bar := bar_after(findings, is_of_values, leads.has_telltale and not is_refuted)):
            return
        show()
        runs.limits, runs.deadline, runs.progress = limits, time.monotonic() + limits.seconds, progress
        search = Search(trials, blame_in(findings), bar)
        try:
            search.run(leads)
        finally:
            findings = after_search(findings, search.mending, search.survivors)
            findings = findings if search.mending else with_a_question(findings, search.doubted)
            if findings and search.turn and findings[0].confidence != "confirmed":
                findings[0] = with_the_turn(findings[0], search.turn)
            self.report.findings, self.edits_tried = findings, search.tried
            if search.mending or search.doubted:
                place_in_project(self.report.findings, self.history)

    def _trials(self, limits: Limits, progress: Progress) -> Trials:
        return Trials(EditedRuns(self._require_runner(), limits, _checking(progress)))

    def _judged(self, trials: Trials, edits: list[Edit], own: list[Finding]) -> tuple[Judgement, Finding | None]:
        """`own` starts with the cause that the edit is meant for."""
        leaders = (self._found or self.report).findings[:1]
        is_leaders = bool(own and leaders) and own is not self.report.findings and own[0].rule == leaders[0].rule
        blame = replace(blame_in(leaders), wrong_value=None) if is_leaders else blame_in(leaders)
        try:
            return trials.judge(edits, next(iter(own), None), blame)
        except TimeoutError:
            reason = say(
                "Not verified: the patched run did not reach the failing step in time. `%dltriage verify` allows "
                "longer."
            )
        except UserError as obstacle:
            reason = say("Not verified. {reason}", reason=obstacle)
        return Judgement("unsure", [reason]), None


def _checking(progress: Progress) -> Progress:
    return lambda doing: progress(say("Checking the patch. {doing}", doing=doing))


def _files_as_they_ran(failure: Failure, report: Report) -> dict[str, str]:
    """A patch is compared with the very text that it was made for. `%run` leaves no module, but has frames."""
    sources = (frame.source for frame in failure.frames if frame.is_users)
    ran = {source.path: source.text for source in sources if source and not source.is_main}
    patched = {edit.path: edit.before for patch in report._patches for edit in patch.edits}
    texts = [*ran.items(), *failure.history.modules.in_use().items(), *patched.items()]
    return {os.path.abspath(path): text for path, text in texts if path and text is not None and is_user_file(path)}


def investigate_training(history: History, namespace: Mapping[str, Any], fingerprints: FingerprintLog) -> Investigation:
    """Its `rerun` is the check."""
    training = latest_training(history)
    if training is None or "torch" not in sys.modules:
        raise UserError(say("There is no training to check: nothing that has run here trains a PyTorch model."))
    past = History(history.executions[: training.position + 1])
    found = Investigation(capture(TrainingCheck(Symptom("")), history, namespace), fingerprints, training.position)
    found.history, found.report.error = past, Error(CHECK, say("The check of the training could not be completed"))
    found.report.suggested_rerun = "cpu"
    return found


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
    place_in_project(report.findings, history)
    return report
