"""The words with which the user's code builds and uses a layer."""

from __future__ import annotations

import ast
from typing import Any

from dltriage.history import syntax
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Trail
from dltriage.probes.objects import attribute
from dltriage.probes.tensors import submodules


def context_of(mismatch: CallMismatch, model: Any, name: str) -> set[str]:
    layer = next((found for path, found in submodules(model) if ".".join(path) == name), None)
    if layer is None:
        return set()
    built = [step for step in mismatch.tracer.trace_object(layer) if step.callee_name and not step.path][:1]
    words = {word for step in built for word in _words(step.node)}
    forward = mismatch.tracer.trace_result(mismatch.site, attribute(model, "forward")) if mismatch.site else Trail()
    methods = {
        step.scope.function: step for step in (*forward, *mismatch.tracer.inputs_of(forward)) if step.scope.is_method
    }
    for call in (step for near in methods.values() for step in relatives.around(near) if step.callee is layer):
        words |= _words(call.source.statement_of(call.node))
    return words


def _words(node: ast.AST) -> set[str]:
    return {syntax.last_name(inner) for inner in ast.walk(node)} - {""}
