"""A copy-on-write view of the file system: changes go to a scratch folder, and later reads see them."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import threading
from collections.abc import Iterator
from typing import Any


class Overlay:
    def __init__(self) -> None:
        self.upper = ""  # empty until a job starts
        self.scratch = ""
        self.touched: set[str] = set()
        self.read: set[str] | None = None  # the real files that were opened, where a job asks for them
        self._deleted: set[str] = set()
        self._thread = threading.local()

    def start(self, upper: str, scratch: str) -> None:
        os.makedirs(upper)
        self.upper, self.scratch = upper, os.path.join(scratch, "")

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
        if text.startswith(("/dev/", "/proc/")) and not text.startswith("/dev/shm/"):
            return None
        with self.lifted():
            if dir_fd is not None and not os.path.isabs(text):
                text = os.path.join(os.path.realpath(f"/dev/fd/{dir_fd}"), text)
            head, tail = os.path.split(os.path.abspath(text))
            name = os.path.realpath(os.path.join(head, tail)) if follow else os.path.join(os.path.realpath(head), tail)
        if name.startswith(self.upper + os.sep) and os.name == "posix":
            return name[len(self.upper) :]
        return None if (name + os.sep).startswith(self.scratch) else name

    def copy_of(self, name: str) -> str:
        return os.path.join(self.upper, name.replace(":", "", os.name == "nt").lstrip(os.sep))

    def is_hidden(self, name: str) -> bool:
        while self._deleted and name not in self._deleted and (parent := os.path.dirname(name)) != name:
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
                shutil.copyfile(name, copy)
        self.touched.add(name)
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
        self._deleted.add(name)
        self.touched.add(name)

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
        is_watched = self.touched or not reads_only or self.read is not None
        name = self.name_of(path, dir_fd) if self.is_on and is_watched else None
        if name is None:
            return path
        if reads_only:
            if (found := self.for_reading(name)) == name and self.read is not None:
                self.read.add(name)
            return path if found == name else found
        return self.for_writing(name, keep="w" not in mode)


overlay = Overlay()
