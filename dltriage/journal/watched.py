"""The watched process's end of the journal. It touches no disk, and gives up rather than wait."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import platform
import select
import socket
import subprocess
import sys
import time
import weakref
from dataclasses import asdict

from dltriage.journal.entry import Cell
from dltriage.journal.signals import StackDumps

PATIENCE_SECONDS = 0.25
# A scheduler warns every process of a job with these, and the job must still be able to print while it saves.
_DETACHED = 'trap "" ALRM HUP INT QUIT TERM USR1 USR2 XCPU; "$@" &'
_BOOT = (
    "import json, sys; start = json.loads(sys.argv[1]); sys.path[:] = start['path']; "
    "import dltriage.journal.keeper as keeper; keeper.keep(start)"
)


def is_supported() -> bool:
    return os.name == "posix" and bool(sys.executable)


class Journal:
    def __init__(self, folder: str, owners: list[str], tapped: tuple[int, ...]) -> None:
        """`tapped` is nothing, or descriptor 2 and whichever leads to the same place.

        Raises OSError, with nothing changed, if the keeper cannot be started.
        """
        self._owed, self._received, self._is_on = 1, b"", True  # the keeper's first answer says that it is up
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            self._line, line = socket.socketpair()
            theirs.enter_context(line)
            ours.enter_context(self._line)
            stacks, dumps = os.pipe()
            theirs.callback(os.close, stacks)
            ours.callback(os.close, dumps)
            self._stderr = os.dup(2)
            ours.callback(os.close, self._stderr)
            tap = _stand_in_for(2) if tapped else ()
            for end in tap:
                theirs.callback(os.close, end)
            passed = {"line": line.fileno(), "stacks": stacks, "stderr": self._stderr, "tap": tap[0] if tap else None}
            _start_keeper(folder, owners, passed)
            self._tapped = {descriptor: os.fstat(tap[1]) for descriptor in tapped}
            for descriptor in tapped:
                os.dup2(tap[1], descriptor)
            self._close = ours.pop_all().close
        self._dumps = StackDumps(dumps)
        self._dumps.start()
        self._line.settimeout(4 * PATIENCE_SECONDS)
        atexit.register(self.stop)
        os.register_at_fork(after_in_child=functools.partial(_leave_to_parent, weakref.ref(self)))

    def begin(self, cell: Cell) -> None:
        with contextlib.suppress(ValueError):  # only the main thread may set a handler
            self._dumps.refresh()
        self._send(begin=asdict(cell))

    def end(self) -> None:
        """It returns when the cell's output has been passed on."""
        self._ask("end", waits=False)

    def output(self) -> str:
        """The end of what the running cell has written to descriptor 2."""
        return self._ask("output", waits=True)

    def announce_shutdown(self) -> None:
        """Whatever ends the process from now on is no crash."""
        self._send(leave=True)

    def stop(self) -> None:
        self._ask("end", waits=True)
        self.announce_shutdown()
        self._release()

    def _release(self, in_child: bool = False) -> None:
        if not self._is_on:
            return
        self._is_on = False
        atexit.unregister(self.stop)
        with contextlib.suppress(OSError, ValueError):
            self._dumps.stop()
        with contextlib.suppress(OSError):
            for descriptor, tap in self._tapped.items():
                if not in_child and os.path.samestat(os.fstat(descriptor), tap):
                    os.dup2(self._stderr, descriptor)
            self._close()

    def _send(self, **request: object) -> None:
        try:
            if self._is_on:
                self._line.sendall(json.dumps(request).encode() + b"\n")
        except OSError:
            self._release()

    def _ask(self, question: str, waits: bool) -> str:
        """Unless it `waits`, a keeper that is starting or late is not waited for."""
        self._collect(0)
        is_prompt = waits or not self._owed
        self._owed += 1
        self._send(**{question: True})
        answer = self._collect(PATIENCE_SECONDS * (is_prompt + 3 * waits))
        return "" if self._owed else answer

    def _collect(self, seconds: float) -> str:
        deadline, answer = time.monotonic() + seconds, ""
        try:
            while self._is_on and self._owed and _is_readable(self._line, deadline - time.monotonic()):
                if not (data := self._line.recv(1 << 20)):
                    self._release()
                *answers, self._received = (self._received + data).split(b"\n")
                self._owed -= len(answers)
                answer = json.loads(answers[-1]) if answers else answer
        except OSError:
            self._release()
        return answer


def _is_readable(line: socket.socket, seconds: float) -> bool:
    poll = select.poll()  # `select` refuses descriptors above 1023
    poll.register(line, select.POLLIN)
    return bool(poll.poll(max(0.0, seconds) * 1000))


def _leave_to_parent(reference: weakref.ref[Journal]) -> None:
    """A DataLoader's worker that dies is not the kernel."""
    if journal := reference():
        journal._release(in_child=True)


def _stand_in_for(descriptor: int) -> tuple[int, ...]:
    """The ends to read and to write. In place of a terminal it is one, so that progress bars and colours stay."""
    if not os.isatty(descriptor):
        return os.pipe()
    import fcntl
    import termios
    import tty

    ends = os.openpty()
    tty.setraw(ends[1])
    fcntl.ioctl(ends[1], termios.TIOCSWINSZ, fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8)))
    return ends


def _start_keeper(folder: str, owners: list[str], descriptors: dict[str, int | None]) -> None:
    package = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    own_folders = ("", os.getcwd())  # the user's files may have the names of Python's
    start = {
        "folder": os.path.abspath(folder),
        "entry": {"owners": owners, "host": platform.node(), "pid": os.getpid(), "started": time.time()},
        "path": [*(os.path.abspath(entry) for entry in sys.path if entry not in own_folders), package],
        **descriptors,
    }
    if any(number and number > 1000 for number in descriptors.values()):
        raise OSError("too many files are open")
    # Through a shell that ends at once, so that it is no child for the user's code or the host to wait for or kill.
    command = [
        "/bin/sh",
        "-c",
        _DETACHED,
        "sh",
        sys.executable,
        "-IS" + "B" * sys.dont_write_bytecode,
        "-c",
        _BOOT,
        json.dumps(start),
    ]
    subprocess.run(
        command,
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if os.environ.get("DLTRIAGE_DEBUG") else subprocess.DEVNULL,
        pass_fds=[number for number in descriptors.values() if number is not None],
        start_new_session=True,
    )
