"""Record one run. The run without the edit goes on past values that are out of range, to show what it meant to do."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from typing import Any

from dltriage.history.source import Source
from dltriage.judge.change import Change
from dltriage.judge.comparison import Comparison
from dltriage.judge.recording import Call, Pass, Place, Recording, Site, Unit
from dltriage.judge.verdict import objections_to
from dltriage.probes.randomness import read_states, write_state
from dltriage.rerun.child.trial.contents import Copier
from dltriage.rerun.child.trial.instruments import Instruments
from dltriage.rerun.job import Job, Result
from dltriage.rerun.protection.wrapping import user_frame

MOST_CALLS = 20_000
MOST_DRAWS = 200
MOST_NAMES = 1000


class Recorder:
    def __init__(self, job: Job, namespace: dict[str, Any]) -> None:
        assert job.trial is not None
        self.trial, self.namespace = job.trial, namespace
        self.recording = Recording(is_scan=job.method != "full")
        self.baseline: Recording | None = pickle.loads(job.trial.baseline) if job.trial.baseline else None
        after: dict[Unit, Source] = {at: run.source for at, run in enumerate(job.history.executions)}
        after |= {path: Source(job.files[path], path=path) for path in job.trial.before if isinstance(path, str)}
        before = {unit: source for unit, source in job.trial.before.items() if unit in after}
        self.change = Change(before, after) if self.baseline else None
        self.copier = Copier()
        self.instruments = Instruments(self.change, self.recording, self.copier)
        self.statement, self._is_suspect, self._draws = Place(0, 0), False, 0
        self.on_going_on: Callable[[], None] = lambda: None
        self.ended_with: list[BaseException] = []  # the run's last error, and those behind it
        self.is_over = False
        self.running_pass: Pass | None = None
        known = self.baseline.draws.items() if self.baseline else ()
        self._known_draws = {(self.common(place, False), number): states for (place, number), states in known}

    def common(self, place: Place, is_edited_run: bool) -> Place:
        return self.change.common(place, is_edited_run) if self.change else place

    def line(self) -> Place:
        """The innermost of the user's that is running."""
        if (frame := user_frame()) is None:
            return self.statement
        name = frame.f_code.co_filename
        is_cell = name.startswith("<dltriage cell ")
        return Place(int(name[:-1].rpartition(" ")[2]) if is_cell else os.path.abspath(name), frame.f_lineno)

    def visit(self, kind: str, within: str) -> tuple[Site, int]:
        """The site of the call that is being made, and its number there."""
        site = Site(self.statement, self.line(), kind, within)
        self.recording.visits[site] += 1
        return site, self.recording.visits[site]

    def keep(self, call: Call, is_decisive: bool = False) -> None:
        calls = self.recording.calls
        if calls and (calls[-1].site, calls[-1].number) == (call.site, call.number):
            calls[-1] = call  # it has failed since
        elif is_decisive or len(calls) < MOST_CALLS:
            calls.append(call)

    def answers_to_the_failure(self, site: Site, number: int) -> bool:
        failed = self.baseline.failed if self.baseline else None
        if failed is None or (failed.number, *failed.site[2:]) != (number, *site[2:]):
            return False
        places = zip(failed.site[:2], site[:2], strict=True)
        return all(self.common(old, False) == self.common(new, True) for old, new in places)

    def start_statement(self, place: Place, is_suspect: bool) -> None:
        self.statement, self._is_suspect, self._draws, self.running_pass = place, is_suspect, 0, None
        self.keep_draws_alike()

    def keep_draws_alike(self) -> None:
        """A resized layer draws more numbers, and all the batches after it would differ."""
        self._draws += 1
        if self.recording.is_scan or not self._is_suspect or self._draws > MOST_DRAWS:
            return
        if self.baseline is None:
            self.recording.draws[self.statement, self._draws] = read_states()
        for stream, state in self._known_draws.get((self.common(self.statement, True), self._draws), {}).items():
            write_state(stream, state)

    def conclude(self, result: Result) -> None:
        recording = self.recording
        result.crossings = dict(recording.crossings)
        if self.baseline is None or self.change is None:
            result.recording = pickle.dumps(recording)
            return
        recording.numberings = [(name, table) for name, value in self.namespace.items() if (table := _numbering(value))]
        for name, value in list(self.namespace.items()):
            if type(value) in (list, tuple, dict, set) and not name.startswith("_"):
                recording.lengths.add(len(value))
                if _numbering(value) or (type(value) in (list, tuple) and {*map(type, value[:MOST_NAMES])} == {str}):
                    recording.named_lists[name] = len(value)
        trial = self.trial
        runs = Comparison(self.baseline, recording, self.change, trial.error, trial.has_trained, trial.blame)
        # Where the real run got past a line, the marks are wrong about it, and not the code.
        passed = {runs.old(place) for place in self.baseline.crossings} if trial.error else set()
        result.crossings = {place: text for place, text in result.crossings.items() if runs.new(place) not in passed}
        result.objections = objections_to(runs)


def _numbering(value: object) -> dict[str, int]:
    """`{"cat": 0, "dog": 1}`, or its inverse."""
    if type(value) is not dict or not 1 < len(value) <= MOST_NAMES:
        return {}
    pairs = [(key, item) if type(key) is str else (item, key) for key, item in value.items()]
    return dict(pairs) if all(type(name) is str and type(code) is int for name, code in pairs) else {}
