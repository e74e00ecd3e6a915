"""Run the unedited code once, and fork for each candidate where its edit is first reached.

A fork only tells whether it got past the failure. Those that did are then given a trial of their own.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn, cast

from dltriage.messages import say
from dltriage.probes.tensors import is_tensor
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.replay import PlainReplay
from dltriage.rerun.job import SWITCH, Job, Result

MOST_AT_ONCE = 4
MOST_LOSSES = 8


class SieveReplay(PlainReplay):
    def __init__(self, job: Job, data: str, progress: Progress) -> None:
        assert job.sieve is not None
        sys.modules["torch"].set_num_threads(1)  # OpenMP's pool does not survive a fork
        super().__init__(job, data, progress)
        self._sieve, self._waiting, self._chosen = job.sieve, set(job.sieve.numbers), -1
        self._deadline = time.monotonic() + job.sieve.seconds
        self._running: dict[int, tuple[int, int]] = {}  # by process: the candidate, and the pipe for its answer
        self._answers: dict[int, str | None] = {}
        self._losses: list[float] = []
        self._pipe, self._last = -1, cast(Any, None)
        self.watch.through, progress.on_passing = self._noting_losses, self._passed
        setattr(builtins, SWITCH, self._switch)

    def run(self) -> Result:
        try:
            result = super().run()
        finally:
            if self._chosen >= 0:
                self._answer("") if self.watch.scan and self.watch.scan.gave_up else os._exit(0)  # a trial will tell
        self._collect(0)
        unreached = self._waiting if time.monotonic() < self._deadline else ()
        result.answers = dict.fromkeys(unreached) | self._answers
        return result

    def _switch(self, numbers: tuple[int, ...]) -> int:
        if self._chosen < 0 and threading.current_thread() is threading.main_thread():
            for number in filter(self._waiting.__contains__, numbers):
                if time.monotonic() > self._deadline or self._fork(number):
                    break
        return self._chosen if self._chosen in numbers else -1

    def _fork(self, number: int) -> bool:
        """True in the new process."""
        self._waiting.remove(number)
        done = self._sieve.tried_before + len(self._answers) + len(self._running) + 1
        self.progress.tell(say("Looking for a repair: edit {number} of {count}", number=done, count=self._sieve.count))
        reader, writer = os.pipe()
        offsets = _file_offsets()
        if (pid := os.fork()) == 0:
            self._chosen, self._pipe, self.progress.is_silent = number, writer, True
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, max(0.1, self._deadline - time.monotonic()))
            return True
        os.close(writer)
        self._running[pid] = number, reader
        # A fork shares the position in each open file with its parent, so beside one of those it runs alone.
        self._collect(0 if offsets else min(MOST_AT_ONCE, os.cpu_count() or 1, self._sieve.at_once) - 1)
        for descriptor, offset in offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
        return False

    def _collect(self, most_left: int) -> None:
        while len(self._running) > most_left:
            for pid, (number, reader) in list(self._running.items()):
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    os.set_blocking(reader, False)
                    with open(reader, "rb") as pipe:
                        answer = (pipe.read() or b"").decode()
                    if answer or os.waitstatus_to_exitcode(ended[1]) != -signal.SIGALRM:
                        self._answers[number] = answer.strip() if answer else None
                    del self._running[pid]
            time.sleep(0.002)

    def _noting_losses(self, compute: Callable[..., Any], name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
        result = compute(args, kwargs)
        if name.endswith(("backward", "_entropy", "_logits", "_loss")) and self._chosen >= 0 and not self.watch.scan:
            with contextlib.suppress(Exception):
                self._losses.append(float((args[0] if name == "backward" else result).detach().mean()))
        self._last = result if is_tensor(result) else self._last
        return result

    def _passed(self) -> None:
        if self._chosen >= 0:
            if not self._losses and not self.watch.scan:  # edits that compute the same are one
                with contextlib.suppress(Exception):
                    self._losses += [self._last.numel(), float(self._last.detach().double().nan_to_num().norm())]
            self._answer(" ".join(f"{loss:.5g}" for loss in self._losses[-MOST_LOSSES:]))

    def _answer(self, digest: str) -> NoReturn:
        os.write(self._pipe, f"{digest}\n".encode())
        os._exit(0)


def _file_offsets() -> dict[int, int]:
    found = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and stat.S_ISREG((about := os.fstat(descriptor)).st_mode) and about.st_size:
                found[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return found
