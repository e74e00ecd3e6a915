"""Give the files that the code names a place inside the notebook's own folder."""

from __future__ import annotations

import ast
import os
import re

from dltriage.history import syntax
from dltriage.history.source import Source

_OUTSIDE = re.compile(r"(/|~[/\\]|\.\.[/\\]|[A-Za-z]:[/\\]).")
_NOT_IN_A_LITERAL = re.compile(r"""['"\\{}\0-\x1f\ud800-\udfff]""")
_SYSTEM = ("/dev/", "/proc/", "/sys/")


class Paths:
    def __init__(self, code: list[str]) -> None:
        texts = (syntax.string(node) for text in code for node in ast.walk(Source(text).tree))
        self._written = sorted({text for text in texts if text and _may_be_path(text)}, key=lambda text: -len(text))
        self._moved: dict[str, str] = {}
        for text in self._written:
            parent = os.path.dirname(_real(text))
            is_there = os.path.exists(_real(text)) or (os.path.isdir(parent) and parent != os.path.dirname(parent))
            if _OUTSIDE.match(text) and is_there and not text.startswith(_SYSTEM):
                name = "data/" + _NOT_IN_A_LITERAL.sub("_", os.path.basename(_real(text)))
                taken = {moved.rstrip("/") for other, moved in self._moved.items() if _real(other) != _real(text)}
                name = name.replace("/", f"/{len(self._moved)}/", name in taken)
                self._moved[text] = name + "/" * text.endswith(("/", "\\"))

    def rewritten(self, code: str) -> str:
        for text, moved in self._moved.items():
            for spelled in (text, text.replace("\\", "\\\\")):
                code = re.sub(rf"""(?<=["']){re.escape(spelled)}(?=["'{{])""", moved, code)
        return code

    @property
    def named_files(self) -> list[str]:
        return [_real(text) for text in self._written if os.path.isfile(_real(text))]

    @property
    def folders(self) -> list[str]:
        """Those that exist here, and that the code may count on."""
        found = set()
        for text in self._written:
            own = self._moved.get(text, text).rstrip("/")
            is_folder = os.path.isdir(_real(text)) and (text in self._moved or "/" in text)
            if not _OUTSIDE.match(own) and os.path.isdir(os.path.dirname(_real(text))):
                found.add(os.path.normpath(own if is_folder else os.path.dirname(own)))
        return sorted(found - {".", ".."})

    def place_of(self, file: str) -> str | None:
        """Where the rewritten code looks for it."""
        for text, moved in self._moved.items():
            if file == (real := _real(text)) or file.startswith(real + os.sep):
                return moved.rstrip("/") + file[len(real) :].replace(os.sep, "/")
        for text in self._written:  # through a link, it may lie anywhere
            if not _OUTSIDE.match(text) and (file == _real(text) or file.startswith(_real(text) + os.sep)):
                return os.path.normpath(text + file[len(_real(text)) :]).replace(os.sep, "/")
        here = os.path.join(os.path.realpath(os.getcwd()), "")
        return file[len(here) :].replace(os.sep, "/") if file.startswith(here) else None


def _may_be_path(text: str) -> bool:
    return len(text) < 500 and not re.search(r"[\0\n\ud800-\udc7f\udd00-\udfff]|://", text) and text.strip("./ ") != ""


def _real(text: str) -> str:
    return os.path.realpath(os.path.expanduser(text))
