"""The code of a brief: what the failure rests on, and where that is too long, what is nearest to its lines."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from dltriage.assistant.hiding import Span, private_spans
from dltriage.history.flow import Flow
from dltriage.history.log import History, first_position
from dltriage.history.modules import user_file_of
from dltriage.history.slicing import slice_for
from dltriage.history.source import Source, file_source, span_of
from dltriage.report import Report

BYTES_OF_A_NAME = 16


@dataclass(eq=False)
class Excerpt:
    source: Source
    blamed: set[int] = field(default_factory=set)  # lines that the card or the traceback points at
    needed: set[ast.stmt] = field(default_factory=set)  # statements of the top level that the failure rests on
    private: list[Span] = field(default_factory=list)
    left_out: list[ast.stmt] = field(default_factory=list)

    @property
    def spans(self) -> list[Span]:
        """Neighbouring statements are left out as one."""
        found, source = list[Span](), self.source
        for start, end in sorted(_span_of(source, statement) for statement in self.left_out):
            is_next = found and not source.text[found[-1][1] : start].strip()
            if is_next and _column(source, found[-1][0]) == _column(source, start):
                start = found.pop()[0]
            found.append((start, end))
        return [*found, *self.private]

    @property
    def is_empty(self) -> bool:
        return bool(self.left_out) and set(self.source.tree.body) <= set(self.left_out)

    def size_of(self, span: Span) -> int:
        """In bytes, as it is shown."""
        inner = (end - start - BYTES_OF_A_NAME for start, end in self.private if span[0] <= start and end <= span[1])
        return max(BYTES_OF_A_NAME, len(self.source.text[span[0] : span[1]].encode(errors="replace")) - sum(inner))


def excerpts_for(report: Report, history: History, frames: Collection[tuple[Source, int]]) -> list[Excerpt]:
    """The user's modules first, and then the cells in the order in which they ran."""
    runs = {run.source.text: run.source for run in history.executions}
    excerpts: dict[str, Excerpt] = {}
    flow = Flow(history, lambda _: False)
    roots = [found for found in flow.statements if found.position == len(history.executions) - 1]
    for found in slice_for(flow, roots, lambda *_: False, lambda _: False).statements if roots else ():
        source = runs[found.execution.source.text]
        excerpts.setdefault(source.text, Excerpt(source)).needed.add(source.tree.body[found.index])
    cells = {run.source.cell: run.source for run in history.executions}
    origins = (origin for finding in report.findings for origin in finding.origins)
    lines = [(file_source(at.path) if at.path else cells.get(at.cell), at.line) for at in origins]
    for known, line in (*frames, *lines):
        if known:
            excerpts.setdefault(known.text, Excerpt(runs.get(known.text, known))).blamed.add(line)
    waiting = [excerpt.source for excerpt in excerpts.values()]
    for source in waiting:
        for module in _modules_of(source):
            if module.text not in excerpts:
                excerpts[module.text] = Excerpt(module)
                waiting.append(module)
    order = {run.source.text: at for at, run in enumerate(history.executions)}
    return sorted(excerpts.values(), key=lambda excerpt: order.get(excerpt.source.text, -1))


def _modules_of(source: Source) -> Iterator[Source]:
    """The user's own that it imports."""
    for node in ast.walk(source.tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not getattr(node, "level", 0):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (package.removesuffix("."), *(package + item.name for item in node.names)):
                if (path := user_file_of(name)) and (module := file_source(path)):
                    yield module


def fitted(excerpts: list[Excerpt], secrets: Collection[str], most_bytes: int) -> list[Excerpt]:
    for excerpt in excerpts:
        excerpt.private = list(private_spans(excerpt.source, secrets))
    size = sum(excerpt.size_of((0, len(excerpt.source.text))) + 2 * BYTES_OF_A_NAME for excerpt in excerpts)
    spare = [
        (_worth(excerpt, statement, at), excerpt, statement)
        for at, excerpt in enumerate(excerpts)
        for statement in _without_blame(excerpt, excerpt.source.tree)
    ]
    for _, excerpt, statement in sorted(spare, key=lambda found: found[0]):
        if size <= most_bytes:
            break
        excerpt.left_out.append(statement)
        size -= excerpt.size_of(_span_of(excerpt.source, statement))
    return [excerpt for excerpt in excerpts if not excerpt.is_empty]


def _worth(excerpt: Excerpt, statement: ast.stmt, place: int) -> tuple[bool, bool, int, int]:
    top = [statement, *(outer for outer in excerpt.source.ancestors(statement) if isinstance(outer, ast.stmt))][-1]
    distance = min((abs(line - statement.lineno) for line in excerpt.blamed), default=0)
    return top in excerpt.needed or top is not statement, bool(excerpt.blamed), -distance, place


def _without_blame(excerpt: Excerpt, outer: ast.AST) -> Iterator[ast.stmt]:
    """The largest statements that have lines of their own, and no blamed one."""
    blocks = (outer, *getattr(outer, "handlers", ()))
    inner = [node for block in blocks for node in ast.iter_child_nodes(block) if isinstance(node, ast.stmt)]
    shared = {node for pair in itertools.pairwise(inner) if span_of(pair[0])[2] == pair[1].lineno for node in pair}
    for statement in inner:
        if excerpt.blamed.intersection(range(first_position(statement)[0], span_of(statement)[2] + 1)):
            yield from _without_blame(excerpt, statement)
        elif statement not in shared and statement.lineno != getattr(outer, "lineno", 0):
            yield statement


def _span_of(source: Source, statement: ast.stmt) -> Span:
    """From its first word, with the comments above it, to the end of its last line."""
    first, last = first_position(statement)[0], span_of(statement)[2]
    margin = len(source.lines[first - 1]) - len(source.lines[first - 1].lstrip())
    while first > 1 and source.lines[first - 2].startswith(" " * margin + "#"):
        first -= 1
    start, end = (sum(len(line) + 1 for line in source.lines[:at]) for at in (first - 1, last))
    return start + margin, end - 1


def _column(source: Source, offset: int) -> int:
    return offset - source.text.rfind("\n", 0, offset)
