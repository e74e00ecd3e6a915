"""Give the files that the code names a place inside the notebook's own folder."""

from __future__ import annotations

import ast
import os
import posixpath
import re
from pathlib import Path

from dltriage.export.folder import CACHES
from dltriage.history import syntax
from dltriage.history.source import Source

_OUTSIDE = re.compile(r"(/|~[/\\]|\.\.[/\\]|[A-Za-z]:[/\\]).")
_NOT_IN_A_LITERAL = re.compile(r"""['"\\{}\0-\x1f\ud800-\udfff]""")
_SYSTEM = ("/proc/", "/sys/", *(f"/dev/{name}" for name in "fd null nvidia random std tty urandom zero".split()))


class Paths:
    def __init__(self, code: list[str]) -> None:
        texts = {syntax.string(node) or "" for text in code for node in ast.walk(Source(text).tree)}
        variables = {name: os.environ[name] for name in texts.intersection(os.environ) if _names_own_files(name)}
        self._written = sorted(filter(_may_be_path, {*texts, *variables.values()}), key=lambda text: (-len(text), text))
        self._moved: dict[str, str] = {}
        for text in reversed(self._written):  # a folder comes before what lies in it
            parent = os.path.dirname(_real(text))
            is_there = os.path.exists(_real(text)) or (os.path.isdir(parent) and parent != os.path.dirname(parent))
            if _OUTSIDE.match(text) and is_there and not text.startswith(_SYSTEM):
                name = _below(".", _real(text)) or self._moved_place(_real(text))
                if not name or _NOT_IN_A_LITERAL.search(name):
                    name = "data/" + _NOT_IN_A_LITERAL.sub("_", os.path.basename(_real(text)))
                    taken = {moved.rstrip("/") for moved in self._moved.values()}
                    name = name.replace("/", f"/{len(self._moved)}/", name in taken)
                self._moved[text] = name + "/" * text.endswith(("/", "\\"))
        self.variables = {name: self._moved[value] for name, value in variables.items() if value in self._moved}
        everything = "\n".join(code)
        self._uses_home = re.search(r"""\bhome\(|expanduser|["'](HOME|USERPROFILE)["']""", everything) is not None
        self._climbs = re.search(r"""\.parent|dirname|pardir|["'/]\.\.["'/]""", everything) is not None
        # Where the notebook works, from its own home. The same as here, if the code may take that way to its files.
        self.workplace = (self._uses_home and _below("~", _real("."))) or "work"

    def moved(self, text: str) -> str:
        return self._moved.get(text, text)

    def brought_inside(self, value: str) -> str:
        """A value of the data that names a place of the user's, which the code would read from or write to."""
        if not (_OUTSIDE.match(value) and _may_be_path(value)) or value.startswith(_SYSTEM):
            return value
        folder = os.path.dirname(real := _real(value))
        is_there = os.path.isdir(folder) and folder != os.path.dirname(folder)
        return (self.place_of(real) or f"data{Path(real).as_posix().rpartition(':')[2]}") if is_there else value

    def rewritten(self, code: str) -> str:
        for text, moved in self._moved.items():
            for spelled in (text, text.replace("\\", "\\\\")):
                code = re.sub(rf"""(?<=["']){re.escape(spelled)}(?=["'{{])""", moved, code)
            code = re.sub(rf"(?m)(?<=%run ){re.escape(text)}$", moved, code)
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
        is_named_nearby = any(not _OUTSIDE.match(text) and _real(text) == file for text in self._written)
        if not is_named_nearby and (moved := self._moved_place(file)):
            return moved
        for text in self._written:  # through a link, it may lie anywhere
            if not _OUTSIDE.match(text) and (file == _real(text) or file.startswith(_real(text) + os.sep)):
                return os.path.normpath(text + file[len(_real(text)) :]).replace(os.sep, "/")
        if name := _below(".", file):
            return name
        if self._uses_home and (name := _below("~", file)):
            return posixpath.relpath(f"/{name}", f"/{self.workplace}")
        ups = (("../" * count, _below("../" * count, file)) for count in range(1, 3) if self._climbs)
        return next((up + name for up, name in ups if name), None)

    def _moved_place(self, file: str) -> str | None:
        for text, moved in reversed(self._moved.items()):
            if name := _below(text, file):
                return posixpath.normpath(f"{moved}/{name}")
        return None


def _below(folder: str, file: str) -> str | None:
    """The way from a folder down to a file, which is given by its real path."""
    start = os.path.join(_real(folder), "")
    return (file[len(start) :].replace(os.sep, "/") or ".") if os.path.join(file, "").startswith(start) else None


def _names_own_files(variable: str) -> bool:
    """The notebook sets its home and its temporary folder itself, and shares the caches and the programs."""
    return not variable.startswith(CACHES) and not re.fullmatch(
        r"HOME|USERPROFILE|(CUDA|JAVA)_HOME|(PYTHON|LD_LIBRARY_)?PATH", variable
    )


def _may_be_path(text: str) -> bool:
    return len(text) < 500 and not re.search(r"[\0\n\ud800-\udc7f\udd00-\udfff]|://", text) and text.strip("./ ") != ""


def _real(text: str) -> str:
    return os.path.realpath(os.path.expanduser(text))
