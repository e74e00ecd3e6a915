"""Across calls: from a result to what the function returns, and from a parameter to its argument."""

from __future__ import annotations

import ast
import functools
import inspect
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.history.source import FUNCTIONS, Function, Source, is_user_file
from dltriage.origin import classes, feeds, libraries, names
from dltriage.origin.paths import ELEMENT, Path, inside
from dltriage.origin.steps import Feed, Scope, Step
from dltriage.origin.writes import writes_in
from dltriage.probes.objects import UNKNOWN, attribute, class_name, own_attributes
from dltriage.probes.tensors import is_module

if TYPE_CHECKING:
    from dltriage.origin.tracer import Tracer

MOST_DEPTH = 12


@dataclass(frozen=True)
class Callee:
    """A function of the user's that a call may run."""

    source: Source
    function: Function
    owner: Any = UNKNOWN
    receiver: Step | None = None
    outer: Scope | None = None
    partial: Step | None = None

    def enter(self, tracer: Tracer, caller: Step, *, call: Step | None = None, feed: Feed | None = None) -> Scope:
        at_top = caller.scope.function is None and caller.source.is_main
        anchor = (caller.source, caller.node) if at_top and call else caller.scope.anchor if call else None
        namespace = tracer.globals_of(self.source)
        scope = Scope(self.source, self.function, tracer.history, namespace, anchor, partial=self.partial)
        return replace(scope, call=call, receiver=self.receiver, owner=self.owner, feed=feed, outer=self.outer)


def callees(tracer: Tracer, step: Step, expression: ast.AST) -> list[Callee]:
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
        return classes.methods_of(tracer, Step(expression.value, step.scope), expression.attr)
    functions = (found for found in tracer.definitions(start) if isinstance(found.node, FUNCTIONS))
    plain = [Callee(found.source, found.node, outer=found.scope) for found in functions]  # type: ignore[arg-type]
    return plain or classes.methods_of(tracer, start, "__call__", "forward")


def _may_be_users(value: object) -> bool:
    return type(value) is types.FunctionType and value.__globals__.get("__name__") == "__main__"


def live_callee(tracer: Tracer, value: Any, expression: Step | None = None) -> Callee | None:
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


def sources_of_call(tracer: Tracer, step: Step, call: ast.Call) -> Iterator[Step]:
    if step.source.is_users and _depth(step.scope) < MOST_DEPTH:
        if made := classes.class_called(tracer, step, call):
            yield from classes.sources_in_class(tracer, step, made, step)
            return
        if found := callees(tracer, step, call.func):
            for callee in found:
                yield from results(step, callee.enter(tracer, step, call=step), step.path)
            return
    yield from libraries.sources_of_library_call(tracer, step, call)


def _depth(scope: Scope) -> int:
    return 1 + _depth(scope.call.scope) if scope.call else 0


def results(step: Step, scope: Scope, path: Path) -> Iterator[Step]:
    """What the function of `scope` returns or yields."""
    assert scope.function is not None
    if isinstance(scope.function, ast.Lambda):
        yield step.to(scope.function.body, path, scope)
        return
    for node in syntax.walk_scope(scope.function):
        if isinstance(node, (ast.Return, ast.YieldFrom, ast.Yield)) and node.value:
            yield step.to(node.value, inside(path) if isinstance(node, ast.Yield) else path, scope)


def changes_to_argument(tracer: Tracer, variable: Step, call: Step, position: int) -> Iterator[Step]:
    """What a function of the user's writes into one of its arguments."""
    assert isinstance(call.node, ast.Call)
    for callee in callees(tracer, call, call.node.func) if call.source.is_users else ():
        scope = callee.enter(tracer, call, call=call)
        for name in syntax.positional_parameters(callee.function)[position + scope.is_method :][:1]:
            for write in writes_in(callee.function, name):
                if (write.into or not write.replaces) and write.argument is None:
                    for found in names.steps_for(tracer, call, replace(write, replaces=False), scope):
                        found.parent = call if call.write and call.write.through else variable
                        yield found


def sources_of_parameter(tracer: Tracer, step: Step, name: str) -> Iterator[Step]:
    scope = step.scope
    assert scope.function is not None
    parameters = syntax.positional_parameters(scope.function)
    position = parameters.index(name) - scope.is_method if name in parameters else None
    if scope.partial and isinstance(fixed := scope.partial.node, ast.Call) and position != -1:
        if given := syntax.argument(fixed, None if position is None else position + 1, name):
            yield step.to(given, scope=scope.partial.scope)
            return
        position = None if position is None else position - len(fixed.args[1:])
    if position == -1:
        yield from _sources_of_self(tracer, step)
    elif scope.feed:
        fed = [] if position is None else list(scope.feed(step, position))
        yield from fed or [step.to(default) for default in [_default(scope.function, name)] if default]
    elif scope.call:
        yield from bind(step, name, position, scope.call)
    elif scope.frame and (caller := explicit_caller(scope.frame)):
        if scope.frame.is_users and feeds.is_driver(caller):
            yield from feeds.sources_of_batch(tracer, step) if feeds.may_be_batch(step) else ()
        elif (outer := tracer.scope_of(caller)) and caller.node:
            yield from bind(step, name, position, Step(caller.node, outer))
    elif step.source.is_users and not isinstance(scope.function, ast.Lambda):
        holder = step.source.parent(scope.function)
        is_constructor = scope.function.name == "__init__" and isinstance(holder, ast.ClassDef)
        called_as = holder.name if is_constructor and isinstance(holder, ast.ClassDef) else scope.function.name
        for call, outer in tracer.call_sites(called_as, step.source):
            yield from bind(step, name, position, Step(call, outer))


def explicit_caller(frame: Frame) -> Frame | None:
    """The frame that wrote out the arguments, past the library wrappers that only pass them on."""
    caller = frame.caller
    while caller and caller.code.co_flags & inspect.CO_VARARGS and not caller.is_users:
        if feeds.is_driver(caller) and frame.is_users:
            break
        caller = caller.caller
    while caller and caller.name == "inner" and caller.module == "torch.nn.modules.module":  # a module with hooks
        caller = explicit_caller(caller)
    return caller


def _sources_of_self(tracer: Tracer, step: Step) -> Iterator[Step]:
    scope = step.scope
    if scope.receiver:
        yield step.to(scope.receiver.node, (*scope.receiver.path, *step.path), scope.receiver.scope)
    elif not step.source.is_users:
        return
    elif scope.owner is not UNKNOWN and (held := tracer.holder(scope.owner, step.path, step)):
        yield from held
    elif holder := step.source.enclosing(step.node, ast.ClassDef):
        made_as = holder.name if scope.owner is UNKNOWN else class_name(scope.owner)
        sites = [step.to(call, scope=outer) for call, outer in tracer.call_sites(made_as, step.source)]
        yield from sites or [step.to(holder, scope=tracer.scope_at(step.source, holder))]


def bind(step: Step, name: str, position: int | None, call: Step) -> Iterator[Step]:
    """The argument of `call` for one parameter of the function that `step` is in, or its default."""
    function, path = step.scope.function, step.path
    if not isinstance(call.node, ast.Call) or function is None:
        return
    if function.args.kwarg and name == function.args.kwarg.arg and path and isinstance(path[0], str):
        name, path = path[0], path[1:]
    elif function.args.vararg and name == function.args.vararg.arg:
        rest = call.node.args[len(syntax.positional_parameters(function)) - step.scope.is_method :]
        chosen = rest[path[0] : path[0] + 1] if path and isinstance(path[0], int) else rest
        yield from (step.to(given, inside(path), call.scope) for given in chosen)
        return
    given, certain = arguments_for(step, call, name, position, path)
    yield from given
    if not certain and (default := _default(function, name)):
        yield step.to(default, path)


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


def _default(function: Function, name: str) -> ast.expr | None:
    positional = dict(zip(syntax.positional_parameters(function)[::-1], function.args.defaults[::-1], strict=False))
    keywords = dict(zip((item.arg for item in function.args.kwonlyargs), function.args.kw_defaults, strict=True))
    return positional.get(name) or keywords.get(name)
