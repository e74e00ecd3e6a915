"""The error of one of `nn.DataParallel`'s replicas, which is raised again as text once its frames are gone."""

from __future__ import annotations

import ast
import contextlib
import re
from dataclasses import dataclass

from dltriage.capture.device_assert import CAUGHT
from dltriage.capture.logs.logged import LoggedFrame
from dltriage.history.log import History, line_shift
from dltriage.history.source import Source, is_user_file
from dltriage.messages import shorten

MOST_FRAMES = 200
_FRAME = re.compile(r'(?m)^  File "(.+)", line (\d+), in (.+)\n((?:(?:    |  \[Previous ).*\n)*)')


@dataclass(frozen=True)
class Replica:
    type: str
    message: str
    frames: list[LoggedFrame]  # outermost first
    place: tuple[Source, int] | None  # the innermost line of the user's
    lines: list[str]  # all of those, as a short traceback


def replica_in(text: str, history: History) -> Replica | None:
    if not (caught := CAUGHT.match(text)):
        return None
    found = list(_FRAME.finditer(text, max(0, text.rfind("Traceback (most recent call last):"))))[-MOST_FRAMES:]
    if not found:
        return None
    frames, place, lines = [], None, []
    for match in found:
        path, line, function = match[1], int(match[2]), match[3]
        frame = LoggedFrame(path, None, line, function, match[4].strip().partition("\n")[0])
        if located := _located(path, line, history):
            source, frame.line = place = located
            frame.path, frame.cell, frame.cell_id = source.path, source.cell, source.cell_id
            frame.context[frame.line] = frame.code
            lines.append(f"{source.name}:{frame.line} in {function}: {shorten(frame.code, 120)}")
        frames.append(frame)
    message = text[found[-1].end() :].partition(": ")[2].rstrip("\n")
    if caught[1] == "KeyError":  # its key is printed by `repr`
        with contextlib.suppress(ValueError, SyntaxError):
            message = str(ast.literal_eval(message))
    return Replica(caught[1], message, frames, place, lines)


def _located(path: str, line: int, history: History) -> tuple[Source, int] | None:
    if not (path.startswith("<") or is_user_file(path) or "ipykernel" in path or "ipython-input" in path):
        return None
    code = compile("", path, "exec")  # it has only to carry the file's name
    source = history.source_of(code, {"__name__": "__main__"}) or history.source_of(code, {})
    line += line_shift(code, source) if source else 0
    return (source, line) if source and source.is_users and 0 < line <= len(source.lines) else None
