"""Replay a job's statements, and judge how they end."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import io
import itertools
import linecache
import os
import pickle
import re
import sys
import tokenize
import types
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dltriage.capture.assertions import is_a_kernels_check
from dltriage.capture.failure import Failure, capture
from dltriage.engine import diagnose, find_leads
from dltriage.history.frames import frames_of, running_frame
from dltriage.history.source import is_user_file
from dltriage.judge.ranking import doubt
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case
from dltriage.mismatch.range import range_mismatch_in
from dltriage.probes.errors import cause_of, chain_of, message_of, traceback_of
from dltriage.probes.objects import class_name
from dltriage.probes.operators import is_out_of_range
from dltriage.probes.randomness import STREAMS, read_state
from dltriage.probes.tensors import reading_the_gpu, weight_shapes
from dltriage.report import Error
from dltriage.rerun.child.progress import FETCHED_AHEAD, Enough, Progress
from dltriage.rerun.child.statements import Interpreter
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.contents import contents_of, first_difference
from dltriage.rerun.job import (
    EVERY_STATEMENT,
    KEPT_BATCH,
    KEPT_WEIGHTS,
    SET_BY_THE_MODEL,
    Action,
    Job,
    Milestone,
    Result,
)
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.wrapping import user_frame

if TYPE_CHECKING:
    from dltriage.rerun.child.check.examiner import Examiner
    from dltriage.rerun.child.watch import Watch


def _is_quick_to_import(module: str) -> bool:
    """A library that the replay did not need is left out. The user's own files are what the tracer is after."""
    if module in sys.modules:
        return True
    try:
        spec = importlib.util.find_spec(module.partition(".")[0])
    except (ImportError, ValueError):
        return False
    places = (
        [spec.origin or "", *(os.path.join(at, "__init__.py") for at in spec.submodule_search_locations or ())]
        if spec
        else []
    )
    return any(map(is_user_file, places))


def _write_files(files: dict[str, str]) -> None:
    """Into the overlay, each in the encoding that it declares."""
    for path, text in files.items():
        encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode(errors="replace")).readline)
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding=encoding) as file:
            file.write(text)
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    importlib.invalidate_caches()


def _watch_for(job: Job) -> type[Watch]:
    if job.failure.framework == "torch":
        from dltriage.rerun.child.watch import Watch

        return Watch
    from dltriage.rerun.child.plain_watch import PlainWatch

    return PlainWatch  # type: ignore[return-value]  # it has the same members, and cannot inherit from torch


class _Unlike(Exception):
    """The rerun has failed, but on something other than what the kernel had."""


class Replay:
    def __init__(self, job: Job, data: str, progress: Progress) -> None:
        self.job, self.progress = job, progress
        self.streams, self.interpreter = Streams(), Interpreter(job.history)
        _write_files(job.files)
        with open(data, "rb") as file:
            self.handed: dict[str, Any] = pickle.load(file)
        self.watch = _watch_for(job)(job, self.streams, progress)
        if job.must_pass and job.must_pass.action == EVERY_STATEMENT:  # what worked must not come to broadcast either
            warnings.filterwarnings("error", "Using a target size")
        self.examiner: Examiner | None = None
        self._was_stopped = False
        if job.failure.check:
            progress.keeps_steps_whole, self.interpreter.hurry_of_a_loop = True, progress.hurry_of_a_loop
        if job.failure.check and not (job.trial and job.trial.baseline is None):  # a baseline goes on past any fault
            from dltriage.rerun.child.check import examiner

            self.examiner = examiner.Examiner(job, self.interpreter.namespace, self.watch, progress)
            self.watch.examine = self.examiner.around
        self.stumbles: list[tuple[Action, Result]] = []

    def run(self) -> Result:
        reaching_out: set[str] = set()
        if self.job.notes_files:
            refusals.on_reaching_out = lambda: reaching_out.update(self._running_callee())
        with self.watch, reading_the_gpu(self.job.device == "cuda"):
            try:
                result = self._run_all()
            except Enough:
                result = Result("passed", got_past=True)
            except _Unlike as difference:
                result = Result("not-possible", notes=[str(difference)])
            if self.examiner and result.verdict == "passed":
                result = self._after_the_check(self.examiner, result)
        self.progress.stop_counting()
        if scan := self.watch.scan:
            # What all the steps up to the failing one would have taken.
            batches, result.skipped = result.milestone.batches if result.milestone else 1, self.watch.loaders.skipped
            run = 1 if self.job.kept else batches - result.skipped
            result.left_out = scan.placeholders.left_out * max(1, batches) // max(1, run)
        result.notes += refusals.notes_on_protection()
        result.reaching_out = sorted(reaching_out)
        result.stumbled = [(action.position, action.index) for action, _ in self.stumbles]
        result.first_error = self.stumbles[0][1].error if self.stumbles else None
        return result

    def _after_the_check(self, examiner: Examiner, result: Result) -> Result:
        self.progress.stop_counting()
        examiner.conclude(has_ended=not self._was_stopped)
        if examiner.scene.fault is None:
            result.checked = examiner.account()
            return result
        return self._at_a_fault(examiner.action, examiner.scene.fault)

    def _at_a_fault(self, action: Action, fault: Exception) -> Result:
        return self._judge(action, fault)

    def _running_callee(self) -> list[str]:
        node = running_frame(frame, self.job.history).node if (frame := user_frame()) else None
        return [ast.unparse(node.func)] if isinstance(node, ast.Call) else []

    def _run_all(self) -> Result:
        previous = None
        for action in self.job.actions:
            if action.position != previous:
                self._enter_cell(previous := action.position)
            refused = refusals.Reasons()
            try:
                self._run(action)
            except Enough:
                break
            except BaseException as error:
                if isinstance(error, SystemExit) and not error.code and action is self.job.actions[-1]:
                    break  # how a script ends well
                if self.examiner and (self.progress.has_passed or self.examiner.scene.fault):
                    break  # what follows may need the steps that were left out
                if self.watch.loaders.missed_kept_batch or (self.watch.scan and self.watch.scan.gave_up):
                    return Result("passed", needs_values=True)
                result = self._judge(action, error)
                is_explained = result.report and result.report["findings"]
                is_unknown = result.verdict == "different-error" or self.job.is_first_run
                if is_unknown and not is_explained and (reason := refused.latest()):
                    result = replace(
                        result, verdict="not-possible", error=Error("PermissionError", reason), report=None
                    )
                if result.verdict == "reproduced" or self._decides(action):
                    return self._blame_obstacle(result)
                if action.finished:
                    self.stumbles.append((action, result))
        if self.stumbles and self.job.must_pass:  # a patched statement that raises has not been shown to work
            return self.stumbles[0][1]
        return Result("passed", got_past=True)

    def _decides(self, action: Action) -> bool:
        """Whether an error in it ends the job. One in an earlier statement may have ended only its cell."""
        goal = self.job.must_pass
        is_past = goal is not None and (0, 0) <= goal.action <= (action.position, action.index)
        is_checked = self.examiner is not None and action.is_suspect
        return is_past or is_checked or self.job.is_first_run or action is self.job.actions[-1]

    def _enter_cell(self, position: int) -> None:
        execution = self.job.history.executions[position]
        if execution.observed:
            self.streams.restore(execution.random_states)
        with contextlib.suppress(OSError):
            os.chdir(execution.folder or self.job.folder)

    def _run(self, action: Action) -> None:
        execution, watch, goal = self.job.history.executions[action.position], self.watch, self.job.must_pass
        self.interpreter.namespace.update({name: self.handed[name] for name in action.hand_over})
        watch.handed_names = (watch.handed_names | set(action.hand_over)) - set(action.changes)
        watch.unfaithful_names -= set(action.hand_over)
        if action.after_gap:
            self.streams.exact -= execution.streams_used if execution.observed else self.streams.exact
        self.progress.start_statement(
            self._place(action), goal if goal and goal.action == (action.position, action.index) else None
        )
        self.progress.tell(say("Running {place}", place=self._place(action)))
        watch.start_statement(halts=self.job.failure.is_device_assert and action.finished)
        watch.loaders.start_statement(action.brief)
        if self.job.kept and action is self.job.actions[-1]:
            watch.loaders.kept = self.job.kept, self.handed.pop(KEPT_BATCH)
        unknown = {stream: read_state(stream) for stream in STREAMS if stream not in {"torch", *self.streams.exact}}
        self.streams.reshuffled = False
        self.streams.strayed, withheld, refusals.withheld = False, refusals.withheld, set()
        if action.is_suspect and KEPT_WEIGHTS in self.handed:
            for name, weights in self.handed.pop(KEPT_WEIGHTS).items():
                with contextlib.suppress(KeyError, RuntimeError):
                    self.interpreter.namespace[name].load_state_dict(weights)
        if self.examiner:
            self.examiner.start_statement(action)
        try:
            self._was_stopped = True
            self.interpreter.run(action.position, action.index, action.brief)
            self._was_stopped = False
        finally:
            drew = any(
                stream not in self.streams.exact and read_state(stream) != state for stream, state in unknown.items()
            )
            watch.lost_random_numbers = drew or self.streams.strayed or action.uses_entropy
            was_cut = watch.loaders.was_cut or self.interpreter.was_cut
            self.streams.exact -= self.streams.exact if was_cut else set()
            differs = (
                watch.lost_random_numbers or was_cut or refusals.withheld or watch.unfaithful_names & set(action.reads)
            )
            refusals.withheld |= withheld
        watch.unfaithful_names -= set(action.changes)
        watch.unfaithful_names |= set(action.changes) if differs else set()
        watch.raise_fault()
        if self.examiner:
            self.examiner.end_statement(action, was_cut)
        if goal and goal.action == (action.position, action.index):
            self.progress.pass_goal()

    def _place(self, action: Action) -> str:
        source = self.job.history.executions[action.position].source
        return say("{place} line {line}", place=source.name, line=source.tree.body[action.index].lineno)

    def _judge(self, action: Action, error: BaseException) -> Result:
        watch, progress = self.watch, self.progress
        watch.halts, got_past = False, progress.has_passed
        progress.stop_counting()
        if all(link is not watch.raised for link in chain_of(error)):
            watch.call = None  # that call failed earlier, and its error was handled
        operation = watch.call[0] if watch.call else "backward" * bool(self.examiner)
        milestone = Milestone(
            (action.position, action.index), progress.steps, progress.batches, operation, progress.calls[operation]
        )
        progress.start_statement("", None)
        history = self.job.history
        executions, history.executions = history.executions, history.executions[: action.position + 1]
        failure = capture(error, history, self.interpreter.namespace, observer=watch, first=watch.fault)
        same = self._is_the_failure(action, failure)
        result = Result(
            "reproduced" if same else "different-error", None, failure.error, self._place(action), got_past=got_past
        )
        result.hidden_by = self._stray_error(error, failure)
        if not same and self.job.device == "cuda" and "out of memory" in failure.message:
            return Result("not-possible", error=failure.error, where=result.where)
        if same and not self.job.must_pass and (difference := self._unlike_the_kernels()):
            raise _Unlike(difference)
        if same or (self.job.must_pass and self._decides(action)):
            self._diagnose(action, failure, result, milestone)
        else:
            history.executions = executions
        return result

    def _stray_error(self, last: BaseException, failure: Failure) -> Error | None:
        """One that a `finally` or an `except` ran into after the failure, and did not mean to raise."""
        if type(last) is type(failure.exception) or cause_of(last):
            return None
        frames = frames_of(traceback_of(last), self.job.history)
        is_meant = any(frame.is_users and isinstance(frame.node, ast.Raise) for frame in frames[-1:])
        return None if is_meant else Error(class_name(last), message_of(last))

    def _unlike_the_kernels(self) -> str | None:
        """A model is made anew from files and modules, which may have been edited since."""
        for name, theirs in self.job.models.items():
            for key, shape in weight_shapes(self.interpreter.namespace.get(name)).items():
                if theirs.get(key, shape) != shape:
                    return say(
                        "Made anew, `{name}` has the shape {new}, and in your kernel {old}. A file or a module that "
                        "it is made from has changed since.",
                        name=f"{name}.{key}",
                        new=list(shape),
                        old=list(theirs[key]),
                    )
        return None

    def _other_contents(self) -> str | None:
        """As from the order of a set, from unseeded random numbers, or from a file that has changed."""
        known = () if self.job.must_pass else self.job.contents.items()
        made = ((contents_of(self.interpreter.namespace.get(name), name), theirs) for name, theirs in known)
        return next(filter(None, itertools.starmap(first_difference, made)), None)

    def _diagnose(self, action: Action, failure: Failure, result: Result, milestone: Milestone) -> None:
        self.progress.tell(say("Tracing the cause"))
        execution = self.job.history.executions[action.position]
        top = (frame for frame in failure.frames if frame.name == "<module>")  # not a function of the same cell
        stops = [frame.span for frame in top if frame.source is execution.source and frame.span]
        execution.stopped_at = stops[-1][:2] if stops else execution.stopped_at
        self._fill_namespace(action)
        case = Case(failure)
        differs, report = self._other_contents(), diagnose(failure, case)
        if differs:
            note = say(
                "Made anew, `{name}` holds other values than in your kernel, so the rows and values here may not be "
                "yours.",
                name=differs,
            )
            result.notes.append(note)
            doubt(report.findings)
        result.report, result.milestone = report._to_whole_dict(), milestone
        wants_leads = self.job.wants_leads and (failure.symptom is None or failure.operation is not None)
        result.leads = find_leads(case, report) if wants_leads else None
        mismatch = range_mismatch_in(case)
        if mismatch and mismatch.batch:
            milestone.rows = mismatch.batch.rows
        if self.job.kept:  # without the steps before it, only the end of a pass shows that it has been reached
            is_placed = mismatch and mismatch.batch and mismatch.batch.batch.number
            milestone.batches = milestone.batches + FETCHED_AHEAD if is_placed else sys.maxsize
            result.needs_values = mismatch is None or mismatch.is_example or mismatch.batch is None
        if self.watch.loaders.skipped and not self.job.failure.in_loader and not (mismatch and mismatch.batch):
            result.verdict = "different-error"  # the loop's own counts are not those of the real run
        if self.watch.scan and self.watch.leaked and mismatch and mismatch.rests_on_model_outputs:
            result.needs_values = True
        if mismatch and mismatch.batch and self.streams.reshuffled and execution.observed:
            result.notes.append(say("The rerun shuffled with other random numbers, so its batches differ from yours."))
        if action.position != self.job.failure.position:
            result.notes.append(
                say("The fault was launched in {place}, before the cell that raised.", place=result.where)
            )

    def _fill_namespace(self, last: Action) -> None:
        """The tracer looks at variables that the replay itself did not need."""
        namespace = self.interpreter.namespace
        for name, value in self.handed.items():
            namespace.setdefault(name, value)
        for position, index, names in self.job.definitions:
            node = self.job.history.executions[position].source.tree.body[index] if position <= last.position else None
            module = getattr(node, "module", None) or next((item.name for item in getattr(node, "names", [])), None)
            is_cheap = not getattr(node, "decorator_list", None) if module is None else _is_quick_to_import(module)
            if node and is_cheap and not all(name in namespace for name in names):
                with contextlib.suppress(Exception):
                    self.interpreter.run(position, index)
            elif isinstance(node, ast.Import):  # it is enough to know that the name is a library's
                namespace.update({name: types.ModuleType(name) for name in names if name not in namespace})

    def _is_the_failure(self, action: Action, failure: Failure) -> bool:
        summary, operation = self.job.failure, failure.operation
        if self.watch.loaders.skipped and not summary.in_loader:
            if operation is None or operation.operator.family not in SET_BY_THE_MODEL:
                return False
        if self.job.is_first_run or summary.check:
            return self.job.is_first_run or failure.symptom is not None
        if failure.is_device_assert:  # on the GPU, in a kernel that has no check before its launch
            return summary.is_device_assert and action.finished
        if not summary.is_device_assert:
            alike = re.sub(r"\d+", "", failure.error.message) == re.sub(r"\d+", "", summary.error.message)
            # The GPU, and a loader's worker, word the same error differently.
            # From torch 2.8 a kernel that lacks a dtype raises a subclass of RuntimeError, but not on every device.
            types_met = {failure.error.type, summary.error.type}
            same_type = len(types_met) == 1 or types_met == {"RuntimeError", "NotImplementedError"}
            if summary.came_from_worker:  # it also batches by other code, into shared memory
                modules = {frame.module.rpartition(".")[2] for frame in failure.frames if frame.package == "torch"}
                return action.is_suspect and "fetch" in modules and (same_type or "collate" in modules)
            same_place = failure.place == summary.place and failure.error.type != "NameError"
            refused = failure.refusal is not None and failure.refusal.operator.family in summary.families
            if self.job.notes_files and operation and operation.operator.family in summary.families:
                refused |= operation.operator.is_range_error(failure.message)  # a scan words it differently
                same_place |= refused
            return action.is_suspect and ((same_type and alike) or ((same_type or refused) and same_place))
        if operation is None or operation.operator.family is None:  # the table of operators lacks it
            is_of_indices = "index" in (summary.families or ["index"]) and is_out_of_range(failure.message)
            is_checked = is_of_indices or (not summary.families and is_a_kernels_check(failure.message))
            return action.finished and action.is_suspect and operation is not None and is_checked
        if not action.finished or not operation.operator.is_range_error(failure.message):
            return False
        agrees = not summary.families or operation.operator.family in summary.families
        has_checked_operand = next(operation.operator.checks(operation.arguments), None) is not None
        return agrees and has_checked_operand and (action.is_suspect or self.watch.fault is not None)

    def _blame_obstacle(self, result: Result) -> Result:
        """When a statement that the failing one needs could not be replayed, that is the news."""
        if result.verdict != "different-error" or result.error is None or result.error.type != "NameError":
            return result
        action, result = self.stumbles[0] if self.stumbles else (None, result)
        if action is None or not action.is_suspect or (result.error and result.error.type == "NameError"):
            result.verdict = "not-possible"
        return result


class PlainReplay(Replay):
    """For code that has been rewritten, of which no diagnosis can be made."""

    def _judge(self, action: Action, error: BaseException) -> Result:
        self.watch.halts, error = False, self.watch.fault or error
        found = Error(type(error).__name__, shorten(message_of(error), 400))
        return Result("different-error", None, found, self._place(action), got_past=self.progress.has_passed)
