"""The process of `dltriage run train.py`. It runs the script as Python would, as one long cell."""

from __future__ import annotations

import builtins
import contextlib
import functools
import json
import os
import signal
import sys
import types
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dltriage.cli import ranks
from dltriage.cli.request import RunRequest, script_text
from dltriage.cli.shadowing import scripts_own_imports
from dltriage.history.frames import frames_of
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.journal.entry import Cell
from dltriage.journal.watched import Journal, is_supported
from dltriage.messages import UserError, harmless, say, set_language
from dltriage.probes.imports import when_imported
from dltriage.probes.randomness import STREAM_MODULES, read_state
from dltriage.probes.skipped_weights import SkippedWeights
from dltriage.report import Report
from dltriage.rerun.leftovers import end_with_parent

if TYPE_CHECKING:
    from dltriage.rerun.fingerprint_log import FingerprintLog
    from dltriage.workflow import Investigation


def run(options: str, folder: str, preloaded: set[str]) -> None:
    request = RunRequest(**json.loads(options))
    set_language(request.language)
    path = os.path.abspath(request.file)
    execution = Execution(Source(script_text(path), path=path, is_script=True), folder=os.getcwd())
    journal = _start_journal(folder, execution.source.text, path)
    for stream, module in STREAM_MODULES.items():  # an import draws nothing, so this is the state at the start
        when_imported(module, functools.partial(_note_state, execution, stream))
    if request.guard:
        from dltriage.guarding.switch import switch

        switch.set(True)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins, __loader__=SourceFileLoader("__main__", path))
    sys.argv[:] = [request.file, *request.arguments]
    history, pid = History([execution], list(sys.argv)), os.getpid()
    SkippedWeights(functools.partial(_tell_of_skipped_weights, history)).start()
    try:
        with scripts_own_imports(os.path.dirname(os.path.realpath(path)), preloaded):
            exec(compile(execution.source.text, path, "exec", dont_inherit=True), vars(main))
    except Exception as error:
        error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
        if os.getpid() == pid:
            with harmless():
                _save(_Failed(request, history, vars(main), journal, folder).examine(error), folder)
        else:
            _print_traceback(error)
        sys.exit(1)
    except SystemExit as leaving:
        if leaving.code and journal and os.getpid() == pid:  # it may have caught its error, and printed it
            with harmless():
                if report := _from_output(journal):
                    _save(report, folder)
        if leaving.code or not request.check:
            raise
    if request.check and os.getpid() == pid and ranks.own_rank() is None:
        with harmless():
            _check(request, history, vars(main), folder)


def _check(request: RunRequest, history: History, names: dict[str, Any], folder: str) -> None:
    from dltriage.cli.script_follow_up import follow_up
    from dltriage.workflow import investigate_training

    _flush()
    try:
        found = investigate_training(history, names, _note_the_end(history, names))
    except UserError as nothing:
        print(f"dltriage: {nothing}", file=sys.stderr)
        return
    follow_up(found, replace(request, rerun=True))
    _save_brief(found, request, folder)
    _save(found.report, folder)
    sys.exit(130 if found.was_stopped else bool(found.report.findings))


def _note_the_end(history: History, names: dict[str, Any]) -> FingerprintLog:
    from dltriage.rerun.fingerprint_log import FingerprintLog, names_in_cell

    execution, fingerprints = history.executions[0], FingerprintLog()
    execution.streams_used = frozenset(
        stream for stream, state in execution.random_states.items() if read_state(stream) != state
    )
    fingerprints.note(names_in_cell(execution.source.text), names, 1, first_seen=1)
    return fingerprints


def _save_brief(found: Investigation, request: RunRequest, folder: str) -> None:
    if request.for_agent:
        from dltriage.assistant.consultation import Consultation
        from dltriage.cli.output import BRIEF

        Path(folder, BRIEF).write_text(Consultation(found).brief(for_agent=request.file), "utf-8", "replace")


def _from_output(journal: Journal) -> Report | None:
    _flush()
    if "Traceback (most recent call last)" not in (output := journal.output()):
        return None
    from dltriage.explaining.logs import explain_text

    report = explain_text(output)
    return report if report.findings else None


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__):
        with contextlib.suppress(Exception):  # the script may have put anything there
            stream.flush()  # type: ignore[union-attr]


def _start_journal(folder: str, text: str, path: str) -> Journal | None:
    with contextlib.suppress(OSError, AttributeError):
        end_with_parent()  # whoever kills `dltriage run` means the script
        if is_supported():
            is_shared = os.path.sameopenfile(1, 2)  # then both go by way of the keeper, to stay in order
            journal = Journal(folder, [folder], (1, 2) if is_shared else (2,))
            journal.begin(Cell(text, path))
            return journal
    return None


def _note_state(execution: Execution, stream: str, _: object) -> None:
    if (state := read_state(stream)) is not None:
        execution.random_states[stream] = state


def _print_traceback(error: BaseException) -> None:
    sys.excepthook(type(error), error, error.__traceback__)


def _save(report: Report, folder: str) -> None:
    _flush()
    draft = Path(folder, "report.part")
    draft.write_text(json.dumps(report._to_whole_dict()))
    draft.rename(draft.with_suffix(".json"))


def _tell_of_skipped_weights(history: History, error: Exception) -> None:
    from dltriage import workflow
    from dltriage.cli.output import card_text

    with harmless():
        if found := workflow.investigate_warning(error, history, None):
            print(card_text(found.report), file=sys.stderr)


class _Failed:
    def __init__(
        self, request: RunRequest, history: History, names: dict[str, Any], journal: Journal | None, folder: str
    ) -> None:
        self._request, self._history, self._names, self._journal = request, history, names, journal
        self._folder = folder

    def examine(self, error: Exception) -> Report:
        rank = ranks.own_rank()
        if rank is not None:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the launcher sends it as soon as another rank has ended
            if echo := ranks.as_echo(error):
                return echo
            ranks.claim_first_failure()
        _flush()
        _print_traceback(error)
        if self._journal:
            self._journal.output()  # it returns when the traceback has been passed on
        return self._investigate(error, may_rerun=rank is None)

    def _investigate(self, error: Exception, may_rerun: bool) -> Report:
        from dltriage.capture.failure import capture
        from dltriage.cli.script_follow_up import follow_up
        from dltriage.probes.frameworks import is_any_in_use
        from dltriage.workflow import Investigation

        execution = self._history.executions[0]
        outermost = frames_of(error.__traceback__, self._history)[:1]
        execution.stopped_at = outermost[0].span[:2] if outermost and outermost[0].span else (0, 0)
        fingerprints = _note_the_end(self._history, self._names)
        failure = capture(error, self._history, self._names, self._journal.output() if self._journal else "")
        if not is_any_in_use():
            return Report(failure.error)
        found = Investigation(failure, fingerprints, 0)
        if not found.report.findings and "Traceback (most recent call last)" in failure.message and self._journal:
            return _from_output(self._journal) or found.report  # another process failed, and this one only says so
        if may_rerun:
            follow_up(found, self._request)
            if self._journal:
                self._journal.output()
        elif found.report.suggested_rerun:
            found.report.notes.append(say("A rank does not rerun by itself. For that, run the script as one process."))
        _save_brief(found, self._request, self._folder)
        return found.report
