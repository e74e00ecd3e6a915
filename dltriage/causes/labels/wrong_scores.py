"""The loss is given something other than one score for each class.

The model's head has an output for every label, but between it and the loss the class axis was averaged or indexed away,
or another output of the model, or the head's own input, was passed. The loss then takes a different axis, such as time
or hidden size, for the classes. Growing that axis would hide the mistake.
"""

import ast
from collections.abc import Iterator

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.limit import Limit, head_limit
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import attribute, is_a, own_attributes
from dltriage.probes.tally import shape_of
from dltriage.report import Evidence, Finding

_POOLING = frozenset({"amax", "logsumexp", "max", "mean", "sum"})


class WrongScores(RangeRule):
    name = "wrong-scores"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        if mismatch.check.bounded_by != "input" or mismatch.values[0] < 0:
            return None
        operation, needed = mismatch.operation, mismatch.values[-1] + 1
        trail = mismatch.tracer.trace_in(operation.frame, operation.expression("input"))
        head = head_limit(mismatch.tracer, trail)
        for step, mend in (
            _lost_axis(trail, head) if head and head.size >= needed and head.size != mismatch.limit.size else ()
        ):
            assert head is not None
            why = say(
                "`{head}` makes {size} scores for each sample, but `{step}` leaves the loss another axis in their "
                "place.",
                head=head.name,
                size=head.size,
                step=step.brief,
            )
            return self._describe(mismatch, step, why, say("Keep the class axis"), mend)
        for step, other, mend in _other_outputs(mismatch, trail, needed):
            why = say(
                "The loss gets another output of the model than its logits, which have {size} columns and are "
                "unpacked as `{other}`.",
                other=other[0],
                size=other[1],
            )
            return self._describe(
                mismatch, step, why, say("Unpack the model's outputs in the order in which it returns them"), mend
            )
        for name, step, mend in _skipped_head(trail, mismatch.limit, needed):
            why = say("`{name}` has an output for each class, and the loss is given its input instead.", name=name)
            return self._describe(mismatch, step, why, say("Return the head's output"), mend)
        return None

    def _describe(
        self, mismatch: RangeMismatch, step: Step | None, why: str, title: str, mend: list[Change]
    ) -> Finding:
        shape = shape_of(mismatch.operation.arguments["input"])
        return self.finding(
            mismatch,
            say("The loss takes the wrong axis or tensor, of size {size}, for the classes", size=mismatch.limit.size),
            why,
            say("Give the loss the logits, with the classes on axis 1."),
            origins=[step],
            patches=[changes.make_patch(title, mend, say("the head's outputs are the classes"))],
            evidence=[
                Evidence(
                    say("Scores"),
                    say("The loss was given shape {shape}, and reads dimension 1 as the classes.", shape=shape),
                )
            ],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED.when(mend),
        )


def _lost_axis(trail: Trail, head: Limit) -> Iterator[tuple[Step, list[Change]]]:
    """A linear layer puts the classes last and a convolution second, so pooling belongs on the other axis."""
    is_linear = not is_a(head.layer, "torch._ConvNd")
    direct = [step for step in trail if not any(isinstance(earlier.node, ast.BinOp) for earlier in step.upstream())]
    for step in direct:
        node = step.node
        if isinstance(node, ast.Call) and step.callee_name in _POOLING:
            axis = syntax.argument(node, int(syntax.root_name(node) == "torch" and len(node.args) > 0), "dim", "axis")
            if syntax.number(axis) in ((2, -1) if is_linear else (1,)) and axis is not None:
                yield step, [changes.replace(step.source, axis, "1" if is_linear else "2")]
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple) and is_linear:
            if syntax.number(last := node.slice.elts[-1]) is not None:
                text = f"{step.source.segment(node.value)}[:, {step.source.segment(last)}]"
                yield step, [changes.replace(step.source, node, text)]
    for step in direct:
        if step.callee_name in ("view", "reshape", "permute", "transpose"):
            yield step, _flatten_by_classes(step, head) if is_linear else []


def _flatten_by_classes(step: Step, head: Limit) -> list[Change]:
    """`scores.view(-1, n)` keeps each sample's scores together only if `n` is the last axis."""
    match step.node:
        case ast.Call(func=ast.Attribute(value=scores, attr="view" | "reshape"), args=[rows, width]):
            if syntax.number(rows) == -1 and (shape_of(step.scope.evaluate(scores)) or ())[-1:] == (head.size,):
                text = f"{scores.id}.size(-1)" if isinstance(scores, ast.Name) else str(head.size)
                return [changes.replace(step.source, width, text)]
    return []


def _other_outputs(
    mismatch: RangeMismatch, trail: Trail, needed: int
) -> Iterator[tuple[Step, tuple[str, int], list[Change]]]:
    for step in trail:
        target = step.write.target if step.write and step.write.select else None
        targets = step.source.parent(target) if target else None
        for other in targets.elts if isinstance(targets, ast.Tuple) and isinstance(step.node, ast.Call) else ():
            shape = shape_of(step.scope.variables.get(syntax.last_name(other))) or ()
            if other is not target and target is not None and len(shape) > 1 and shape[1] == needed:
                swap = [
                    changes.replace(step.source, target, step.source.segment(other)),
                    changes.replace(step.source, other, step.source.segment(target)),
                ]
                yield step, (step.source.segment(other), shape[1]), swap


def _skipped_head(trail: Trail, limit: Limit, needed: int) -> Iterator[tuple[str, Step, list[Change]]]:
    """A layer of the model that takes what `forward` returns, and has as many outputs as there are classes."""
    for step in trail:
        if not isinstance(step.source.parent(step.node), ast.Return) or step.path:
            continue
        for name, layer in own_attributes(step.scope.owner).get("_modules", {}).items():
            sizes = attribute(layer, "in_features"), attribute(layer, "out_features")
            if sizes == (limit.size, needed) and all(found.callee is not layer for found in trail):
                calls = [call for call in relatives.around(step) if call.callee_name == name]
                results = [call.variable for call in calls if [given.text for given in call.arguments] == [step.text]]
                text = results[-1] if results else None if calls else f"self.{name}({step.text})"
                yield name, step, [changes.replace(step.source, step.node, text)] if text else []
