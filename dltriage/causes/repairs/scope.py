"""The variables that could be written in the place of a suspect, and whether anything uses them."""

from __future__ import annotations

import ast
import bisect
import difflib
import functools
import itertools
from collections import Counter
from dataclasses import dataclass, replace

from dltriage.causes.repairs.suspects import Scene, Suspect
from dltriage.history import syntax
from dltriage.history.source import Source, span_of
from dltriage.probes.summary import Summary

Names = list[tuple[Source, ast.Name | ast.arg]]


@dataclass
class Variable:
    seen: Summary
    is_unused: bool  # the value that it has here
    is_local: bool  # a later cell may yet use a global one
    age: int  # how many names have been bound since
    is_read_once: bool = False
    is_a_counter: bool = False  # of a loop, which needs no use


class Scopes:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._known: dict[ast.stmt, dict[str, Variable]] = {}
        self._names: dict[ast.AST, Names] = {}
        self._bindings: dict[ast.AST, Variable] = {}

    @functools.cached_property
    def reads(self) -> Counter[str]:
        """Of each name, attribute and key, anywhere."""
        return Counter({name: len(uses) for name, uses in self._scene.uses.items()})

    @functools.cached_property
    def functions_of_one(self) -> list[ast.FunctionDef]:
        """The user's own that need one argument."""
        found = (node for source in self._scene.sources for node in source.tree.body)
        return [
            node
            for node in found
            if isinstance(node, ast.FunctionDef) and len(node.args.args) - len(node.args.defaults) == 1
        ]

    def at(self, suspect: Suspect) -> dict[str, Variable]:
        source, statement = suspect.source, suspect.source.statement_of(suspect.node)
        if statement not in self._known:
            function = source.function_of(statement)
            found = self._bound(self._scene.cells if source.is_main else [source], None, source, statement)
            found |= self._bound([source], function, source, statement) if function else {}
            self._known[statement] = {name: item for name, item in found.items() if not name.startswith("_")}
        return self._known[statement]

    def _bound(self, cells: list[Source], function: ast.AST | None, own: Source, place: ast.AST) -> dict[str, Variable]:
        """Those of a function, or else of the cells' top level, as they are before `place`."""
        if (key := (function or cells[0].tree)) not in self._names:
            self._names[key] = [(cell, node) for cell in cells for node in _names_in(function or cell.tree)]
        names, start = self._names[key], (cells.index(own), span_of(place)[:2])
        until = bisect.bisect_left(names, start, key=lambda pair: (cells.index(pair[0]), span_of(pair[1])[:2]))
        latest = {_name(node): at for at, (_, node) in enumerate(names[:until]) if not _is_read(node)}
        found = {}
        for age, (name, at) in enumerate(sorted(latest.items(), key=lambda pair: -pair[1])):
            if (binding := names[at][1]) not in self._bindings:
                self._bindings[binding] = self._variable(names[at:], function is not None)
            found[name] = variable = replace(self._bindings[binding], age=age)
            if function is None and variable.is_local:  # a loop's variable, which is stale once the loop is over
                variable.is_local = names[at][0].statement_of(binding) in own.ancestors(place)
        return found

    def _variable(self, names: Names, is_local: bool) -> Variable:
        """`names` starts with its binding."""
        source, binding = names[0]
        name, statement = _name(binding), source.statement_of(binding)
        is_assignment = isinstance(statement, (ast.Assign, ast.AnnAssign))
        later = [(cell, node) for cell, node in names[1:] if _name(node) == name]
        later = [pair for pair in later if not is_assignment or pair[0].statement_of(pair[1]) is not statement]
        first = [node for cell, node in later if cell.statement_of(node) is later[0][0].statement_of(later[0][1])]
        seen = [self._given(source, binding), *(self._scene.seen(*pair) for pair in (names[0], *later[:4]))]
        known = next((summary for summary in seen if summary.kind), Summary(""))
        is_local |= isinstance(statement, ast.For)  # no later cell would want that
        in_functions = (
            0 if is_local else sum(cell.function_of(node) is not None for cell, node in self._scene.uses[name])
        )
        reads = 0
        for _, pairs in itertools.groupby(later, lambda pair: pair[0].statement_of(pair[1])):
            uses = [_is_read(node) for _, node in pairs]
            reads += sum(uses)
            if not all(uses):
                break
        is_a_counter = isinstance(statement, ast.For) and known.kind in ("int", "")
        is_unused = not any(map(_is_read, first)) and not in_functions and not is_a_counter
        return Variable(known, is_unused, is_local, 0, reads + in_functions == 1, is_a_counter)

    def _given(self, source: Source, target: ast.AST) -> Summary:
        holder = source.parent(target)
        if isinstance(holder, ast.Tuple):
            return self._given(source, holder).parts.get(holder.elts.index(target), Summary(""))  # type: ignore[arg-type]
        if isinstance(holder, (ast.Assign, ast.AnnAssign)) and holder.value:
            return self._scene.seen(source, holder.value)
        return Summary("")


@functools.lru_cache(1 << 14)
def likeness_of(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first.lower(), second.lower()).ratio()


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
