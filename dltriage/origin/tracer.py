"""The one tracer. Rules ask it where an expression, an argument or an object came from."""

from __future__ import annotations

import ast
import time
from collections.abc import Iterator, Mapping
from typing import Any

from dltriage.history.frames import Frame
from dltriage.history.log import History
from dltriage.origin import expressions
from dltriage.origin.base import BaseTracer
from dltriage.origin.callees import live_callee, results
from dltriage.origin.paths import Path
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import is_module, submodules

MOST_STEPS = 2500
MOST_NESTING = 4
LONGEST_PATH = 8


class Tracer(BaseTracer):
    def __init__(self, history: History, frames: list[Frame], namespace: Mapping[str, Any], seconds: float) -> None:
        super().__init__(history, frames, namespace)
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
            if callee := live_callee(self, layer):
                yield from results(call, callee.enter(self, call, feed=lambda *_: ()), ())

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
        if callee := live_callee(self, attribute(dataset, "__getitem__")):
            return self.trace(*results(near, callee.enter(self, near, feed=lambda *_: ()), path))
        return self.trace_object(dataset, (..., *path))

    def trace_result(self, near: Step, function: object) -> Trail:
        """The trail of what a live function or method of the user's returns."""
        callee = live_callee(self, function)
        return self.trace(*results(near, callee.enter(self, near, feed=lambda *_: ()), ())) if callee else Trail()

    def running(self) -> list[Step]:
        """The user's expressions that were running, outermost first."""
        frames = (frame for frame in self.frames if frame.is_users)
        return [Step(frame.node, scope) for frame in frames if frame.node and (scope := self.scope_of(frame))]


def _identity(step: Step) -> tuple[object, ...]:
    scope = step.scope
    calls = tuple(caller.node for caller in (scope.call, scope.receiver) if caller)
    return step.node, step.path, scope.frame, calls, scope.picks
