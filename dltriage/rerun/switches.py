"""One text that holds many edits, each behind a switch, so that one run can serve them all."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dltriage.edits.changes import Change
from dltriage.history.source import Source
from dltriage.history.spots import Spot, spot_of, unit_of
from dltriage.report import Edit
from dltriage.rerun.job import SWITCH

Variants = dict[Spot, dict[int, list[ast.stmt]]]


def with_switches(candidates: Mapping[int, Sequence[Change]]) -> tuple[list[Edit], set[int]]:
    """With the numbers of those that it holds. The others do not lie within statements, or are no valid code."""
    variants: Variants = defaultdict(dict)
    sources: dict[str, Source] = {}
    held = set()
    for number, changes in candidates.items():
        try:
            own = _variants_of(changes)
        except (LookupError, SyntaxError):
            continue
        held.add(number)
        sources |= {unit_of(change.source): change.source for change in changes}
        for spot, statements in own.items():
            variants[spot][number] = statements
    return [_edit(source, variants) for source in sources.values()], held


def _variants_of(changes: Iterable[Change]) -> dict[Spot, list[ast.stmt]]:
    groups: dict[ast.stmt, list[Change]] = defaultdict(list)
    for change in changes:
        groups[_statement_around(change, change.source.tree)].append(change)
    found = {}
    for statement, own in groups.items():
        source = own[0].source
        start, end = source.offsets(statement)
        text = source.text[start:end]
        for change in sorted(own, key=lambda change: -change.start):
            text = text[: max(0, change.start - start)] + change.text + text[change.end - start :]
        before = source.lines[statement.lineno - 1][: statement.col_offset]
        head = before and "if 1:\n" + (" " if before.strip() else before)  # it may follow a `:` or a `;`
        parsed: Any = ast.parse(head + (text or "pass"))
        found[spot_of(source, statement)] = parsed.body[0].body if head else parsed.body
        if getattr(statement, "decorator_list", None):
            raise LookupError
    return found


def _statement_around(change: Change, outer: ast.AST) -> ast.stmt:
    for node in _statements_in(outer):
        start, end = change.source.offsets(node)
        if not change.text and change.start <= start and end <= change.end:
            return node
        if start <= change.start and change.end <= end:
            return _statement_around(change, node)
    if not isinstance(outer, ast.stmt):
        raise LookupError
    return outer


def _statements_in(outer: ast.AST) -> list[ast.stmt]:
    blocks = (outer, *getattr(outer, "handlers", ()))
    return [node for block in blocks for node in ast.iter_child_nodes(block) if isinstance(node, ast.stmt)]


def _edit(source: Source, variants: Variants) -> Edit:
    tree = _Switcher(source, variants).visit(copy.deepcopy(source.tree))
    return Edit(source.cell, source.cell_id, source.path, source.text, ast.unparse(ast.fix_missing_locations(tree)))


class _Switcher(ast.NodeTransformer):
    def __init__(self, source: Source, variants: Variants) -> None:
        self._source, self._variants = source, variants

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            return node
        self.generic_visit(node)
        if not isinstance(node, ast.stmt) or not (own := self._variants.get(spot_of(self._source, node))):
            return node
        switch = ast.Call(ast.Name(SWITCH, ast.Load()), [ast.Tuple([*map(ast.Constant, own)], ast.Load())], [])
        cases = [ast.match_case(ast.MatchValue(ast.Constant(number)), None, body) for number, body in own.items()]
        return ast.Match(switch, [ast.match_case(ast.MatchValue(ast.Constant(-1)), None, [node]), *cases])
