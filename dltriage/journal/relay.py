"""Pass a process's standard error on unchanged, and remember its end."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import termios

MOST_KEPT = 32 * 2**10
MOST_WAITING = 16 * 2**20


class Relay:
    """It never waits for the far end, which a kernel stops reading while native code holds the GIL."""

    def __init__(self, source: int | None, target: int) -> None:
        self._source, self._target = source, target
        self._waiting = bytearray()
        self.kept = b""

    @property
    def to_read(self) -> list[int]:
        return [self._source] if self._source is not None and len(self._waiting) < MOST_WAITING else []

    @property
    def to_write(self) -> list[int]:
        return [self._target] if self._waiting else []

    @property
    def is_needed(self) -> bool:
        """A program started in the background may go on writing after its parent has gone."""
        return self._source is not None or bool(self._waiting)

    def follow_window(self) -> None:
        """A terminal that is resized tells only its own foreground."""
        if self._source is not None and os.isatty(self._target):
            with contextlib.suppress(OSError):
                fcntl.ioctl(self._source, termios.TIOCSWINSZ, fcntl.ioctl(self._target, termios.TIOCGWINSZ, bytes(8)))

    def pump(self) -> None:
        """Move what can be moved now."""
        for _ in range(256):
            readable, writable, _ = select.select(self.to_read, self.to_write, [], 0)
            if not readable and not writable:
                return
            if readable:
                self._read(readable[0])
            if writable:
                self._write()

    def _read(self, source: int) -> None:
        try:
            data = os.read(source, 1 << 16)
        except OSError:  # how a pseudo-terminal ends
            data = b""
        self._source = source if data else None
        self.kept = (self.kept + data)[-MOST_KEPT:]
        self._waiting += data

    def _write(self) -> None:
        try:
            del self._waiting[: os.write(self._target, self._waiting[: select.PIPE_BUF])]
        except BlockingIOError:
            pass
        except OSError as error:
            self._waiting.clear()
            if isinstance(error, BrokenPipeError) and self._source is not None:  # the writer is to learn of it too
                os.close(self._source)
                self._source = None
