"""A module's `__init__` does not call `super().__init__()` first.

That call makes the tables in which a module keeps its layers, parameters and hooks. Without it the first layer cannot
be assigned, and a module without layers fails later, when it is called or moved. The patch puts the call first.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.origin.callees import live_callee
from dltriage.origin.steps import Step
from dltriage.probes.objects import ancestry, attribute, class_name, own_attributes
from dltriage.probes.tensors import is_module
from dltriage.report import Finding

_TAKE_NO_ARGUMENTS = ("Module", "LightningModule")


class ModuleNotInitialised(CallRule):
    name = "module-not-initialised"
    wording = r"before Module\.__init__\(\) call|has no attribute '_(modules|parameters|buffers|\w+_hooks)'"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        module = mismatch.failure.frames[-1].locals.get("self") if mismatch.failure.frames else None
        if not is_module(module) or "_modules" in own_attributes(module):
            return None
        owners = [base for base in ancestry(type(module)) if "__init__" in vars(base)]
        written = [found for base in owners if (found := live_callee(mismatch.tracer, attribute(base, "__init__")))]
        constructors = [
            Step(found.function, mismatch.tracer.scope_at(found.source, found.function)) for found in written
        ]
        at_fault = next((step for step in constructors if not _starts_with_base(step)), None)
        if at_fault is None:
            return None
        holder = at_fault.source.enclosing(at_fault.node, ast.ClassDef)
        return self.finding(
            mismatch,
            say(
                "`{kind}.__init__` does not call `super().__init__()` first",
                kind=holder.name if holder else class_name(module),
            ),
            say("Until that call has run, the module has nowhere to keep its layers, parameters and hooks."),
            origins=[at_fault],
            patches=[changes.make_patch(say("Call `super().__init__()` first"), _call_first(at_fault, holder))],
            side="value",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )


def _statements(constructor: Step) -> list[ast.stmt]:
    """Without its docstring."""
    body: list[ast.stmt] = getattr(constructor.node, "body", [])
    return [node for node in body if not (isinstance(node, ast.Expr) and syntax.string(node.value) is not None)]


def _starts_with_base(constructor: Step) -> bool:
    """Whether it calls a base's constructor before it sets anything on the module."""
    for statement in _statements(constructor):
        if any(syntax.callee_name(node) == "__init__" for node in ast.walk(statement)):
            return True
        if "self" in syntax.names_in(statement):
            break
    return False


def _call_first(constructor: Step, holder: ast.ClassDef | None) -> list[Change]:
    """Nothing where the base may need arguments."""
    source, statements = constructor.source, _statements(constructor)
    if not statements or holder is None or syntax.last_name(next(iter(holder.bases), None)) not in _TAKE_NO_ARGUMENTS:
        return []
    misplaced = [
        node
        for node in statements
        if isinstance(node, ast.Expr) and "__init__" in (syntax.callee_name(node.value), syntax.last_name(node.value))
    ]
    if misplaced == statements[:1]:  # it lacks its brackets
        return [changes.replace(source, statements[0], "super().__init__()")]
    first = changes.insert_before(source, statements[0], "super().__init__()")
    return [first, *(changes.remove_lines(source, node) for node in misplaced)]
