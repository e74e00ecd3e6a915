"""Replay a job under a recorder: past the failing step, and on through its cell."""

from __future__ import annotations

import ast
from collections.abc import Callable
from traceback import walk_tb

from dltriage.judge.recording import Place
from dltriage.messages import shorten
from dltriage.probes.errors import chain_of, message_of
from dltriage.probes.operators import operator_named
from dltriage.report import Error
from dltriage.rerun.child.progress import Enough, Progress
from dltriage.rerun.child.replay import Replay
from dltriage.rerun.child.trial.recorder import Recorder
from dltriage.rerun.job import Action, Job, Result
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.wrapping import is_user_frame


class TrialReplay(Replay):
    """It diagnoses nothing: the code that it runs has been rewritten."""

    def __init__(self, job: Job, data: str, progress: Progress) -> None:
        super().__init__(job, data, progress)
        self._recorder = Recorder(job, self.interpreter.namespace)
        self._recorder.on_going_on = progress.pass_goal
        self.interpreter.rewrite = self._recorder.instruments.rewrite
        self.interpreter.hurry_of_a_loop = progress.hurry_of_a_loop
        self._finish: Callable[[], None] = lambda: None
        if job.failure.framework == "torch":
            from dltriage.rerun.child.trial.operations import Operations

            operations = Operations(self._recorder, self.watch.marks)
            self.watch.through, self._finish = operations.run, operations.finish
            self.watch.may_halt = self._recorder.baseline is not None

    def _run_all(self) -> Result:
        try:
            result = self._run_until_enough()
        except Enough:
            result = Result("passed", got_past=True)
        self.progress.stop_counting()
        if self.watch.scan and self.watch.scan.gave_up and not self.progress.has_passed:
            return Result("passed", needs_values=True)
        self.watch.halts = False
        self._finish()
        self._recorder.conclude(result)
        return result

    def _at_a_fault(self, action: Action, fault: Exception) -> Result:
        """One of another kind lay behind the first."""
        found, known = Error(type(fault).__name__, str(fault)), self._recorder.trial.error
        return Result("different-error", None, found, self._place(action), got_past=found != known)

    def _run_until_enough(self) -> Result:
        previous, was_cut, was_brief = None, False, False
        for action in self.job.actions:
            if action.position != previous:
                self._enter_cell(previous := action.position)
            source = self.job.history.executions[action.position].source
            place, refused = Place(action.position, source.tree.body[action.index].lineno), refusals.Reasons()
            self._recorder.start_statement(place, action.is_suspect)
            try:
                self._run(action)
            except Enough:
                raise
            except BaseException as error:
                was_cut |= self.watch.loaders.was_cut or self.interpreter.was_cut
                if result := self._ending(action, error, refused.latest(), was_cut and self.progress.has_passed):
                    return result
                # It may need all of the training that was cut short, with or without the edit.
                if was_brief and not self._is_edited(action):
                    self.stumbles[:] = [found for found in self.stumbles if found[0] is not action]
            else:
                if self.watch.loaders.was_cut or self.interpreter.was_cut:
                    was_cut, was_brief = was_cut or self.progress.has_passed, True
                else:
                    self._recorder.recording.finished.add(place)
        return self.stumbles[0][1] if self.stumbles else Result("passed", got_past=True)

    def _is_edited(self, action: Action) -> bool:
        before = self.job.trial.before.get(action.position) if self.job.trial else None
        statement = self.job.history.executions[action.position].source.tree.body[action.index]
        return before is not None and ast.dump(statement) not in map(ast.dump, before.tree.body)

    def _ending(self, action: Action, error: BaseException, refusal: str | None, was_cut: bool) -> Result | None:
        """None where the replay goes on, as the real run did."""
        watch, has_passed = self.watch, self.progress.has_passed
        if (isinstance(error, SystemExit) and not error.code) or (watch.scan and watch.scan.gave_up):
            return Result("passed", got_past=True)
        error = watch.fault or error
        is_torchs = any(link is watch.raised for link in chain_of(error))
        found = Error(type(error).__name__, shorten(message_of(error), 400))
        is_about_range = (
            is_torchs and watch.call is not None and operator_named(watch.call[0]).is_range_error(found.message)
        )
        # Code that follows a loop that was cut short, or checks what the training reached, may fail for that alone.
        is_users_check = isinstance(error, AssertionError) and is_user_frame([*walk_tb(error.__traceback__)][-1][0])
        is_ours = refusal or is_users_check or isinstance(error, EOFError) or (was_cut and not is_about_range)
        if has_passed and is_ours:
            return Result("passed", got_past=True)
        result = Result("different-error", None, found, self._place(action), got_past=has_passed)
        result.is_about_range = is_about_range
        if refusal or (self.job.device == "cuda" and "out of memory" in found.message):
            result.verdict, result.error = "not-possible", Error("PermissionError", refusal) if refusal else found
        if self._decides(action):
            self._recorder.ended_with = chain_of(error)
            return result
        if action.finished:
            self.stumbles.append((action, result))
        return None
