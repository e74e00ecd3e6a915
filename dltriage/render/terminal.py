"""What a terminal needs: colour where it is wanted, and widths in columns, of which a Chinese character takes two."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator

from wcwidth import wcwidth

_CODES = {"bold": "1", "dim": "2", "marked": "1;4", "red": "31", "green": "32", "yellow": "33", "code": "36"}
# A word, a run of spaces, or a wide character. Closing punctuation stays with what it follows.
_PIECE = re.compile(r"(?:[^\s\u2e80-\uffef]+|[\u2e80-\uffef])[，。；：、）！？]*|\s+")  # noqa: RUF001


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def terminal_width() -> int:
    return min(120, shutil.get_terminal_size((100, 24)).columns)


def painted(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if text else ""


def columns(text: str) -> int:
    return len(text) if text.isascii() else sum(max(0, wcwidth(character)) for character in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))


def wrapped(text: str, width: int) -> Iterator[str]:
    line = ""
    for piece in _PIECE.findall(re.sub(r"[\t\n]", " ", text.strip())):
        if line and columns(line + piece) > width:
            yield line.rstrip()
            line, piece = "", piece.lstrip()
        while columns(piece) > width:
            head = cut(piece, width)
            yield head
            piece = piece[len(head) :]
        line += piece
    if line:
        yield line


def cut(text: str, width: int) -> str:
    """As much of its start as fits."""
    used = 0
    for at, character in enumerate(text):
        if (used := used + columns(character)) > width:
            return text[: max(at, 1)]
    return text
