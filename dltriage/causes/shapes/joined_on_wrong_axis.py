"""Tensors are joined along another axis than the layer after them expects.

`torch.cat` joins along axis 0 unless it is told otherwise, which makes more samples and not more features. The rule
fires where the layer was built for exactly the joined width. Resizing it would remove the error, and leave each sample
with only one of the parts.
"""

from __future__ import annotations

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.sized_layer import sized_layer
from dltriage.origin.steps import Step
from dltriage.probes.objects import length
from dltriage.probes.tensors import output_size, submodules
from dltriage.report import Finding
from dltriage.wording import shapes

_JOINS = ("cat", "concat", "concatenate", "stack")


class JoinedOnWrongAxis(CallRule):
    name = "joined-on-wrong-axis"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if found is None or len(found.given.shape) <= found.axis or any(map(output_size, mismatch.layers_before)):
            return None
        given, actual = found.given, found.given.shape[found.axis]
        for step in given.ancestry:
            if step.callee_name not in _JOINS or not step.arguments or _is_resized_after(step):
                continue
            assert isinstance(step.node, ast.Call)
            parts, written = step.arguments[0], syntax.argument(step.node, 1, "dim", "axis")
            count = len(getattr(parts.node, "elts", ())) or length(parts.value) or 0
            axis = syntax.number(written) if written else 0
            if type(axis) is not int or count < 2 or count * actual != found.size:
                continue
            if axis % len(given.shape) == found.axis % len(given.shape):
                continue
            slots = {"code": step.brief, "layer": mismatch.name, "count": count, "actual": actual, "axis": axis}
            return self.finding(
                mismatch,
                say("`{code}` joins along axis {axis}, and not along the features", **slots),
                say("`{layer}` was built for {count} × {actual} features, and each row still has {actual}.", **slots),
                say("Join along axis {axis}. Resizing the layer would keep the parts apart.", axis=found.axis),
                origins=[step],
                patches=[
                    changes.make_patch(
                        say("Join along axis {axis}", axis=found.axis),
                        _along(step, written, found.axis, mismatch.failure.framework),
                        say("the parts describe the same samples"),
                    )
                ],
                evidence=[shapes.operands_row((given, [found.axis])), shapes.layers_row(mismatch, given)],
                side="upstream",
                grounds=TELLTALE | STEP,
            )
        return None


def _is_resized_after(join: Step) -> bool:
    return any(output_size(layer) for step in join.route() for _, layer in submodules(step.callee))


def _along(join: Step, written: ast.expr | None, axis: int, framework: str) -> list[Change]:
    assert isinstance(join.node, ast.Call)
    is_numpy = syntax.root_name(join.node) in ("np", "numpy")
    word, name = (
        ("axis", "concatenate" if is_numpy else "concat") if is_numpy or framework == "paddle" else ("dim", "cat")
    )
    renamed = [changes.rename_callee(join.source, join.node, name)] * (join.callee_name == "stack")
    if written:
        return [*renamed, changes.replace(join.source, written, str(axis))]
    return [*renamed, *builders.with_keywords(join, **{word: str(axis)})]
