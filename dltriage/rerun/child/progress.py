"""How far a statement has got: for the user to see, and to tell when a patch has carried it past the failure."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from dltriage.messages import say
from dltriage.probes.budget import interrupt_main_thread
from dltriage.rerun.job import Milestone

# A patched run goes on, in case a second fault lies behind: at its own pace, then with its loops cut short, and then
# it stops. The first two are seconds of computing, so that a busy machine gives the same verdict.
LEISURE_SECONDS, HURRY_SECONDS, WAITING_SECONDS = 0.6, 2.5, 10.0
PASS_SECONDS = 2.0  # for the first pass over the data, which holds all its values
FETCHED_AHEAD = 3


class Enough(BaseException):
    """The patched run has shown what it had to."""


def _have_enough(*_: object) -> None:
    raise Enough


class Progress:
    def __init__(self, send: Callable[..., None], scans: bool) -> None:
        self._send, self._scans = send, scans
        self._goal: Milestone | None = None
        self._passed_at: float | None = None
        self._alarm = threading.Timer(WAITING_SECONDS, interrupt_main_thread)
        self._has_ended_a_pass = self.is_silent = self.keeps_steps_whole = False
        self.on_passing: Callable[[], None] = lambda: None
        self.start_statement("", None)

    @property
    def has_passed(self) -> bool:
        return self._passed_at is not None

    def pass_goal(self) -> None:
        if self._passed_at is None and threading.current_thread() is threading.main_thread():
            self.on_passing()
            self._passed_at = time.thread_time()
            signal.signal(signal.SIGINT, _have_enough)
            self._alarm.daemon = True
            self._alarm.start()

    def stop_counting(self) -> None:
        self._alarm.cancel()
        self._goal = None
        if self._passed_at is not None:
            self._passed_at = math.inf

    def is_hurried(self) -> bool:
        is_in_first_pass = bool(self._left) and not self._has_ended_a_pass
        return self._seconds_past() > (PASS_SECONDS if is_in_first_pass else LEISURE_SECONDS)

    def hurry_of_a_loop(self, is_loader: bool = False) -> Callable[[], bool]:
        """Whether the loop that now starts is to end. In a check, only whole steps and evaluations are left out."""
        if not self.keeps_steps_whole:
            return self.is_hurried
        steps, backwards = self.steps, self.calls["backward"]
        return lambda: (
            self._seconds_past() > LEISURE_SECONDS
            and (self.steps >= steps + 2 or (is_loader and self.calls["backward"] == backwards))
        )

    def _seconds_past(self) -> float:
        return 0.0 if self._passed_at is None else time.thread_time() - self._passed_at

    def start_statement(self, place: str, goal: Milestone | None) -> None:
        self.steps = self.batches = 0
        self.calls: Counter[str] = Counter()
        self._place, self._goal, self._told_at = place, goal, 0.0
        self._rows_to_see = set(map(str, goal.rows)) if goal else set()
        self._seen_at = (0, 0)
        self._first: tuple[float, int] | None = None  # the time and count from which the rate is measured
        self._left: int | None = None

    def tell(self, doing: str) -> None:
        self._told_at = time.monotonic()
        if not self.is_silent:
            self._send(doing=doing)

    def step(self, *_: Any) -> None:
        self.steps += 1
        self._advance()

    def batch(self, rows: list[Any], left: int | None) -> None:
        """`left` is how many more this pass over the data has, if that is known."""
        self.batches, self._left = self.batches + 1, left
        self._has_ended_a_pass |= left == 0
        if self._rows_to_see:  # a patch can change the order of the batches
            self._rows_to_see -= set(map(str, rows))
            self._seen_at = (self.steps, self.batches)
        self._advance()

    def call(self, operation: str) -> None:
        self.calls[operation] += 1
        if self._goal and operation == self._goal.operation:
            self._advance()

    def _advance(self) -> None:
        now = time.monotonic()
        self._first = self._first or (now, max(self.batches, self.steps))
        if now - self._told_at > 0.2 and self._place:
            self.tell(self._in_words(now, *self._first))
        if self._is_past_goal():
            self.pass_goal()
        if self._seconds_past() > HURRY_SECONDS:
            raise Enough

    def _in_words(self, now: float, since: float, from_count: int) -> str:
        count = max(self.batches, self.steps)
        doing = say("Scanning {place}", place=self._place) if self._scans else say("Running {place}", place=self._place)
        if count == from_count:
            return doing
        rate = (count - from_count) / (now - since)
        slots = {"doing": doing, "count": count, "rate": f"{rate:.0f}" if rate >= 10 else f"{rate:.2g}"}
        if self._left is None:
            return say("{doing}: step {count}, {rate} steps/s", **slots)
        return say(
            "{doing}: step {count}, {rate} steps/s, {seconds} s left in this pass over the data",
            seconds=math.ceil(self._left / rate),
            **slots,
        )

    def _is_past_goal(self) -> bool:
        goal = self._goal
        if goal is None or self._rows_to_see:
            return False
        steps, batches = max(goal.steps, self._seen_at[0]), max(goal.batches, self._seen_at[1])
        if self.steps or goal.steps:  # the failing batch may have been fetched during the step before its own
            return (
                self.steps > steps + (self._seen_at[1] > goal.batches)
                and self.batches >= batches
                and self.calls[goal.operation] not in range(1, goal.calls + 1)
            )
        if goal.batches:
            return self.batches > batches + FETCHED_AHEAD and self.calls[goal.operation] not in range(1, goal.calls + 1)
        return self.calls[goal.operation] > 2 * goal.calls + 50
