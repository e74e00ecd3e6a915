"""Keep the history that a rerun needs. This runs around every cell, so it parses nothing."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import time
from typing import Any

from dltriage.history.frames import frames_of
from dltriage.history.log import Execution, History, RandomStates
from dltriage.history.source import Source
from dltriage.probes.errors import traceback_of
from dltriage.probes.randomness import read_states
from dltriage.rerun.fingerprint_log import FingerprintLog

KEPT_RANDOM_STATES = 2000


class Recorder:
    def __init__(self, shell: Any) -> None:
        self.history, self.fingerprints = History(), FingerprintLog()
        self._shell = shell
        self._states: RandomStates = {}
        self._started = time.monotonic()
        for count, text in enumerate(getattr(shell.history_manager, "input_hist_raw", [])):
            if text.strip():
                self.history.executions.append(Execution(Source(text, cell=count), observed=False))
        self.history.modules.note()

    def begin(self, text: str, cell_id: str | None) -> None:
        executions = self.history.executions
        self.fingerprints.before_cell(text, self._shell.user_ns, len(executions))
        if "numpy" in sys.modules and "numpy.random" not in sys.modules and "random" in text:
            importlib.import_module("numpy.random")  # NumPy loads it on first use, too late to note its state
        execution = Execution(Source(text, cell_id=cell_id), random_states=self._read_states())
        with contextlib.suppress(OSError):
            execution.folder = os.getcwd()
        executions.append(execution)
        if len(executions) > KEPT_RANDOM_STATES:
            executions[-KEPT_RANDOM_STATES - 1].random_states = {}
        self._started = time.monotonic()

    def end(self, result: Any, error: BaseException | None) -> None:
        if not self.history.executions:
            return
        execution = self.history.executions[-1]
        execution.source.cell = execution.source.cell or (result and result.execution_count)
        execution.seconds = time.monotonic() - self._started
        before = execution.random_states
        execution.streams_used = frozenset(
            name for name, state in self._read_states().items() if state is not before.get(name)
        )
        self.fingerprints.after_cell(self._shell.user_ns, len(self.history.executions) - 1)
        self.history.modules.note()
        if result is not None and isinstance(result.error_before_exec, SyntaxError):
            # IPython compiles one statement at a time, so those before a misplaced `return` have run.
            execution.stopped_at = ((result.error_before_exec.lineno or 0) + execution.source.parsed.line_shift, 0)
        elif error is not None:
            self.mark_failed(execution, error)

    def mark_failed(self, execution: Execution, error: BaseException) -> None:
        frames = [
            frame
            for frame in frames_of(traceback_of(error), self.history)
            if frame.is_users and frame.name == "<module>"
        ]
        stops = [
            frame.span for frame in frames if frame.source and frame.source.text == execution.source.text and frame.span
        ]
        if stops:  # an error in showing the cell's value has no frame in the cell, and stopped nothing
            execution.stopped_at, execution.interrupted = stops[-1][:2], type(error) is KeyboardInterrupt

    def position_of_earlier(self, error: BaseException) -> int | None:
        """The execution that raised an error from before the extension was loaded."""
        earlier = History(self.history.executions[:-1])
        sources = [
            frame.source
            for frame in frames_of(traceback_of(error), earlier)
            if frame.is_users and frame.name == "<module>"
        ]
        position = earlier.position_of(sources[0]) if sources and sources[0] else None
        if position is None:  # it arose in a `repr`, so take the last cell that is not only magics and shell lines
            typed = [(at, run.source.text) for at, run in enumerate(earlier.executions)]
            return next(
                (at for at, text in reversed(typed) if not text.lstrip().startswith(("!", "%pip", "%load"))), None
            )
        self.mark_failed(earlier.executions[position], error)
        return position

    def _read_states(self) -> RandomStates:
        """A state that has not moved is the same object as before, so that idle cells cost no memory."""
        self._states = {
            name: known if (known := self._states.get(name)) == state else state
            for name, state in read_states().items()
        }
        return self._states
