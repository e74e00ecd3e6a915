"""The loss that refused an operand: where it was built, and how to change its settings."""

from __future__ import annotations

import ast
import re

from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.objects import class_name, is_a
from dltriage.report import Patch

CLASS_LOSSES = ("cross_entropy", "nll_loss")
_ELEMENTWISE = re.compile("binary_cross|mse|l1|huber|soft_margin|kl_div|poisson|gaussian|hinge|square_error|log_loss")


def is_elementwise(function: str) -> bool:
    """Whether a loss sets each prediction against one target, so that both have the same shape and dtype."""
    return _ELEMENTWISE.search(function) is not None


def loss_call(mismatch: RangeMismatch) -> Step | None:
    """The user's call that sets the loss up: its constructor, or the function itself."""
    owner, site = mismatch.operation.frame.locals.get("self"), mismatch.case.site
    if mismatch.operation.frame.is_users:
        return site
    if not is_a(owner, "torch._Loss") or site is None:
        return None
    trails = [mismatch.tracer.trace_object(owner)]
    if mismatch.is_called_by_user and isinstance(site.node, ast.Call):
        trails.insert(0, mismatch.tracer.trace_near(site, site.node.func))
    return next((call for trail in trails for call in trail.calls(class_name(owner))), None)


def ignoring_patch(mismatch: RangeMismatch, value: int) -> Patch | None:
    call = loss_call(mismatch)
    if call is None or not isinstance(call.node, ast.Call):
        return None
    text = str(value)
    for literal, _ in mismatch.markers(value):
        named = next((step for step in literal.route() if isinstance(step.node, ast.Name) and step.equals(value)), None)
        if named and relatives.is_defined_at(mismatch.tracer, call, named):
            text = named.text
    # The same function is often called again for validation.
    alike = relatives.calls_like(mismatch.tracer, mismatch.trail, call) if mismatch.operation.frame.is_users else []
    alike = [
        other for other in alike if isinstance(other.node, ast.Call) and not syntax.keyword(other.node, "ignore_index")
    ]
    mend = [change for step in (call, *alike) for change in builders.with_keywords(step, ignore_index=text)]
    return changes.make_patch(
        say("Set the loss's `ignore_index` to {value}", value=value),
        mend,
        say('{value} only means "ignore"', value=value),
    )
