"""The one tracer. Rules ask it where an expression, an argument or an object came from."""

from __future__ import annotations

import ast
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dltriage.history.frames import Frame
from dltriage.history.log import History
from dltriage.history.source import FUNCTIONS, Source
from dltriage.history.syntax import callee_name
from dltriage.origin import calls, expressions
from dltriage.origin.paths import Path, path_to_layer
from dltriage.origin.steps import Scope, Step, Trail
from dltriage.probes.objects import UNKNOWN, attribute, is_a, own_attributes
from dltriage.probes.tensors import is_module, submodules

MOST_STEPS = 2500
MOST_NESTING = 4
LONGEST_PATH = 8
_COMPREHENSION_FRAMES = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class Tracer:
    def __init__(self, history: History, frames: list[Frame], namespace: Mapping[str, Any], seconds: float) -> None:
        self.history, self.frames, self.namespace = history, frames, namespace
        self._deadline = time.monotonic() + seconds
        self._nesting = 0

    def trace(self, *starts: Step) -> Trail:
        """Walk back from `starts`, breadth first, until the code or the budget runs out."""
        trail, seen = Trail(list(starts)), {_identity(step) for step in starts}
        if self._nesting >= MOST_NESTING:
            return trail
        self._nesting += 1
        try:
            for step in trail.steps:
                if len(trail.steps) > MOST_STEPS or time.monotonic() > self._deadline:
                    break
                for earlier in expressions.sources_of(self, step):
                    step.is_end = False
                    if len(earlier.path) <= LONGEST_PATH and (identity := _identity(earlier)) not in seen:
                        seen.add(identity)
                        step.children.append(earlier)
                        trail.steps.append(earlier)
        finally:
            self._nesting -= 1
        return trail

    def trace_in(self, frame: Frame, node: ast.AST | None, path: Path = ()) -> Trail:
        """The trail of an expression that a live frame was evaluating."""
        scope = self.scope_of(frame)
        return self.trace(Step(node, scope, path)) if scope and node else Trail()

    def trace_near(self, step: Step, node: ast.AST | None, path: Path = ()) -> Trail:
        """The trail of another expression in the code of `step`."""
        return self.trace(Step(node, step.scope, path)) if node else Trail()

    def trace_object(self, value: object, path: Path = ()) -> Trail:
        """The trail of a live object, such as a layer, starting from a variable that holds it."""
        return self.trace(*self.holder(value, path))

    def inputs_of(self, trail: Trail, most_layers: int = 6) -> Trail:
        """A trail ends at the layer that computed the value. This goes on, through the layers' own inputs."""
        found = Trail()
        for _ in range(most_layers):
            layers = [step for step in trail.steps if is_module(step.callee) and not step.children]
            inputs = (step.to(given, ()) for step in layers for given in getattr(step.node, "args", [])[:2])
            trail = self.trace(*(inner for step in layers for inner in self.own_layers_in(step)), *inputs)
            found.steps += trail.steps
        return found

    def own_layers_in(self, call: Step) -> Iterator[Step]:
        """What the user's own layers in a called `Sequential` return, the last of them first."""
        layers = [layer for _, layer in submodules(call.callee)] if is_a(call.callee, "torch.Sequential") else []
        for layer in list({type(layer): layer for layer in layers[1:]}.values())[::-1]:
            if callee := calls.live_callee(self, layer):
                yield from calls.results(call, callee.enter(self, call, feed=lambda *_: ()), ())

    def with_lengths(self, trail: Trail) -> Trail:
        """A trail follows values. This adds what decides how many there are: the sequences that are looped over."""
        found, latest = Trail(list(trail.steps)), trail
        for _ in range(3):
            loops = ((step, clause) for step in latest for clause in getattr(step.node, "generators", []))
            latest = self.trace(*(step.to(clause.iter, ()) for step, clause in loops))
            found.steps += latest.steps
        return found

    def trace_parameter(self, frame: Frame, name: str, path: Path = ()) -> Trail:
        """The trail of what a live call was given for one of its parameters."""
        scope = self.scope_of(frame)
        if scope is None or scope.function is None:
            return Trail()
        declared = (node for node in ast.walk(scope.function.args) if isinstance(node, ast.arg) and node.arg == name)
        return self.trace(*(Step(node, scope, path) for node in declared))

    def trace_rows(self, near: Step, dataset: object, path: Path = ()) -> Trail:
        """The trail of one field of a live dataset's samples."""
        while is_a(dataset, "torch.Subset"):
            dataset = attribute(dataset, "dataset")
        if callee := calls.live_callee(self, attribute(dataset, "__getitem__")):
            return self.trace(*calls.results(near, callee.enter(self, near, feed=lambda *_: ()), path))
        return self.trace_object(dataset, (..., *path))

    def trace_result(self, near: Step, function: object) -> Trail:
        """The trail of what a live function or method of the user's returns."""
        callee = calls.live_callee(self, function)
        return self.trace(*calls.results(near, callee.enter(self, near, feed=lambda *_: ()), ())) if callee else Trail()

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

    def running(self) -> list[Step]:
        """The user's expressions that were running, outermost first."""
        frames = (frame for frame in self.frames if frame.is_users)
        return [Step(frame.node, scope) for frame in frames if frame.node and (scope := self.scope_of(frame))]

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


def _identity(step: Step) -> tuple[object, ...]:
    scope = step.scope
    calls = tuple(caller.node for caller in (scope.call, scope.receiver) if caller)
    return step.node, step.path, scope.frame, calls, scope.picks
