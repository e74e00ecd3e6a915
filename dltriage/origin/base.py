"""What each step of a trace may ask: the user's code and its scopes, and the trails of other expressions."""

from __future__ import annotations

import ast
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dltriage.history.frames import Frame
from dltriage.history.log import History
from dltriage.history.source import FUNCTIONS, Source
from dltriage.history.syntax import callee_name
from dltriage.origin.paths import Path, path_to_layer
from dltriage.origin.steps import Scope, Step, Trail
from dltriage.probes.objects import UNKNOWN, is_a, own_attributes
from dltriage.probes.tensors import is_module, submodules

_COMPREHENSION_FRAMES = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class BaseTracer(ABC):
    def __init__(self, history: History, frames: list[Frame], namespace: Mapping[str, Any]) -> None:
        self.history, self.frames, self.namespace = history, frames, namespace

    @abstractmethod
    def trace(self, *starts: Step) -> Trail:
        """Walk back from `starts`."""

    def trace_near(self, step: Step, node: ast.AST | None, path: Path = ()) -> Trail:
        """The trail of another expression in the code of `step`."""
        return self.trace(Step(node, step.scope, path)) if node else Trail()

    def holder(self, value: object, path: Path, parent: Step | None = None) -> list[Step]:
        """A step at the variable through which the user reaches `value`, if there is one."""
        for name, scope, prefix in self.names_for(value):
            if scope.frame and scope.frame.node:
                return [Step(scope.source.stand_in(name, scope.frame.node), scope, (*prefix, *path), parent)]
        return []

    def names_for(self, value: object) -> Iterator[tuple[str, Scope, Path]]:
        """The user's variables that hold `value`, or a model with it as a layer. The outermost come first."""
        for frame in self.frames:
            if not frame.is_users or (scope := self.scope_of(frame)) is None:
                continue
            names = scope.locals if scope.function else scope.globals
            variables = [(name, held) for name, held in names.items() if not name.startswith("_") and name != "self"]
            yield from ((name, scope, ()) for name, held in variables if held is value)
            for name, held in variables if not is_module(value) else ():
                parts = own_attributes(held) if not is_a(held, "builtins.module") else {}
                yield from ((name, scope, (key,)) for key, part in parts.items() if part is value)
            roots = _modules_among(variables) if is_module(value) else ()
            for name, prefix, root in roots:
                for path, module in submodules(root, prefix):
                    if module is value and path:
                        yield name, scope, path_to_layer(path)

    def definitions(self, step: Step) -> list[Step]:
        """The functions and classes of the user's that an expression may stand for."""
        trail = self.trace(Step(step.node, step.scope))
        return [found for found in trail if isinstance(found.node, (*FUNCTIONS, ast.ClassDef)) and not found.path]

    def call_sites(self, name: str, also_in: Source) -> Iterable[tuple[ast.Call, Scope]]:
        """The latest calls of `name`, for a function whose caller is not known."""
        for source in (*(execution.source for execution in reversed(self.history.executions)), also_in):
            nodes = ast.walk(source.tree) if name in source.text else ()
            if calls := [node for node in nodes if isinstance(node, ast.Call) and callee_name(node) == name]:
                return [(call, self.scope_at(source, call)) for call in calls[-3:]]
        return []

    def scope_of(self, frame: Frame) -> Scope | None:
        if frame.source is None or frame.node is None:
            return None
        source, function, own = frame.source, frame.source.function_of(frame.node), frame
        variables = {} if frame.locals is frame.globals else dict(frame.locals)
        while own.name in _COMPREHENSION_FRAMES and own.caller and own.caller.source is source:
            own = own.caller
            variables = variables if own.locals is own.globals else {**own.locals, **variables}
        variables = {name: value for name, value in variables.items() if name not in frame.lost_names}
        owner = variables.get("self", UNKNOWN)
        return Scope(source, function, self.history, frame.globals, frame=own, locals=variables, owner=owner)

    def scope_at(self, source: Source, node: ast.AST) -> Scope:
        """The scope around `node`, knowing nothing of the call that led there."""
        return Scope(source, source.function_of(node), self.history, self.globals_of(source))

    def globals_of(self, source: Source) -> Mapping[str, Any]:
        if source.is_main:
            return self.namespace
        loaded = (own_attributes(module) for module in list(sys.modules.values()))
        return next((names for names in loaded if names.get("__file__") == source.path), {})


def _modules_among(variables: list[tuple[str, Any]]) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Models in variables, and then those that a trainer, a pipeline or an agent holds."""
    yield from ((name, (), held) for name, held in variables if is_module(held))
    for name, held in variables:
        parts = own_attributes(held) if not is_module(held) and not is_a(held, "builtins.module") else {}
        yield from ((name, (key,), part) for key, part in parts.items() if is_module(part))
