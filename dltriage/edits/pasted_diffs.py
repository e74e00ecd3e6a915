"""Apply a pasted diff to the cells that it fits. People and assistants miscount lines, so the text decides."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dltriage.history.source import Source
from dltriage.messages import UserError, listing, say, shorten

_CELL = re.compile(r"\bIn\s*\[\s*(\d+)\s*\]")
_HEADING = re.compile(r"(---|\+\+\+) \S|@@|diff |index [\da-f]+\.\.|#\s*In\s*\[")


@dataclass
class _Hunk:
    cell: int | None
    line: int | None
    lines: list[tuple[str, str]] = field(default_factory=list)  # each with its sign

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]


def is_diff(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    if not any(line.startswith(("+", "-")) for line in lines):
        return False
    has_ranges = any(re.match(r"@@ .*@@", line) for line in lines)
    return has_ranges or all(line[0] in " +-" or _HEADING.match(line) for line in lines)


def texts_after_diff(diff: str, cells: list[Source]) -> dict[int, str]:
    places: dict[Source, list[tuple[int, _Hunk]]] = {}
    for hunk in _hunks(diff):
        if any(sign != " " for sign, _ in hunk.lines):
            cell, start = _place_of(hunk, cells)
            places.setdefault(cell, []).append((start, hunk))
    if not places:
        raise UserError(say("This diff changes no line."))
    return {cell.cell or 0: _applied(cell, hunks) for cell, hunks in places.items()}


def _hunks(diff: str) -> Iterator[_Hunk]:
    hunk, is_open = _Hunk(None, None), "@@" not in diff  # what stands before the first range is prose
    for line in [*diff.split("\n"), "@@"]:
        if _HEADING.match(line):
            while hunk.lines and hunk.lines[-1] == (" ", ""):
                hunk.lines.pop()
            yield hunk
            named, start = _CELL.search(line), re.match(r"@@ (?:-|line )(\d+)", line)
            cell = int(named[1]) if named else None if line.startswith("--- ") else hunk.cell
            hunk, is_open = _Hunk(cell, int(start[1]) if start else None), True
        elif line[:1] not in " +-\\":
            is_open = False
        elif is_open and line[:1] != "\\" and (hunk.lines or line.strip() or hunk.line):
            hunk.lines.append((line[:1] or " ", line[1:]))


def _place_of(hunk: _Hunk, cells: list[Source]) -> tuple[Source, int]:
    old = [line.strip() for line in hunk.old]
    found = [
        (cell, start)
        for cell in [cell for cell in cells if cell.cell == hunk.cell] or cells
        for start in range(len(cell.lines) - len(old) + 1)
        if [line.strip() for line in cell.lines[start : start + len(old)]] == old
    ]
    if len({cell for cell, _ in found}) == 1 and hunk.line is not None:  # an insertion's number is of the line above
        found = [(cell, start) for cell, start in found if start == hunk.line - bool(old)] or found
    line = shorten(next((text for sign, text in hunk.lines if sign != " " and text.strip()), ""))
    if not found:
        raise UserError(say("The diff's lines around `{line}` are in no cell that ran before the failure.", line=line))
    if len(found) > 1:
        raise UserError(
            say(
                "The diff's lines around `{line}` fit more than one place, in {cells}. Give more lines around them, or "
                "name the cell in a first line such as `# {cell}`.",
                line=line,
                cells=listing(dict.fromkeys(cell.name for cell, _ in found)),
                cell=found[-1][0].name,
            )
        )
    return found[0]


def _margins(hunk: _Hunk, lines: list[str]) -> tuple[str, str]:
    """The least indentation in the diff, and the same line's in the cell: a quoted diff often leaves some out."""
    pairs = [pair for pair in zip(hunk.old, lines, strict=False) if pair[0].strip()]
    margins = [(one[: -len(one.lstrip())], other[: -len(other.lstrip())]) for one, other in pairs]
    written, real = min(margins, default=("", ""))
    while written and written[-1] == real[-1:]:
        written, real = written[:-1], real[:-1]
    return written, real


def _applied(cell: Source, hunks: list[tuple[int, _Hunk]]) -> str:
    lines, at = list[str](), 0
    for start, hunk in sorted(hunks, key=lambda found: found[0]):
        if start < at:
            raise UserError(say("Two parts of the diff change the same lines of {cell}.", cell=cell.name))
        lines, at = lines + cell.lines[at:start], start
        written, real = _margins(hunk, cell.lines[start:])
        for sign, text in hunk.lines:
            if sign == "+":
                lines.append(text and real + text.removeprefix(written))
            else:
                lines += [cell.lines[at]] * (sign == " ")
                at += 1
    return "\n".join(lines + cell.lines[at:])
