"""Limit what looking at a failure or at a variable costs the user's kernel, in time and in memory."""

from __future__ import annotations

import _thread
import contextlib
import gc
import math
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType

RETRY_SECONDS = 0.05
WORK_BETWEEN_CLOCKS = 500_000


class OutOfTime(BaseException):
    """No `except Exception` on the way swallows it."""


class Allowance:
    """Work that is paid for before it is done, so that it needs no signal to stop it."""

    def __init__(self, work: float = math.inf, seconds: float = math.inf, source: Allowance | None = None) -> None:
        self.left, self._source, self._unclocked = work, source, 0
        # The thread's own clock, so that a busy machine takes nothing away.
        self._deadline = time.thread_time() + seconds if seconds < math.inf else None

    def share(self, work: float) -> Allowance:
        return Allowance(work, source=self)

    def spend(self, work: int) -> None:
        if work > self.left:
            raise OutOfTime
        if self._source:
            self._source.spend(work)
        self.left -= work
        self._unclocked += work
        if self._deadline is not None and self._unclocked > WORK_BETWEEN_CLOCKS:
            self._unclocked = 0
            self.left = self.left if time.thread_time() < self._deadline else 0


@contextlib.contextmanager
def leaving_no_cycles() -> Iterator[None]:
    """Our cycles would keep the user's tensors on the GPU until some later collection.

    With the collector paused they all stay in its youngest generation, which takes far less time than a full pass.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Our pass takes the turn of Python's own, so it has to go on to the next generation as often as that would.
        gc.collect(int(was_on and gc.get_count()[1] >= gc.get_threshold()[1]))
        if was_on:
            gc.enable()


@contextlib.contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Raises OutOfTime in the block, also out of a sleep or a lock. Without a free alarm, the block runs to its end."""
    if not _is_alarm_free():
        yield
        return
    is_on = True

    def ring(_: int, frame: FrameType | None) -> None:
        if is_on and _can_be_left(frame):
            raise OutOfTime

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, RETRY_SECONDS)
        yield
    finally:
        is_on = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _is_alarm_free() -> bool:
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getitimer(signal.ITIMER_REAL) == (0, 0)
        and signal.getsignal(signal.SIGALRM) is not None  # else it was set from C, and could not be put back
    )


def _can_be_left(frame: FrameType | None) -> bool:
    """Half an import would break the library for the user, and half an exit would leave gradients switched off."""
    while frame is not None:
        code = frame.f_code
        if code.co_name in ("__enter__", "__exit__") or code.co_filename.startswith("<frozen importlib"):
            return False
        frame = frame.f_back
    return True


def interrupt_main_thread() -> None:
    """Also where it waits in a system call."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()
