"""The errors saved in a notebook, with its cells as the source."""

from __future__ import annotations

from dltriage.capture.logs.cells import SavedCell
from dltriage.capture.logs.logged import Logged
from dltriage.capture.logs.reader import LogReader


def failures_in_cells(cells: list[SavedCell]) -> list[Logged]:
    source = [line for cell in cells for line in cell.lines]
    in_order = sorted(cells, key=lambda cell: cell.count or 0)
    failures = [found for cell in in_order for found in _failures_of(cell, cells)]
    for failure in failures:
        failure.source = source
    return failures


def _failures_of(cell: SavedCell, cells: list[SavedCell]) -> list[Logged]:
    failures = LogReader().read(cell.printed)
    for frame in (frame for failure in failures for frame in failure.frames if frame.path is None):
        for other in (cell, *cells):
            lines = other.lines if frame.cell in (None, other.count) else []
            same = [line for line in lines if frame.code and line.source.strip() == frame.code]
            if same:
                typed = min(same, key=lambda line: abs(line.line - frame.line))
                frame.cell, frame.cell_id, frame.line, frame.code = typed.cell, typed.cell_id, typed.line, typed.source
                break
    return failures
