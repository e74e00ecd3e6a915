"""The code that computed a loss: its trail, carried on through layers, comparisons and `argmax`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.source import span_of
from dltriage.mismatch.call import CallMismatch
from dltriage.origin.paths import Path
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import is_module

MOST_ROUNDS = 12
NO_GRADIENT = "does not require grad and does not have a grad_fn"
_ABOUT_SHAPE = frozenset({"arange", "len", "numel", "range", "size"})


def loss_trail(mismatch: CallMismatch) -> Trail:
    """The trail of what `backward` was called on, whether by the user or by a trainer."""
    site, tracer = mismatch.site, mismatch.tracer
    if site is None:
        return Trail()
    if isinstance(site.node, ast.Call) and site.callee_name in ("backward", "manual_backward", "grad"):
        owner = getattr(site.node.func, "value", None)
        is_given = site.node.args and not is_a(site.scope.evaluate(owner or site.node), "torch.Tensor")
        return tracer.trace_near(site, site.node.args[0] if is_given else owner)
    for frame in reversed(mismatch.failure.frames):
        owner, theirs = frame.locals.get("self"), {} if frame.is_users else frame.locals
        functions = (attribute(owner, "training_step") if is_module(owner) else attribute(owner, "compute_loss"),)
        for function in (*functions, theirs.get("loss_fn"), theirs.get("model")):
            if (found := tracer.trace_result(site, function)).steps:
                return found
    return Trail()


def computation(mismatch: CallMismatch, trail: Trail) -> Trail:
    """Everything that flows into `trail`. Each added step has the one that used it as its parent."""
    found, latest = Trail(list(trail.steps)), trail
    seen: set[tuple[ast.AST, Path]] = set()
    for _ in range(MOST_ROUNDS):
        inputs = [
            given
            for step in latest
            for given in (*mismatch.tracer.own_layers_in(step), *_unfollowed_inputs(step))
            if (given.node, given.path) not in seen
        ]
        seen.update((given.node, given.path) for given in inputs)
        if not inputs:
            break
        latest = mismatch.tracer.trace(*inputs)
        found.steps += latest.steps
    return found


def _unfollowed_inputs(step: Step) -> Iterator[Step]:
    node, followed = step.node, {child.node for child in step.children}
    if isinstance(node, ast.Compare):
        yield from (step.to(side, ()) for side in (node.left, *node.comparators))
    if not isinstance(node, ast.Call) or step.callee_name in _ABOUT_SHAPE or step.callee_name.endswith("_like"):
        return
    if any(child.scope.function is not step.scope.function for child in step.children):
        return  # a function of the user's, whose trail goes through its parameters
    owner = [node.func.value] if isinstance(node.func, ast.Attribute) and not is_module(step.callee) else []
    for given in (*owner, *node.args, *(item.value for item in node.keywords)):
        if (
            given not in followed
            and not isinstance(given, ast.Constant)
            and not is_a(step.scope.evaluate(given), "builtins.module")
        ):
            yield step.to(given, ())


def loop_around(step: Step) -> ast.stmt | None:
    """The innermost loop around a step, within its function."""
    loop = step.source.enclosing(step.node, syntax.LOOPS)
    return loop if loop and step.source.function_of(loop) is step.scope.function else None


def is_within(step: Step, outer: ast.AST | None) -> bool:
    return any(node is outer for node in step.source.ancestors(step.node))


def comes_before(first: Step, second: Step) -> bool:
    return (first.source.cell or 0, span_of(first.node)) < (second.source.cell or 0, span_of(second.node))


def is_layer_call(step: Step) -> bool:
    """A call of a module that has weights, or of one that is no longer alive."""
    return is_module(step.callee) and not is_a(step.callee, "torch._Loss") and bool(syntax.root_name(step.node))


def gradients_off(step: Step) -> ast.expr | None:
    """The `no_grad()`, or its like, of a block or a function around `step`."""
    for outer in step.source.ancestors(step.node):
        blocks = [item.context_expr for item in outer.items] if isinstance(outer, ast.With) else []
        for head in (*blocks, *getattr(outer, "decorator_list", ())):
            name, given = syntax.callee_name(head) or syntax.last_name(head), getattr(head, "args", [])
            is_switched_off = name == "set_grad_enabled" and given and step.scope.evaluate(given[0]) is False
            if name in ("no_grad", "inference_mode") or is_switched_off:
                return head
    return None
