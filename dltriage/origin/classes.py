"""Into the user's classes: an attribute leads to where it is set, and an element to `__getitem__`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.origin import libraries, names
from dltriage.origin.base import BaseTracer
from dltriage.origin.callees import Callee, arguments_for, class_lineage, defined_methods, method_named, results
from dltriage.origin.paths import Path, inside
from dltriage.origin.steps import Scope, Step
from dltriage.origin.writes import writes_in
from dltriage.probes.objects import UNKNOWN


def sources_in_class(tracer: BaseTracer, step: Step, definition: Step, call: Step | None) -> Iterator[Step]:
    """Follow the path of `step` into an instance of `definition`, which `call` made."""
    if not step.path:
        return
    if isinstance(step.path[0], str):
        yield from _field(tracer, step, definition, call, step.path)
        return
    for callee in method_named(tracer, definition, call, "__getitem__", "__iter__"):
        scope = callee.enter(tracer, step, feed=lambda *_: ())
        is_lookup = getattr(callee.function, "name", "") == "__getitem__"
        yield from results(step, scope, inside(step.path) if is_lookup else step.path)


def _field(tracer: BaseTracer, step: Step, definition: Step, call: Step | None, path: Path) -> Iterator[Step]:
    lineage, instance, found = class_lineage(tracer, definition), call, False
    for owner in lineage:
        for name, method in defined_methods(owner).items():
            callee = Callee(owner.source, method, instance.value if instance else UNKNOWN, _bare(instance))
            scope = callee.enter(tracer, call or step, call=call if name == "__init__" else None)
            for earlier in _set_in_method(tracer, step, method, scope, path):
                found = True
                yield earlier
        if constructor := defined_methods(owner).get("__init__"):
            call = _call_of_base(tracer, owner, constructor, call)
    if not found:
        yield from _declared_field(tracer, step, lineage, instance, path)
        if call and isinstance(call.node, ast.Call):
            yield from libraries.constructor_argument(step, call, path)


def _bare(step: Step | None) -> Step | None:
    return Step(step.node, step.scope) if step else None


def _set_in_method(tracer: BaseTracer, step: Step, method: ast.FunctionDef, scope: Scope, path: Path) -> Iterator[Step]:
    if method.name == path[0] and any(syntax.last_name(item).endswith("property") for item in method.decorator_list):
        yield from results(step, scope, path[1:])
    if path[0] == "hparams" and method.name == "__init__" and len(path) > 1:  # Lightning's save_hyperparameters
        yield from (step.to(item, path[2:], scope) for item in method.args.args if item.arg == path[1])
    for write in writes_in(method, "self"):
        if write.into[:1] == path[:1]:
            yield from names.steps_for(tracer, step, write, scope)


def _call_of_base(tracer: BaseTracer, owner: Step, constructor: ast.FunctionDef, call: Step | None) -> Step | None:
    scope = Callee(owner.source, constructor).enter(tracer, call or owner, call=call)
    found = (node for node in syntax.walk_scope(constructor) if syntax.callee_name(node) == "__init__")
    return next((Step(node, scope) for node in found), None)


def _declared_field(
    tracer: BaseTracer, step: Step, lineage: list[Step], call: Step | None, path: Path
) -> Iterator[Step]:
    """A dataclass field or a class attribute: the argument given for it, or else its default."""
    bodies = [(owner, node) for owner in reversed(lineage) for node in getattr(owner.node, "body", [])]
    order = [syntax.last_name(node.target) for _, node in bodies if isinstance(node, ast.AnnAssign)]
    name = str(path[0])
    if call and name in order:
        given, certain = arguments_for(step, call, name, order.index(name), path[1:])
        yield from given
        if certain:
            return
    for owner in lineage:
        for write in writes_in(owner.node, name)[-1:]:
            yield from _default(tracer, step, Step(write.value, owner.scope, path[1:], step))
            return


def _default(tracer: BaseTracer, step: Step, declared: Step) -> Iterator[Step]:
    node = declared.node
    if not isinstance(node, ast.Call) or syntax.callee_name(node) != "field":
        yield declared
    elif given := syntax.argument(node, None, "default", "default_factory"):
        yield step.to(given.body if isinstance(given, ast.Lambda) else given, declared.path, declared.scope)
