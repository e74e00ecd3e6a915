"""A weight, or another tensor that requires a gradient, is changed in place while gradients are recorded.

An update by hand, such as `w -= rate * w.grad`, and an initialisation are not part of the model, and belong under
`torch.no_grad()`. The patch puts them there. A change within the forward pass gets no such patch, because the gradient
would then ignore it.
"""

import ast
import itertools

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.history.source import span_of
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.graph import needs_gradient
from dltriage.probes.objects import is_a
from dltriage.report import Finding


class LeafChanged(CallRule):
    name = "leaf-changed-in-place"
    wording = "a leaf Variable that requires grad is being used in an in-place operation"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        site = mismatch.site
        if site is None:
            return None
        statement = Step(site.source.statement_of(site.node), site.scope)
        headline = say("`{code}` changes, in place, a tensor that requires a gradient", code=statement.brief)
        leaf = _changed_leaf(statement)
        is_in_forward = any(frame.name == "forward" for frame in mismatch.failure.frames)
        if is_in_forward or not _sets_a_weight(statement):
            return self.finding(
                mismatch,
                headline,
                say("Autograd computes the gradient for that tensor as it was, so it must not be overwritten."),
                say("Make a new tensor instead, or `clone()` it first."),
                origins=[site, *[step for step in mismatch.tracer.trace(leaf) if step.write][-1:]] if leaf else [],
                side="value",
                grounds=CONTRACT,
            )
        no_grad = f"with {builders.library_name(site, 'torch.no_grad')}():"
        mend = changes.nest(site.source, no_grad, *_updates_from(statement))
        return self.finding(
            mismatch,
            headline,
            say("Autograd would record this change as a part of the model, and it cannot do that for a weight."),
            say("Update and initialise weights under `torch.no_grad()`."),
            patches=[
                changes.make_patch(
                    say("Change it under `torch.no_grad()`"), [mend], say("no gradient has to flow through it")
                )
            ],
            side="value",
            grounds=CONTRACT | STEP | MEASURED,
        )


def _changed_leaf(statement: Step) -> Step | None:
    match statement.node:
        case ast.AugAssign(target=node) | ast.Assign(targets=[ast.Subscript() as node]):
            pass
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=node)) as call) if syntax.changes_in_place(call):
            pass
        case _:
            return None
    while isinstance(node, ast.Subscript) and needs_gradient(statement.scope.evaluate(node.value)):
        node = node.value
    leaf = Step(node, statement.scope)
    return leaf if needs_gradient(leaf.value) else None


def _sets_a_weight(statement: Step) -> bool:
    leaf = _changed_leaf(statement)
    earlier = (step.node for step in relatives.around(statement) if step.origin.line <= span_of(statement.node)[2])
    reads_gradient = any(getattr(node, "attr", "") == "grad" or syntax.callee_name(node) == "grad" for node in earlier)
    return leaf is not None and (reads_gradient or is_a(leaf.value, "torch.Parameter"))


def _updates_from(first: Step) -> list[ast.stmt]:
    """The statement and those right after it that would fail in the same way."""
    holder = first.source.parent(first.node)
    block = next(
        block for name in ("body", "orelse", "finalbody") if first.node in (block := getattr(holder, name, []))
    )
    later = block[block.index(first.node) :]
    return list(itertools.takewhile(lambda node: _sets_a_weight(Step(node, first.scope)), later))
