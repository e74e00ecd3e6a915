"""What the user's code trains towards, told by where it is passed and not by what it is called."""

from __future__ import annotations

import ast

from dltriage.history import syntax
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tracer import Tracer
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import is_module


def target_trail(tracer: Tracer) -> Trail:
    """Of all that is given to a loss as its target, or to a model as `labels`. The line need not have run."""
    calls = [step for step in relatives.expressions(tracer) if isinstance(step.node, ast.Call)]
    given = [found for call in calls if (found := _target_of(call))]
    # Where a trainer calls the loss, the convention for samples has to do: the target comes last.
    packing = (call for call in calls if call.callee_name in ("TensorDataset", "train_test_split"))
    return tracer.trace(*given, *(call.arguments[-1] for call in packing if len(call.arguments) == 2))


def target_fields(tracer: Tracer) -> set[str]:
    """The keys and columns that the targets are read from."""
    return {part for step in target_trail(tracer) for part in step.path if isinstance(part, str)}


def _target_of(call: Step) -> Step | None:
    assert isinstance(call.node, ast.Call)
    if len(call.node.args) + len(call.node.keywords) < 2:
        return None
    if call.callee_name.endswith(("_loss", "cross_entropy", "_with_logits")) or is_a(call.callee, "torch._Loss"):
        given = syntax.argument(call.node, 1, "target", "label")
    else:
        given = syntax.argument(call.node, None, "labels") if is_module(call.callee) else None
    return Step(given, call.scope) if given else None
