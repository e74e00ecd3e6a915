"""Rewrite the user's code so that it reports what an edit converts, and each error that it catches."""

from __future__ import annotations

import ast
import builtins
import copy
import importlib.machinery
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from dltriage.history.source import span_of
from dltriage.judge.change import Change
from dltriage.judge.recording import Conversion, Fields, Place, Recording, Unit
from dltriage.messages import shorten
from dltriage.rerun.child.trial.contents import Copier
from dltriage.rerun.protection.wrapping import wrap

T = TypeVar("T")
MOST_SEEN = 2000
_NAME = "__dltriage_trial__"


class Instruments:
    def __init__(self, change: Change | None, recording: Recording, copier: Copier) -> None:
        self.on_conversion: Callable[[str, Any, Any], None] = lambda code, given, made: None
        self._change, self._recording, self._copier = change, recording, copier
        self._wrappings = change.wrappings if change else []
        self._given: dict[int, tuple[Any, Fields]] = {}
        recording.conversions = [
            Conversion(
                shorten(ast.unparse(found.outer), 60), change.is_users_own(found), change.is_as_its_neighbour(found)
            )
            for found in self._wrappings
            if change
        ]
        setattr(builtins, _NAME, self)
        wrap(importlib.machinery.SourceFileLoader, "get_code", self._module_code)

    def rewrite(self, tree: ast.Module, unit: Unit) -> ast.Module:
        """`tree` is a copy of some of the unit's statements, so its nodes are known by their places."""
        jobs: dict[object, list[tuple[str, int]]] = {}
        for number, found in enumerate(self._wrappings):
            if found.unit == unit and isinstance(found.outer, ast.stmt):
                jobs.setdefault(_key(found.outer), []).append((ast.unparse(found.inner), number))
            elif found.unit == unit:
                jobs.setdefault(_key(found.inner), []).append(("given", number))
                jobs.setdefault(_key(found.outer), []).append(("made", number))
        for number, (where, condition) in enumerate(self._change.skips if self._change else ()):
            jobs |= {_key(condition.test): [("asked", number)]} if where == unit else {}
        return ast.fix_missing_locations(_Rewriter(unit, jobs).visit(tree))  # type: ignore[no-any-return]

    def _module_code(self, original: Any, loader: Any, name: str) -> Any:
        path = os.path.abspath(loader.path)
        if self._change is None or path not in self._change.after:
            return original(loader, name)
        tree = self.rewrite(copy.deepcopy(self._change.after[path].tree), path)
        return compile(tree, loader.path, "exec", dont_inherit=True)

    def given(self, number: int, value: T) -> T:
        if len(self._recording.conversions[number].seen) < MOST_SEEN:
            self._given[number] = value, self._copier.fields(value)
        return value

    def made(self, number: int, value: T) -> T:
        if known := self._given.pop(number, None):
            conversion = self._recording.conversions[number]
            is_listed = isinstance(known[0], (dict, set)) and isinstance(value, list)
            conversion.seen.append(
                (self._copier.fields(list(known[0])) if is_listed else known[1], self._copier.fields(value))
            )
            self.on_conversion(conversion.code, known[0], value)
        return value

    def asked(self, number: int, answer: object) -> bool:
        assert self._change
        unit, condition = self._change.skips[number]
        counts, skips = self._recording.skips.setdefault(Place(unit, condition.lineno), [0, 0]), bool(answer)
        counts[:] = counts[0] + 1, counts[1] + skips
        return skips

    def caught(self, unit: Unit, line: int) -> None:
        error = sys.exc_info()[1]
        if isinstance(error, Exception) and not isinstance(error, (ImportError, OSError, StopIteration)):
            self._recording.swallowed.setdefault(
                Place(unit, line), f"{type(error).__name__}: {shorten(str(error), 100)}"
            )


def _key(node: ast.AST) -> object:
    return type(node), span_of(node)


def _report(method: str, at: ast.AST, *arguments: Any) -> ast.Call:
    given = [item if isinstance(item, ast.expr) else ast.Constant(item) for item in arguments]
    return ast.copy_location(ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), method, ast.Load()), given, []), at)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, unit: Unit, jobs: dict[object, list[tuple[str, int]]]) -> None:
        self._unit, self._jobs = unit, jobs

    def visit(self, node: ast.AST) -> Any:
        jobs = self._jobs.get(_key(node), []) if isinstance(node, (ast.expr, ast.stmt)) else []
        self.generic_visit(node)
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, ast.copy_location(ast.Expr(_report("caught", node, self._unit, node.lineno)), node))
        if isinstance(node, ast.stmt) and jobs:
            variable, number = jobs[0]
            before, after = (_report(method, node, number, _read(variable)) for method in ("given", "made"))
            return [ast.copy_location(ast.Expr(before), node), node, ast.copy_location(ast.Expr(after), node)]
        for method, number in jobs:
            node = _report(method, node, number, node)
        return node


def _read(variable: str) -> ast.expr:
    owner, _, name = variable.rpartition(".")
    return ast.Attribute(ast.Name(owner, ast.Load()), name, ast.Load()) if owner else ast.Name(name, ast.Load())
