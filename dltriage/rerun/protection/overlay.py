"""A copy-on-write view of the file system: changes go to a scratch folder, and later reads see them."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
import threading
from collections.abc import Iterator
from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
PIECE = 2**24
# Writing to these changes nothing that outlives the process. A serial port or a disk is a file like any other.
_HARMLESS = re.compile(r"/dev/(null|zero|full|u?random|std(in|out|err)|ptmx|kfd|dxg)$|/dev/(nvidia|dri/|accel)")
_OF_A_PROCESS = re.compile(r"/dev/fd/|/proc/(self|thread-self|\d+)/")


def _is_our_own(path: str) -> bool:
    """Whether a path under /proc or /dev/fd stays within the rerun's processes. Its links can lead to any file."""
    real = os.path.realpath(path)
    with contextlib.suppress(OSError):
        if found := re.match(r"/proc/(\d+)/", real):
            return os.getsid(int(found[1])) == os.getsid(0)
    return real.startswith("/dev/fd/") or real.endswith(" (deleted)") or bool(_HARMLESS.match(real))


class Overlay:
    """All processes of a job share it: the copies are on disk, and so is the list of the names that have changed."""

    def __init__(self) -> None:
        self.read: set[str] | None = None  # the real files that were opened, where a job asks for them
        self._thread = threading.local()
        self._log: int | None = None
        self.stop()

    def start(self, folder: str) -> None:
        os.makedirs(upper := os.path.join(folder, "files"), exist_ok=True)
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._log = os.open(os.path.join(folder, "changes"), flags, 0o600)
        self.folder, self.scratch, self.upper = folder, os.path.join(os.path.dirname(folder), ""), upper

    def stop(self) -> None:
        if self._log is not None:
            os.close(self._log)
        self.folder = self.scratch = self.upper = ""
        self._log, self._log_size = None, 0
        self._touched: set[str] = set()
        self._deleted: set[str] = set()
        self._last_parts: set[str] = set()

    @property
    def touched(self) -> set[str]:
        while self._log is not None and hasattr(os, "pread") and (news := os.pread(self._log, 2**14, self._log_size)):
            *entries, unfinished = news.split(b"\0")
            for entry in entries:
                self._learn(entry[:1] == b"-", os.fsdecode(entry[1:]))
            self._log_size += len(news) - len(unfinished)
            if not entries:
                break
        return self._touched

    def _learn(self, is_deleted: bool, name: str) -> None:
        self._touched.add(name)
        self._last_parts.add(os.path.basename(name))
        if is_deleted:
            self._deleted.add(name)

    def _note(self, name: str, is_deleted: bool = False) -> None:
        if self._log is not None and name not in (self._deleted if is_deleted else self._touched):
            os.write(self._log, (b"-" if is_deleted else b"+") + os.fsencode(name) + b"\0")
        self._learn(is_deleted, name)

    def may_have_changed(self, path: str) -> bool:
        """A quick look at the path as it is written."""
        return not self._last_parts.isdisjoint(path.split(os.sep))

    def may_differ(self, path: Any, dir_fd: int | None) -> bool:
        """Spares most reads the walk along their path."""
        if not self.touched or not isinstance(path, (str, bytes, os.PathLike)):
            return False
        with self.lifted():
            return (
                dir_fd is not None or self.may_have_changed(os.path.abspath(os.fsdecode(path))) or os.path.islink(path)
            )

    @property
    def is_on(self) -> bool:
        return bool(self.upper) and not getattr(self._thread, "inside", False)

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        """Let the real file system through, for the overlay's own work."""
        before, self._thread.inside = getattr(self._thread, "inside", False), True
        try:
            yield
        finally:
            self._thread.inside = before

    def name_of(self, path: Any, dir_fd: int | None = None, follow: bool = True) -> str | None:
        """The absolute name that the user means; None for descriptors, devices and scratch files."""
        if not isinstance(path, (str, bytes, os.PathLike)) or not (text := os.fsdecode(path)):
            return None
        if _HARMLESS.match(text):
            return None
        with self.lifted():
            if _OF_A_PROCESS.match(text) and _is_our_own(text):
                return None
            if dir_fd is not None and not os.path.isabs(text):
                text = os.path.join(os.path.realpath(f"/dev/fd/{dir_fd}"), text)
            head, tail = os.path.split(os.path.abspath(text))
            name = os.path.realpath(os.path.join(head, tail)) if follow else os.path.join(os.path.realpath(head), tail)
        if name.startswith(self.upper + os.sep) and os.name == "posix":
            return name[len(self.upper) :]
        return None if (name + os.sep).startswith(self.scratch) else name

    def is_pipe(self, path: Any) -> bool:
        """One of the user's. To read it is to change it."""
        with self.lifted(), contextlib.suppress(OSError):
            is_one = not isinstance(path, int) and stat.S_ISFIFO(os.stat(path).st_mode)
            return is_one and not os.path.realpath(path).startswith((self.scratch, "/proc/", "/dev/fd/"))
        return False

    def copy_of(self, name: str) -> str:
        return os.path.join(self.upper, name.replace(":", "", os.name == "nt").lstrip(os.sep))

    def is_hidden(self, name: str) -> bool:
        while (
            self.touched and self._deleted and name not in self._deleted and (parent := os.path.dirname(name)) != name
        ):
            name = parent
        return name in self._deleted

    def for_reading(self, name: str) -> str:
        with self.lifted():
            return self.copy_of(name) if os.path.lexists(self.copy_of(name)) or self.is_hidden(name) else name

    def exists(self, name: str) -> bool:
        with self.lifted():
            return os.path.lexists(self.for_reading(name))

    def for_writing(self, name: str, keep: bool) -> str:
        """Where to write instead. With `keep`, the present content is copied there first."""
        copy = self.copy_of(name)
        with self.lifted():
            if not self.exists(os.path.dirname(name)):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if self.for_reading(name) == name and os.path.isdir(name):
                os.mkdir(copy)
            elif keep and self.for_reading(name) == name and os.path.isfile(name):
                _copy(name, copy)
            elif self.for_reading(name) == name and os.path.exists(name):  # a pipe or a device, too
                os.close(os.open(copy, os.O_WRONLY | os.O_CREAT))
        self._note(name)
        return copy

    def entries(self, name: str) -> list[os.DirEntry[str]]:
        with self.lifted():
            folders = [name] * (not self.is_hidden(name)) + [self.copy_of(name)]
            folders = [folder for folder in folders if os.path.isdir(folder)] or [self.for_reading(name)]
            found = {entry.name: entry for folder in folders for entry in os.scandir(folder)}
            return [entry for entry in found.values() if self.exists(os.path.join(name, entry.name))]

    def delete(self, name: str) -> None:
        copy = self.copy_of(name)
        with self.lifted():
            if os.path.isdir(copy) and not os.path.islink(copy):
                shutil.rmtree(copy)
            elif os.path.lexists(copy):
                os.unlink(copy)
        self._note(name, is_deleted=True)

    def move(self, name: str, target: str) -> None:
        if name == target:
            return
        with self.lifted():
            children = self.entries(name) if os.path.isdir(self.for_reading(name)) else None
            self.delete(target)
            if children is None:
                os.replace(self.for_writing(name, keep=True), self.for_writing(target, keep=False))
            else:
                os.mkdir(self.for_writing(target, keep=False))
                for child in children:
                    self.move(os.path.join(name, child.name), os.path.join(target, child.name))
            self.delete(name)

    def redirect(self, path: Any, mode: str, dir_fd: int | None = None) -> Any:
        """The path to use in place of `path`, for an `open` mode."""
        reads_only = not set(mode) & set("wax+")
        is_watched = self.is_on and (not reads_only or self.read is not None or self.may_differ(path, dir_fd))
        name = self.name_of(path, dir_fd) if is_watched else None
        if name is None:
            return path
        if reads_only:
            if (found := self.for_reading(name)) == name and self.read is not None:
                self.read.add(name)
            return path if found == name else found
        return self.for_writing(name, keep="w" not in mode)


def _copy(name: str, copy: str) -> None:
    """Holes stay holes: a database may have reserved a terabyte."""
    with open(name, "rb", buffering=0) as source, open(copy, "wb") as target:
        status = os.fstat(source.fileno())
        if getattr(status, "st_blocks", 0) * 512 >= status.st_size or not hasattr(os, "SEEK_DATA"):
            shutil.copyfileobj(source, target, PIECE)
            return
        target.truncate(status.st_size)
        at = 0
        while at < status.st_size:
            try:
                at = target.seek(source.seek(at, os.SEEK_DATA))
            except OSError as error:
                if error.errno == errno.ENXIO:  # only a hole is left
                    return
                raise
            size = min(source.seek(at, os.SEEK_HOLE) - at, PIECE)
            at += target.write(os.pread(source.fileno(), size, at)) or status.st_size


overlay = Overlay()
