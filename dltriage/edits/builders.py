"""Edits that many rules make: a call on an operand, a keyword, a name from torch."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterable
from dataclasses import replace

from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.mismatch.case import Case
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.probes.frameworks import framework_among
from dltriage.probes.objects import is_a, own_attributes
from dltriage.probes.tensors import is_module, is_tensor


def appended(step: Step, suffix: str) -> Change:
    """`x` becomes `x.float()`. Not where `x` is being changed in place: the change would go to a copy."""
    change = changes.replace(step.source, step.node, changes.operand(step.source, step.node) + suffix)
    return replace(change, possible=False) if is_changed_in_place(step) else change


def is_changed_in_place(step: Step) -> bool:
    """Whether the expression around `step` writes into its value."""
    node, holder = step.node, step.source.parent(step.node)
    while isinstance(holder, (ast.Subscript, ast.Attribute)) and holder.value is node:
        if isinstance(holder.ctx, ast.Store) or syntax.is_in_place_name(syntax.last_name(holder)):
            return True
        if isinstance(holder, ast.Attribute) and holder.attr != "data":
            return False
        node, holder = holder, step.source.parent(holder)
    if isinstance(holder, ast.Call):
        is_function = not is_tensor(step.scope.evaluate(getattr(holder.func, "value", holder.func)))
        is_init = syntax.root_name(holder) in ("torch", "nn", "init", "F") or isinstance(holder.func, ast.Name)
        return (
            holder.args[:1] == [node]
            and is_function
            and is_init
            and syntax.is_in_place_name(syntax.callee_name(holder))
        )
    return getattr(holder, "arg", None) == "out" or (isinstance(holder, ast.AugAssign) and holder.target is node)


def quoted(text: str) -> str:
    """A string literal. Keys and column names come from files, and may hold anything."""
    return json.dumps(text, ensure_ascii=False)


def rewritten(step: Step, text: str) -> Change:
    return changes.replace(step.source, step.node, text)


def with_keywords(call: Step | None, **values: str) -> list[Change]:
    return changes.set_keywords(call.source, call.node, **values) if call and isinstance(call.node, ast.Call) else []


def appended_everywhere(case: Case, step: Step | None, suffix: str) -> list[Change]:
    """Also for the same argument in the other calls of that model or loss, as validation repeats what training does."""
    return [appended(found, suffix) for found in (step, *same_argument_elsewhere(case, step))] if step else []


def same_argument_elsewhere(case: Case, step: Step) -> list[Step]:
    holder = step.source.parent(step.node)
    call = step.source.parent(holder) if isinstance(holder, ast.keyword) else holder
    if not isinstance(call, ast.Call) or step.node is call.func:
        return []
    position = call.args.index(step.node) if step.node in call.args else None
    callee, found = Step(call, step.scope), []
    is_shared = isinstance(call.func, ast.Name) and is_module(callee.callee)
    for other in relatives.calls_like(case.tracer, Trail([step]), callee):
        assert isinstance(other.node, ast.Call)
        given = syntax.argument(other.node, position, getattr(holder, "arg", None) or "")
        has_run = other.scope.function is None and other.source.text != case.failure.history.executions[-1].source.text
        if given and not has_run and (is_shared or other.text == callee.text):
            found.append(Step(given, other.scope))
    return found


def module_aliases(step: Step) -> dict[str, str]:
    """What the code of `step` calls each module that it has imported."""
    variables = reversed(list(step.scope.globals.items()))
    modules = ((alias, value) for alias, value in variables if is_a(value, "builtins.module"))
    return {str(own_attributes(value).get("__name__")): alias for alias, value in modules if not alias.startswith("_")}


def library_name(step: Step, dotted: str) -> str:
    """How `torch.nn.ModuleList` is best written in the place of `step`."""
    known = module_aliases(step)
    used = [name.partition(".")[0] for name in known]
    if dotted.startswith("torch.") and "torch" not in used:
        dotted = framework_among(used) + dotted.removeprefix("torch")
    module, _, name = dotted.rpartition(".")
    while module and module not in known:
        module, _, outer = module.rpartition(".")
        name = f"{outer}.{name}"
    return f"{known[module]}.{name}" if module else name


def imported(step: Step, module: str, name: str) -> list[Change]:
    """The import that the statement of `step` needs for `name`, unless there is one."""
    return (
        []
        if name in step.scope.globals
        else [changes.insert_before(step.source, step.node, f"from {module} import {name}")]
    )


def product_text(step: Step, factors: Iterable[int]) -> str:
    """`16 * 8 * 8`, keeping those factors of the present expression that are right."""
    factors, node = list(factors), step.node
    written: list[Step] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        written.insert(0, Step(node.right, step.scope))
        node = node.left
    written.insert(0, Step(node, step.scope))
    if len(written) != len(factors):
        return " * ".join(map(str, factors))
    pairs = zip(written, factors, strict=True)
    return " * ".join(changes.operand(old.source, old.node) if old.equals(new) else str(new) for old, new in pairs)
