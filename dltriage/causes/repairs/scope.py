"""The variables that could be written in the place of a suspect, and whether anything uses them."""

from __future__ import annotations

import ast
import functools
from collections import Counter
from dataclasses import dataclass

from dltriage.causes.repairs.suspects import Scene, Suspect
from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.probes.summary import Summary


@dataclass
class Variable:
    seen: Summary
    is_unused: bool  # the value that it has here
    is_local: bool  # a later cell may yet use a global one
    age: int  # how many names have been bound since


class Scopes:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._known: dict[ast.stmt, dict[str, Variable]] = {}

    @functools.cached_property
    def reads(self) -> Counter[str]:
        """Of each name, attribute and key, anywhere."""
        nodes = (node for _, node in self._scene.nodes if isinstance(getattr(node, "ctx", None), ast.Load))
        return Counter(syntax.string(getattr(node, "slice", None)) or syntax.last_name(node) for node in nodes)

    def at(self, suspect: Suspect) -> dict[str, Variable]:
        source, statement = suspect.source, suspect.source.statement_of(suspect.node)
        if statement not in self._known:
            place, function = span_of(statement)[:2], source.function_of(statement)
            cells = self._scene.cells if source.is_main else [source]
            own = cells.index(source)
            names = [(cell, node) for cell in cells for node in _names_in(cell.tree)]
            until = sum(
                cells.index(cell) < own or (cell is source and span_of(node)[:2] < place) for cell, node in names
            )
            found = self._bound(names, until, False)
            if function:
                names = [(source, node) for node in _names_in(function)]
                found |= self._bound(names, sum(span_of(node)[:2] < place for _, node in names), True)
            self._known[statement] = {name: item for name, item in found.items() if not name.startswith("_")}
        return self._known[statement]

    def _bound(self, names: list[tuple[Source, ast.Name | ast.arg]], until: int, is_local: bool) -> dict[str, Variable]:
        latest = {_name(node): at for at, (_, node) in enumerate(names[:until]) if not _is_read(node)}
        found = {}
        for age, (name, at) in enumerate(sorted(latest.items(), key=lambda pair: -pair[1])):
            source, binding = names[at]
            statement = source.statement_of(binding)
            is_assignment = isinstance(statement, (ast.Assign, ast.AnnAssign))
            later = [(cell, node) for cell, node in names[at + 1 :] if _name(node) == name]
            later = [pair for pair in later if not is_assignment or pair[0].statement_of(pair[1]) is not statement]
            first = [node for cell, node in later if cell.statement_of(node) is later[0][0].statement_of(later[0][1])]
            seen = [self._given(source, binding), *(self._scene.seen(*pair) for pair in (names[at], *later[:4]))]
            is_unused = not any(map(_is_read, first)) if is_local or first else not self.reads[name]
            known = next((summary for summary in seen if summary.kind), Summary(""))
            found[name] = Variable(known, is_unused and (is_local or self.reads[name] <= len(later)), is_local, age)
        return found

    def _given(self, source: Source, target: ast.AST) -> Summary:
        holder = source.parent(target)
        if isinstance(holder, ast.Tuple):
            return self._given(source, holder).parts.get(holder.elts.index(target), Summary(""))  # type: ignore[arg-type]
        if isinstance(holder, (ast.Assign, ast.AnnAssign)) and holder.value:
            return self._scene.seen(source, holder.value)
        return Summary("")


def _names_in(scope: ast.AST) -> list[ast.Name | ast.arg]:
    """In the order in which they are written, without what a comprehension binds for itself."""
    nodes = list(syntax.walk_scope(scope))
    inner = {part for node in nodes if isinstance(node, ast.comprehension) for part in ast.walk(node.target)}
    names = [node for node in nodes if isinstance(node, (ast.Name, ast.arg)) and node not in inner]
    return sorted(names, key=span_of)


def _name(node: ast.Name | ast.arg) -> str:
    return node.id if isinstance(node, ast.Name) else node.arg


def _is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)
