"""What the user has edited since the failing cell last ran to its end."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dltriage.history import syntax
from dltriage.history.flow import Flow
from dltriage.history.log import Execution, History, first_position
from dltriage.history.magics import parse_python
from dltriage.history.slicing import slice_for
from dltriage.history.source import Source, span_of

MOST_EARLIER_RUNS = 200
ALIKE = 0.7  # of two texts of one cell, in a host that gives cells no ids
LINES_ALIKE, MOST_PAIRS = 0.6, 2500


@dataclass(frozen=True)
class Revision:
    """Neighbouring lines of a cell that were edited. `lines` counts from 0, and is empty where some were deleted."""

    source: Source
    lines: range
    old: tuple[str, ...]
    worked: Source  # the failing cell, when it last ran to its end

    @property
    def new(self) -> list[str]:
        return self.source.lines[self.lines.start : self.lines.stop]

    @property
    def undone(self) -> Source:
        lines = self.source.lines
        return Source("\n".join([*lines[: self.lines.start], *self.old, *lines[self.lines.stop :]]))

    @property
    def only_resizes(self) -> bool:
        """Whether nothing but numbers and lists of words differ."""
        return _outline(self.source.tree) == _outline(self.undone.tree)

    def touches(self, source: Source, node: ast.AST) -> bool:
        first, _, last, _ = span_of(node)
        return source.text == self.source.text and self.lines.start < last and first <= self.lines.stop


def revisions_in(history: History, is_whole_cell: bool = False) -> list[Revision]:
    """Those in code that the failing statement depends on, or any of its cell. The latest come first."""
    *earlier, failing = history.executions[-MOST_EARLIER_RUNS:]
    passed = (at for at, run in enumerate(earlier) if run.observed and run.stopped_at is None)
    worked = max((at for at in passed if _is_same_cell(earlier[at], failing)), default=None)
    if worked is None:
        return []
    found: list[Revision] = []
    for run in (*earlier[worked + 1 :], failing):
        old = next((old for old in reversed(earlier[: worked + 1]) if _is_same_cell(old, run)), None)
        if old and old.source.text != run.source.text:
            found += _differences(old.source, run.source, earlier[worked].source)
    needed = _needed_lines(history, is_whole_cell) if found else {}
    return [edit for edit in reversed(found) if _is_needed(edit, needed.get(edit.source, set()))]


def _is_same_cell(first: Execution, second: Execution) -> bool:
    if first.source.cell_id or second.source.cell_id:
        return first.source.cell_id == second.source.cell_id
    matcher = difflib.SequenceMatcher(None, first.source.text.split(), second.source.text.split())
    return matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE


def _differences(old: Source, new: Source, worked: Source) -> Iterator[Revision]:
    matcher = difflib.SequenceMatcher(None, old.lines, new.lines, autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            whole = Revision(new, range(new_start, new_end), tuple(old.lines[start:end]), worked)
            parts = list(_line_by_line(whole)) if len(whole.old) * len(whole.lines) <= MOST_PAIRS else [whole]
            parts = parts if all(part.undone.tree.body for part in parts) else [whole]
            parts = [setting for part in parts for setting in _setting_by_setting(part)]
            yield from (part for part in parts if ast.dump(part.undone.tree) != ast.dump(new.tree))


def _line_by_line(whole: Revision) -> Iterator[Revision]:
    """Neighbouring lines are often edited for unrelated reasons."""
    old, new, first = whole.old, whole.new, whole.lines.start
    done = used = 0
    for at, line in enumerate(old):
        likeness = {other: difflib.SequenceMatcher(None, line, new[other]).ratio() for other in range(used, len(new))}
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= LINES_ALIKE:
            yield replace(whole, lines=range(first + used, first + best), old=old[done:at])
            yield replace(whole, lines=range(first + best, first + best + 1), old=(line,))
            done, used = at + 1, best + 1
    yield replace(whole, lines=range(first + used, first + len(new)), old=old[done:])


def _setting_by_setting(whole: Revision) -> list[Revision]:
    """So are the settings that share a line."""
    if not len(whole.old) == len(whole.lines) == 1:
        return [whole]
    old, new = (_settings_in(line) for line in (whole.old[0], whole.new[0]))
    line = whole.new[0]
    undone = [
        line[: new[name][0]] + whole.old[0][old[name][0] : old[name][1]] + line[new[name][1] :] if name in old else None
        for name in new
    ]
    parts = [replace(whole, old=(text,)) for text in undone if text and text != line]
    is_several = len(parts) + len(new.keys() - old.keys()) > 1
    return parts if is_several and parts else [whole]


def _settings_in(line: str) -> dict[str, tuple[int, int]]:
    """Where the value of each named one stands."""
    margin, found = len(line) - len(line.lstrip()), {}
    for form in ("{}", "_({})", "{{{}}}"):  # it may be from the middle of a call or a dictionary
        if tree := parse_python(form.format(line.lstrip())):
            shift, raw = form.format("§").index("§"), line.lstrip().encode()
            for name, value in _named_values(tree):
                if not any(_named_values(value)):
                    start, end = (at - shift for at in span_of(value)[1::2])
                    found[name] = (margin + len(raw[:start].decode()), margin + len(raw[:end].decode()))
            break
    return found


def _named_values(tree: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value
        elif isinstance(node, ast.Dict):
            yield from ((ast.dump(key), value) for key, value in zip(node.keys, node.values, strict=True) if key)
        elif isinstance(node, ast.Assign):
            names, values = (getattr(part, "elts", [part]) for part in (node.targets[0], node.value))
            yield from zip(map(ast.dump, names), values, strict=True) if len(names) == len(values) else ()


def _needed_lines(history: History, is_whole_cell: bool) -> dict[Source, set[int]]:
    flow = Flow(history, lambda module: False)
    roots = [found for found in flow.statements if found.position == len(history.executions) - 1]
    if not roots:
        return {}
    lines: dict[Source, set[int]] = {}
    for found in slice_for(flow, roots if is_whole_cell else roots[-1:], lambda *_: False, lambda _: True).statements:
        span = range(first_position(found.node)[0] - 1, span_of(found.node)[2])
        lines.setdefault(found.execution.source, set()).update(span)
    return lines


def _is_needed(edit: Revision, needed: set[int]) -> bool:
    """What deleted lines did is no longer known, so they count if any of their cell does."""
    return bool(needed.intersection(edit.lines) if edit.lines else needed)


def _outline(tree: ast.AST) -> list[object]:
    if syntax.number(tree) is not None:
        return ["number"]
    if isinstance(tree, (ast.List, ast.Tuple)) and tree.elts and all(map(syntax.string, tree.elts)):
        return ["words"]
    fields = (value for _, value in ast.iter_fields(tree))
    parts = (part for value in fields for part in (value if isinstance(value, list) else [value]))
    return [type(tree), *(_outline(part) if isinstance(part, ast.AST) else part for part in parts)]
