"""The text of the user's own modules as this process has them, which an editor or a patch may since have changed."""

from __future__ import annotations

import os
import sys
import time
import tokenize
import types
from pathlib import Path
from typing import Any

from dltriage.history.source import is_user_file

MOST_SECONDS = 0.02  # after a cell; what is left over is read after the next ones
_INSTALLED = f"{os.sep}site-packages{os.sep}"


class ModuleTexts:
    """Each is read after the cell that imported or reloaded it."""

    def __init__(self) -> None:
        self._count, self._seen = 0, set[str]()
        self._waiting: list[str] = []
        self._texts: dict[str, tuple[str, object, str]] = {}  # by name: its path, its `__spec__` and its text

    def __reduce__(self) -> tuple[object, ...]:
        return ModuleTexts, ()  # a rerun gets those that it needs with its job

    def note(self, seconds: float = MOST_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        if len(sys.modules) != self._count:
            new = set(sys.modules) - self._seen
            self._count, self._seen, self._waiting = len(sys.modules), self._seen | new, [*self._waiting, *new]
        for name, (_, spec, _) in list(self._texts.items()):
            if _globals_of(name).get("__spec__") is not spec:  # each import and reload makes a new one
                self._waiting.append(name)
                del self._texts[name]
        while self._waiting and time.monotonic() < deadline:
            name = self._waiting.pop()
            if name not in sys.modules:
                self._seen.discard(name)
            elif (path := user_file_of(name)) and (text := text_of(path)) is not None:
                self._texts[name] = path, _globals_of(name).get("__spec__"), text

    def in_use(self) -> dict[str, str]:
        """By path. `%autoreload` changes a module without a trace, and keeps it as its file is."""
        self._count = 0
        if {"autoreload", "IPython.extensions.autoreload"} & sys.modules.keys():
            self._waiting += self._texts
        self.note(10 * MOST_SECONDS)
        return {path: text for path, _, text in self._texts.values()}


def user_modules() -> list[str]:
    """The files of those that are imported."""
    return [path for name in list(sys.modules) if (path := user_file_of(name))]


def homes_of_user_modules() -> dict[str, str]:
    """The folder that each top-level one was imported from."""
    files = {name: Path(path) for name in list(sys.modules) if "." not in name and (path := user_file_of(name))}
    return {name: str(file.parents[file.stem == "__init__"]) for name, file in files.items()}


def user_file_of(name: str) -> str | None:
    path = _globals_of(name).get("__file__")
    if name == "__main__" or type(path) is not str or _INSTALLED in path:  # a framework brings thousands
        return None
    return os.path.abspath(path) if is_user_file(path) else None


def _globals_of(name: str) -> dict[str, Any]:
    """A lazy module is not woken."""
    module = sys.modules.get(name)
    return vars(types.ModuleType)["__dict__"].__get__(module) if issubclass(type(module), types.ModuleType) else {}


def text_of(path: str) -> str | None:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError):
        return None
