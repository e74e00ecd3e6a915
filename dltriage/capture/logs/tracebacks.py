"""The frames of a traceback as CPython, faulthandler, IPython 7 to 9 and rich print them."""

from __future__ import annotations

import re

from dltriage.capture.logs.logged import LoggedFrame

MOST_FRAMES = 400
_HEADERS = [
    re.compile(pattern)
    for pattern in (
        r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:,? in (?P<function>.+))?$',
        r"(?:Cell|Input) In ?\[(?P<cell>\d{1,9})\](?:, line (?P<line>\d{1,9}))?(?:, in (?P<function>.+))?$",
        r"File (?P<path>.+?):(?P<line>\d{1,9})(?:, in (?P<function>.+))?$",
        r"(?P<path>[^:]{0,2}:?[^:]+\.py|<[^>]+>):(?P<line>\d{1,9}) in ?(?P<function>\S*)$",
        r"\[?(?P<path><[\w -]+>|(?:[A-Z]:|[/~.\\]).+?\.pyx?)(?:\]\(\S+\))? in (?P<function>[\w<.]+.*)$",
        r"in (?P<function><[^>]+>|\w+):(?P<line>\d{1,9})$",
    )
]
_CELL_FILE = re.compile(r"<ipython-input-(\d{1,9})-|ipykernel_\d+[/\\]|ipython-input-\d+\.py")
_NUMBERED = re.compile(r"(?P<mark>(?:-*|[—–]-*)>|❱)? *(?P<number>\d{1,9})(?: (?P<code>.*))?$")


class Frames:
    def __init__(self) -> None:
        self.found: list[LoggedFrame] = []
        self._wants_code = False
        self._wrapped = ""  # rich breaks a long path over lines

    def add(self, line: str) -> bool:
        """Whether the line belongs to a frame."""
        is_boxed = line.lstrip().startswith("│")
        text = line.replace("│", " ").strip()
        if self._start(text) or (self._wrapped and self._start(self._wrapped + text)):
            self._wants_code, self._wrapped = text.startswith('File "'), ""
            return True
        if self.found and (numbered := _NUMBERED.match(text)):
            frame, number = self.found[-1], int(numbered["number"])
            if len(frame.context) < 60:
                frame.context[number] = numbered["code"] or ""
            if numbered["mark"]:
                frame.line, frame.code = number, (numbered["code"] or "").strip()
            return True
        self._wrapped = (self._wrapped + text)[-500:] if is_boxed and text and " " not in text else ""
        if self._wants_code and text:
            self._wants_code, frame = False, self.found[-1]
            frame.code = frame.context[frame.line] = text
            return True
        return is_boxed

    def _start(self, text: str) -> bool:
        header = next(filter(None, (pattern.match(text) for pattern in _HEADERS)), None) if len(text) < 2000 else None
        if header is None:
            return False
        parts = header.groupdict()
        path, cell = parts.get("path"), parts.get("cell")
        if path and (in_cell := _CELL_FILE.search(path)):
            path, cell = None, in_cell[1]
        name, _, signature = (parts.get("function") or "<module>").partition("(")
        parameters = [part.strip() for part in signature.rstrip(")").split(",") if part.strip() not in ("", "self")]
        if len(self.found) >= MOST_FRAMES:
            del self.found[MOST_FRAMES // 2]
        self.found.append(
            LoggedFrame(path, int(cell) if cell else None, int(parts.get("line") or 0), name, "", parameters)
        )
        return True


def starts_a_frame(line: str) -> bool:
    return Frames().add(line) and bool(line.replace("│", "").strip())
