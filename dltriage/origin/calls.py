"""Across calls: from a result to what the function returns, and from a parameter to its argument."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.history.source import Function
from dltriage.origin import classes, feeds, libraries
from dltriage.origin.base import BaseTracer
from dltriage.origin.callees import arguments_for, callees, class_called, results
from dltriage.origin.paths import inside
from dltriage.origin.steps import Scope, Step
from dltriage.probes.objects import UNKNOWN, class_name

MOST_DEPTH = 12


def sources_of_call(tracer: BaseTracer, step: Step, call: ast.Call) -> Iterator[Step]:
    if step.source.is_users and _depth(step.scope) < MOST_DEPTH:
        if made := class_called(tracer, step, call):
            yield from classes.sources_in_class(tracer, step, made, step)
            return
        if found := callees(tracer, step, call.func):
            for callee in found:
                yield from results(step, callee.enter(tracer, step, call=step), step.path)
            return
    yield from libraries.sources_of_library_call(tracer, step, call)


def _depth(scope: Scope) -> int:
    return 1 + _depth(scope.call.scope) if scope.call else 0


def sources_of_parameter(tracer: BaseTracer, step: Step, name: str) -> Iterator[Step]:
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


def _sources_of_self(tracer: BaseTracer, step: Step) -> Iterator[Step]:
    scope = step.scope
    if scope.receiver:
        yield step.to(scope.receiver.node, (*scope.receiver.path, *step.path), scope.receiver.scope)
    elif (found := scope.tensor_called_on) and (outer := tracer.scope_of(found[0])):
        yield step.to(found[1], step.path, outer)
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


def _default(function: Function, name: str) -> ast.expr | None:
    positional = dict(zip(syntax.positional_parameters(function)[::-1], function.args.defaults[::-1], strict=False))
    keywords = dict(zip((item.arg for item in function.args.kwonlyargs), function.args.kw_defaults, strict=True))
    return positional.get(name) or keywords.get(name)
