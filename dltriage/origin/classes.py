"""Into the user's classes: an attribute leads to where it is set, and an element to `__getitem__`."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dltriage.history import syntax
from dltriage.history.source import is_user_file
from dltriage.origin import calls, libraries, names
from dltriage.origin.paths import Path, inside
from dltriage.origin.steps import Scope, Step
from dltriage.origin.writes import writes_in
from dltriage.probes.objects import UNKNOWN, attribute, own_attributes

if TYPE_CHECKING:
    from dltriage.origin.tracer import Tracer


def class_called(tracer: Tracer, step: Step, call: ast.Call) -> Step | None:
    """The definition of the user's class that `call` instantiates."""
    return _class_named(tracer, Step(call.func, step.scope))


def _class_named(tracer: Tracer, name: Step) -> Step | None:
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


def _lineage(tracer: Tracer, definition: Step) -> list[Step]:
    """A class and those of its bases that are the user's, nearest first."""
    found = [definition]
    for step in found:
        assert isinstance(step.node, ast.ClassDef)
        bases = (_class_named(tracer, Step(base, step.scope)) for base in step.node.bases)
        found += [base for base in bases if base and len(found) < 8]
    return found


def _methods(definition: Step) -> dict[str, ast.FunctionDef]:
    assert isinstance(definition.node, ast.ClassDef)
    return {node.name: node for node in definition.node.body if isinstance(node, ast.FunctionDef)}


def _method(tracer: Tracer, definition: Step, instance: Step | None, *wanted: str) -> list[calls.Callee]:
    for step in _lineage(tracer, definition):
        for name in wanted:
            if method := _methods(step).get(name):
                receiver = Step(instance.node, instance.scope) if instance else None
                return [calls.Callee(step.source, method, instance.value if instance else UNKNOWN, receiver)]
    return []


def methods_of(tracer: Tracer, instance: Step, *wanted: str) -> list[calls.Callee]:
    """A method of an object that is no longer alive, found through the class that it was made from."""
    defined = (f"def {name}" in run.source.text for name in wanted for run in tracer.history.executions)
    if not any(defined) and instance.source.is_main:
        return []
    found = []
    for step in tracer.trace(Step(instance.node, instance.scope)):
        if isinstance(step.node, ast.Call) and not step.path and (made := class_called(tracer, step, step.node)):
            found += _method(tracer, made, step, *wanted)
    return found


def sources_in_class(tracer: Tracer, step: Step, definition: Step, call: Step | None) -> Iterator[Step]:
    """Follow the path of `step` into an instance of `definition`, which `call` made."""
    if not step.path:
        return
    if isinstance(step.path[0], str):
        yield from _field(tracer, step, definition, call, step.path)
        return
    for callee in _method(tracer, definition, call, "__getitem__", "__iter__"):
        scope = callee.enter(tracer, step, feed=lambda *_: ())
        is_lookup = getattr(callee.function, "name", "") == "__getitem__"
        yield from calls.results(step, scope, inside(step.path) if is_lookup else step.path)


def _field(tracer: Tracer, step: Step, definition: Step, call: Step | None, path: Path) -> Iterator[Step]:
    lineage, instance, found = _lineage(tracer, definition), call, False
    for owner in lineage:
        for name, method in _methods(owner).items():
            callee = calls.Callee(owner.source, method, instance.value if instance else UNKNOWN, _bare(instance))
            scope = callee.enter(tracer, call or step, call=call if name == "__init__" else None)
            for earlier in _set_in_method(tracer, step, method, scope, path):
                found = True
                yield earlier
        if constructor := _methods(owner).get("__init__"):
            call = _call_of_base(tracer, owner, constructor, call)
    if not found:
        yield from _declared_field(tracer, step, lineage, instance, path)
        if call and isinstance(call.node, ast.Call):
            yield from libraries.constructor_argument(step, call, path)


def _bare(step: Step | None) -> Step | None:
    return Step(step.node, step.scope) if step else None


def _set_in_method(tracer: Tracer, step: Step, method: ast.FunctionDef, scope: Scope, path: Path) -> Iterator[Step]:
    if method.name == path[0] and any(syntax.last_name(item).endswith("property") for item in method.decorator_list):
        yield from calls.results(step, scope, path[1:])
    if path[0] == "hparams" and method.name == "__init__" and len(path) > 1:  # Lightning's save_hyperparameters
        yield from (step.to(item, path[2:], scope) for item in method.args.args if item.arg == path[1])
    for write in writes_in(method, "self"):
        if write.into[:1] == path[:1]:
            yield from names.steps_for(tracer, step, write, scope)


def _call_of_base(tracer: Tracer, owner: Step, constructor: ast.FunctionDef, call: Step | None) -> Step | None:
    scope = calls.Callee(owner.source, constructor).enter(tracer, call or owner, call=call)
    found = (node for node in syntax.walk_scope(constructor) if syntax.callee_name(node) == "__init__")
    return next((Step(node, scope) for node in found), None)


def _declared_field(tracer: Tracer, step: Step, lineage: list[Step], call: Step | None, path: Path) -> Iterator[Step]:
    """A dataclass field or a class attribute: the argument given for it, or else its default."""
    bodies = [(owner, node) for owner in reversed(lineage) for node in getattr(owner.node, "body", [])]
    order = [syntax.last_name(node.target) for _, node in bodies if isinstance(node, ast.AnnAssign)]
    name = str(path[0])
    if call and name in order:
        given, certain = calls.arguments_for(step, call, name, order.index(name), path[1:])
        yield from given
        if certain:
            return
    for owner in lineage:
        for write in writes_in(owner.node, name)[-1:]:
            yield from _default(tracer, step, Step(write.value, owner.scope, path[1:], step))
            return


def _default(tracer: Tracer, step: Step, declared: Step) -> Iterator[Step]:
    node = declared.node
    if not isinstance(node, ast.Call) or syntax.callee_name(node) != "field":
        yield declared
    elif given := syntax.argument(node, None, "default", "default_factory"):
        yield step.to(given.body if isinstance(given, ast.Lambda) else given, declared.path, declared.scope)
