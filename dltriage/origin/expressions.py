"""One step back from each kind of expression."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from dataclasses import replace

from dltriage.history.source import file_source, is_user_file
from dltriage.history.syntax import callee_name, names_in, string
from dltriage.origin import calls, classes, feeds, names
from dltriage.origin.base import BaseTracer
from dltriage.origin.paths import ELEMENT, any_position, first_field, inside, last_field, same_field, without_field
from dltriage.origin.steps import Scope, Step
from dltriage.origin.writes import SAME_DATA, selector_of
from dltriage.probes.objects import is_a, own_attributes

_ABOUT_DATA = frozenset({"device", "dtype", "ndim", "shape"})


def sources_of(tracer: BaseTracer, step: Step) -> Iterator[Step]:
    node, path = step.node, step.path
    if (fed := feeds.sources_in_trainer(tracer, step)) is not None:
        yield from fed
        return
    match node:
        case ast.Name():
            yield from names.sources_of_name(tracer, step, node.id)
        case ast.arg():
            yield from calls.sources_of_parameter(tracer, step, node.arg)
        case ast.Call():
            yield from calls.sources_of_call(tracer, step, node)
        case ast.ClassDef() if path:
            yield from classes.sources_in_class(tracer, step, step, None)
        case ast.alias():
            yield from _imported(tracer, step, node)
        case ast.Attribute():
            yield from _attribute(tracer, step, node)
        case ast.Subscript():
            yield from _subscript(step, node)
        case ast.Tuple() | ast.List() | ast.Set():
            yield from _sequence(step, node.elts)
        case ast.Dict():
            yield from _dictionary(step, node)
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
            picked = path[0] if path and isinstance(path[0], int) else ELEMENT
            yield step.to(node.elt, inside(path), replace(step.scope, picks=(*step.scope.picks, (node, picked))))
        case ast.DictComp():
            yield _dictionary_comprehension(step, node)
        case ast.BinOp(op=ast.Mult()) if _is_sequence(node.left) or _is_sequence(node.right):
            yield step.to(node.left if _is_sequence(node.left) else node.right, any_position(path))
        case ast.BinOp():
            yield from (step.to(side, any_position(path)) for side in (node.left, node.right))
        case ast.UnaryOp() if step.number is None:
            yield step.to(node.operand)
        case ast.IfExp():
            yield from (step.to(node.body), step.to(node.orelse))
        case ast.BoolOp():
            yield from map(step.to, node.values)
        case ast.Constant(value=str()) if (key := last_field(path)) and (
            written := step.source.number_inside(node, key)
        ):
            yield step.to(written, ())
        case ast.AugAssign():
            yield step.to(node.value, any_position(path))
        case ast.Starred() | ast.Await() | ast.NamedExpr():
            yield step.to(node.value)


def _is_sequence(node: ast.AST) -> bool:
    return isinstance(node, (ast.List, ast.Tuple))


def _attribute(tracer: BaseTracer, step: Step, node: ast.Attribute) -> Iterator[Step]:
    owner = step.scope.evaluate(node.value)
    on_self = isinstance(node.value, ast.Name) and node.value.id == "self"
    if is_a(owner, "builtins.module"):
        yield from _in_module(tracer, step, own_attributes(owner).get("__file__"), node.attr)
    elif node.attr in SAME_DATA and not on_self and node.attr not in own_attributes(owner):
        yield step.to(node.value)
    elif node.attr not in _ABOUT_DATA:
        yield step.to(node.value, (node.attr, *step.path))


def _imported(tracer: BaseTracer, step: Step, node: ast.alias) -> Iterator[Step]:
    statement = step.source.parent(node)
    if isinstance(statement, ast.ImportFrom):
        package = str(step.scope.globals.get("__package__") or "") if statement.level else ""
        module = sys.modules.get(".".join(filter(None, (package, statement.module))))
        yield from _in_module(tracer, step, own_attributes(module).get("__file__"), node.name)


def _in_module(tracer: BaseTracer, step: Step, path: object, name: str) -> Iterator[Step]:
    if type(path) is str and is_user_file(path) and (source := file_source(path)):
        scope = Scope(source, None, tracer.history, tracer.globals_of(source))
        yield from names.writes_reaching(tracer, step, name, scope, None)[0]


def _subscript(step: Step, node: ast.Subscript) -> Iterator[Step]:
    selector = selector_of(node.slice)
    if selector is ELEMENT and isinstance(node.slice, (ast.Name, ast.Attribute)):
        key = step.scope.evaluate(node.slice)
        selector = key if type(key) is str and not has_moved_on(step, node.slice) else ELEMENT
    keeps_rows = isinstance(node.slice, (ast.Slice, ast.Tuple, ast.List, ast.Compare)) and selector is ELEMENT
    yield step.to(node.value, step.path if keeps_rows else (selector, *step.path))


def has_moved_on(step: Step, key: ast.AST) -> bool:
    """Whether `key` is the variable of a loop that has ended, so that its value is only the last of many."""
    frame = step.scope.frame
    running = list(step.source.ancestors(frame.node)) if frame and frame.node and frame.source is step.source else []
    loops = (outer for outer in step.source.ancestors(key) if isinstance(outer, ast.For) and outer not in running)
    return any(names_in(key) & names_in(loop.target) for loop in loops)


def _sequence(step: Step, items: list[ast.expr]) -> Iterator[Step]:
    path = step.path
    plain = not any(isinstance(item, ast.Starred) for item in items)
    if path and isinstance(path[0], int) and plain and -len(items) <= path[0] < len(items):
        yield step.to(items[path[0]], path[1:])
        return
    for item in items[:64]:
        yield step.to(item, any_position(path) if isinstance(item, ast.Starred) else inside(path))


def _dictionary(step: Step, node: ast.Dict) -> Iterator[Step]:
    wanted = first_field(step.path)
    entries = list(zip(node.keys, node.values, strict=True))
    found = [value for key, value in entries if wanted and same_field(string(key) or "", wanted)]
    if wanted and found:
        yield step.to(found[-1], without_field(step.path, wanted))
        return
    for key, value in entries[:256]:
        if key is None:
            yield step.to(value)
        elif wanted is None or string(key) is None or step.path[0] is ELEMENT:
            yield step.to(value, step.path[1:])


def _dictionary_comprehension(step: Step, node: ast.DictComp) -> Step:
    wanted = first_field(step.path)
    if wanted and callee_name(node.generators[0].iter) == "items":
        scope = replace(step.scope, picks=(*step.scope.picks, (node, wanted)))
        return step.to(node.value, without_field(step.path, wanted), scope)
    if wanted and isinstance(node.key, ast.Name):  # `{split: load(split) for split in splits}`, for one split
        scope = replace(
            step.scope, locals={**step.scope.locals, node.key.id: wanted}, picks=(*step.scope.picks, (node.key, wanted))
        )
        return step.to(node.value, without_field(step.path, wanted), scope)
    return step.to(node.value, step.path[1:])
