"""The text of the user's own modules as this process has them, which an editor or a patch may since have changed."""

from __future__ import annotations

import sys
import tokenize
import types
from collections.abc import Iterable
from typing import Any

from dltriage.history.source import is_user_file


def user_modules(names: Iterable[str] | None = None) -> dict[str, dict[str, Any]]:
    """The globals of each, by its file. A lazy module is not woken."""
    found = {}
    for name in list(sys.modules) if names is None else names:
        if name != "__main__" and issubclass(type(module := sys.modules.get(name)), types.ModuleType):
            namespace = vars(types.ModuleType)["__dict__"].__get__(module)
            if type(path := namespace.get("__file__")) is str and is_user_file(path):
                found[path] = namespace
    return found


def text_of(path: str) -> str | None:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError):
        return None
