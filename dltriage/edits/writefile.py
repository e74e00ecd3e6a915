"""A module that `%%writefile` makes is patched in the cells that write it, which would otherwise undo the patch."""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.report import Edit, Hunk, lines_of

_MAGIC = re.compile(r"(?:[ \t]*\n)*([ \t]*)%%(?:writefile|file)[ \t]+(.*)\n")
_APPEND = re.compile(r"(?<!\S)(?:-a|--a\w*)(?!\S)")


@dataclass(frozen=True)
class _Line:
    cell: Source
    index: int
    indent: str  # IPython takes that of the magic's line off every line

    @property
    def text(self) -> str:
        return self.cell.lines[self.index].removeprefix(self.indent)


def with_writing_cells(edits: list[Edit], history: History) -> list[Edit]:
    """`edits`, and for each file those of the cells that write it. Such edits from an earlier call are made anew."""
    files = [edit for edit in edits if edit.path]
    written = [_lines_written(edit, history) for edit in files]
    writers = {line.cell.text for lines in written for line in lines}
    result = [edit for edit in edits if not edit.path and edit.before not in writers]
    for edit, lines in zip(files, written, strict=True):
        in_cells, is_all = _cell_edits(edit, lines) if lines else ([], False)
        result += [*in_cells, replace(edit, follows_cell=is_all)]
    return result


def _lines_written(edit: Edit, history: History) -> list[_Line]:
    """By the last cell that started the file afresh, and those that have added to it since."""
    lines: list[_Line] = []
    for execution in history.executions:
        cell = execution.source
        if cell.path is None and (magic := _MAGIC.match(cell.text)):
            own = [_Line(cell, at, magic[1]) for at in range(magic.group().count("\n"), len(lines_of(cell.text)))]
            name, appends = _APPEND.subn("", magic[2])
            if _writes(execution, name.strip().strip("'\""), own, edit):
                lines = [*lines, *own] if appends else own
    return lines


def _writes(execution: Execution, name: str, lines: list[_Line], edit: Edit) -> bool:
    """Where the name is computed, or the folder of the time is unknown, the cell is known by its text."""
    is_computed = "$" in name or "{" in name
    if execution.folder and not is_computed:
        path = os.path.join(execution.folder, os.path.expanduser(name))
        return os.path.realpath(path) == os.path.realpath(str(edit.path))
    ending = os.path.basename(re.split(r"}|\$\w+", name)[-1])
    text = "\n".join(line.text for line in lines).strip()
    return str(edit.path).endswith(ending) and bool(text) and text in (edit.before or "")


def _cell_edits(edit: Edit, lines: list[_Line]) -> tuple[list[Edit], bool]:
    """Also whether they hold the whole of `edit`: a part of the file may come from elsewhere."""
    matcher = difflib.SequenceMatcher(None, lines_of(edit.before or ""), [line.text for line in lines], False)
    writer = {at + step: lines[to + step] for at, to, size in matcher.get_matching_blocks() for step in range(size)}
    new: dict[str, dict[int, list[str]]] = defaultdict(dict)  # by a cell's text, as it may have run twice
    is_all = True
    for hunk in edit._changes.hunks:
        replacements = _by_line(hunk, writer)
        is_all &= bool(replacements)
        for line, texts in replacements:
            new[line.cell.text][line.index] = [text and line.indent + text for text in texts]
    cells = {line.cell.text: line.cell for line in lines if new.get(line.cell.text)}
    edits = []
    for before, cell in cells.items():
        after = "\n".join(text for at, old in enumerate(cell.lines) for text in new[before].get(at, [old]))
        edits.append(Edit(cell.cell, cell.cell_id, None, before, after))
    return edits, is_all


def _by_line(hunk: Hunk, writer: dict[int, _Line]) -> list[tuple[_Line, list[str]]]:
    """What takes the place of each line of a cell. Nothing, if no cell wrote the lines of `hunk`."""
    start = hunk.line - 1
    if not hunk.removed:
        if line := writer.get(start):
            return [(line, [*hunk.added, line.text])]
        line = writer.get(start - 1)
        return [(line, [line.text, *hunk.added])] if line else []
    old = [writer[at] for at in range(start, start + len(hunk.removed)) if at in writer]
    if len(old) < len(hunk.removed):
        return []
    return [(line, hunk.added[at : None if line is old[-1] else at + 1]) for at, line in enumerate(old)]
