"""What a rule is given: the failure, the tracer, and a way to say which evidence it lacks."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable

from dltriage.capture.failure import Failure
from dltriage.origin.steps import Step
from dltriage.origin.tracer import Tracer
from dltriage.report import Origin

LOOKING_SECONDS = 5.0
LOOKING_SECONDS_IN_RERUN = 60.0
MOST_ORIGINS = 5


class Case:
    def __init__(self, failure: Failure) -> None:
        self.failure = failure
        # These two belong to the rule that is being asked, and in the end to the one whose answer leads.
        self.lacks: set[str] = set()  # evidence that only a rerun can collect
        self.rerun_device: str | None = "cpu"  # where the failure can be had again, if anywhere
        self.has_telltale = False  # whether a fact speaks for the cause that leads
        self.memo: dict[str, object] = {}

    @functools.cached_property
    def deadline(self) -> float:
        """From then on the tracer gives only what it has."""
        return time.monotonic() + (LOOKING_SECONDS_IN_RERUN if self.failure.observer else LOOKING_SECONDS)

    @functools.cached_property
    def tracer(self) -> Tracer:
        failure = self.failure
        return Tracer(failure.history, failure.frames, failure.namespace, self.deadline - time.monotonic())

    @functools.cached_property
    def site(self) -> Step | None:
        """The innermost expression of the user's that was running."""
        for frame in reversed(self.failure.user_frames):
            if (scope := self.tracer.scope_of(frame)) and frame.node:
                return Step(frame.node, scope)
        return None

    def lack(self, evidence: str) -> None:
        if self.failure.observer is None:
            self.lacks.add(evidence)


def origins_of(steps: Iterable[Step | None]) -> list[Origin]:
    """One origin for each line of the user's among `steps`, in their order."""
    found: dict[tuple[object, ...], Origin] = {}
    for step in steps:
        if step is not None and step.source.is_users:
            origin = step.origin
            found.setdefault((origin.cell, origin.path, origin.line), origin)
    return list(found.values())[:MOST_ORIGINS]
