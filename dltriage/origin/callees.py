"""Which function or class of the user's an expression stands for, what it is given and what it returns."""

from __future__ import annotations

import ast
import functools
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from dltriage.history import syntax
from dltriage.history.source import FUNCTIONS, Function, Source, is_user_file
from dltriage.origin.base import BaseTracer
from dltriage.origin.paths import ELEMENT, Path, inside
from dltriage.origin.steps import Feed, Scope, Step
from dltriage.probes.objects import UNKNOWN, attribute, own_attributes
from dltriage.probes.tensors import is_module


@dataclass(frozen=True)
class Callee:
    """A function of the user's that a call may run."""

    source: Source
    function: Function
    owner: Any = UNKNOWN
    receiver: Step | None = None
    outer: Scope | None = None
    partial: Step | None = None

    def enter(self, tracer: BaseTracer, caller: Step, *, call: Step | None = None, feed: Feed | None = None) -> Scope:
        at_top = caller.scope.function is None and caller.source.is_main
        anchor = (caller.source, caller.node) if at_top and call else caller.scope.anchor if call else None
        namespace = tracer.globals_of(self.source)
        scope = Scope(self.source, self.function, tracer.history, namespace, anchor, partial=self.partial)
        return replace(scope, call=call, receiver=self.receiver, owner=self.owner, feed=feed, outer=self.outer)


def callees(tracer: BaseTracer, step: Step, expression: ast.AST) -> list[Callee]:
    """The user's functions that `expression` stands for: by its live value where it has one, else by its trail."""
    start = Step(expression, step.scope)
    if isinstance(expression, ast.Lambda):
        return [Callee(step.source, expression, outer=step.scope)]
    if isinstance(expression, ast.Call) and syntax.callee_name(expression) == "partial" and expression.args:
        return [replace(found, partial=start) for found in callees(tracer, step, expression.args[0])]
    if type(start.value) is functools.partial and (made := tracer.trace(start).calls("partial")):
        return callees(tracer, made[0], made[0].node)
    if start.value is not UNKNOWN and (found := live_callee(tracer, start.value, start)):
        return [found]
    if start.value is not UNKNOWN and not _may_be_users(start.value):
        return []
    if isinstance(expression, ast.Attribute):
        return methods_of(tracer, Step(expression.value, step.scope), expression.attr)
    functions = (found for found in tracer.definitions(start) if isinstance(found.node, FUNCTIONS))
    plain = [Callee(found.source, found.node, outer=found.scope) for found in functions]  # type: ignore[arg-type]
    return plain or methods_of(tracer, start, "__call__", "forward")


def _may_be_users(value: object) -> bool:
    return type(value) is types.FunctionType and value.__globals__.get("__name__") == "__main__"


def live_callee(tracer: BaseTracer, value: Any, expression: Step | None = None) -> Callee | None:
    owner, receiver = UNKNOWN, None
    if type(value) is functools.partial:
        value = value.func
    if type(value) is types.MethodType:
        owner, value = value.__self__, value.__func__
        if expression and isinstance(expression.node, ast.Attribute):
            receiver = Step(expression.node.value, expression.scope)
    elif type(value) is not types.FunctionType and not issubclass(type(value), type):
        owner, receiver = value, expression
        value = attribute(type(value), "forward" if is_module(value) else "__call__")
    while type(value) is types.FunctionType and "__wrapped__" in own_attributes(value):
        value = own_attributes(value)["__wrapped__"]
    if type(value) is not types.FunctionType or not (_may_be_users(value) or is_user_file(value.__code__.co_filename)):
        return None
    found = tracer.history.function_of(value.__code__, value.__globals__)
    return Callee(*found, owner, receiver) if found else None


def results(step: Step, scope: Scope, path: Path) -> Iterator[Step]:
    """What the function of `scope` returns or yields."""
    assert scope.function is not None
    if isinstance(scope.function, ast.Lambda):
        yield step.to(scope.function.body, path, scope)
        return
    for node in syntax.walk_scope(scope.function):
        if isinstance(node, (ast.Return, ast.YieldFrom, ast.Yield)) and node.value:
            yield step.to(node.value, inside(path) if isinstance(node, ast.Yield) else path, scope)


def arguments_for(step: Step, call: Step, name: str, position: int | None, path: Path) -> tuple[list[Step], bool]:
    """The steps to what `call` passes for a parameter, and whether it certainly passes something."""
    assert isinstance(call.node, ast.Call)
    if written := syntax.argument(call.node, position, name):
        return [step.to(written, path, call.scope)], True
    for at, given in enumerate(call.node.args):
        if isinstance(given, ast.Starred) and position is not None and at <= position:
            return [
                step.to(given.value, (position - at if at + 1 == len(call.node.args) else ELEMENT, *path), call.scope)
            ], True
    spread = [step.to(item.value, (name, *path), call.scope) for item in call.node.keywords if item.arg is None]
    present = [found for found in spread if type(found.value) is not dict or name in found.value]
    return present, any(type(found.value) is dict for found in present)


def class_called(tracer: BaseTracer, step: Step, call: ast.Call) -> Step | None:
    """The definition of the user's class that `call` instantiates."""
    return _class_named(tracer, Step(call.func, step.scope))


def _class_named(tracer: BaseTracer, name: Step) -> Step | None:
    if name.value is UNKNOWN and not isinstance(name.node, ast.Name):
        return None
    if name.value is not UNKNOWN and not _is_user_class(name.value):
        return None
    return next((found for found in tracer.definitions(name) if isinstance(found.node, ast.ClassDef)), None)


def _is_user_class(value: object) -> bool:
    if not issubclass(type(value), type):
        return False
    module = attribute(value, "__module__")
    return module == "__main__" or is_user_file(str(own_attributes(sys.modules.get(module)).get("__file__")))


def class_lineage(tracer: BaseTracer, definition: Step) -> list[Step]:
    """A class and those of its bases that are the user's, nearest first."""
    found = [definition]
    for step in found:
        assert isinstance(step.node, ast.ClassDef)
        bases = (_class_named(tracer, Step(base, step.scope)) for base in step.node.bases)
        found += [base for base in bases if base and len(found) < 8]
    return found


def defined_methods(definition: Step) -> dict[str, ast.FunctionDef]:
    assert isinstance(definition.node, ast.ClassDef)
    return {node.name: node for node in definition.node.body if isinstance(node, ast.FunctionDef)}


def method_named(tracer: BaseTracer, definition: Step, instance: Step | None, *wanted: str) -> list[Callee]:
    for step in class_lineage(tracer, definition):
        for name in wanted:
            if method := defined_methods(step).get(name):
                receiver = Step(instance.node, instance.scope) if instance else None
                return [Callee(step.source, method, instance.value if instance else UNKNOWN, receiver)]
    return []


def methods_of(tracer: BaseTracer, instance: Step, *wanted: str) -> list[Callee]:
    """A method of an object that is no longer alive, found through the class that it was made from."""
    defined = (f"def {name}" in run.source.text for name in wanted for run in tracer.history.executions)
    if not any(defined) and instance.source.is_main:
        return []
    found = []
    for step in tracer.trace(Step(instance.node, instance.scope)):
        if isinstance(step.node, ast.Call) and not step.path and (made := class_called(tracer, step, step.node)):
            found += method_named(tracer, made, step, *wanted)
    return found
