"""`squeeze()` removed the batch axis from a batch of one.

Without an argument it removes every axis of size 1. That works until the last batch happens to hold a single sample.
The patch names the axes to remove.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.probes.tally import shape_of
from dltriage.report import Finding
from dltriage.wording import shapes
from dltriage.wording.phrases import place_in_words


class SqueezedBatch(CallRule):
    name = "squeezed-batch"
    wording = r"(?i)size|shape|dim|\b0-d|not iterable|indices"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        if mismatch.topic not in ("shape", "type"):
            return None
        for operand in _operands(mismatch):
            for step in operand.ancestry:
                if (tensor := _squeezed(step)) and (before := _shape_before(mismatch, operand, tensor)) is not None:
                    return self._describe(mismatch, operand, step, tensor, before)
        return None

    def _describe(
        self, mismatch: CallMismatch, operand: Operand, step: Step, tensor: Step, before: tuple[int, ...]
    ) -> Finding:
        ones = [at for at, size in enumerate(before) if size == 1]
        # A recurrent layer's state has its batch on axis 1.
        states = (step for step in mismatch.tracer.trace(tensor) if step.path[:1] == (1,))
        is_state = before[:2] == (1, 1) and any(is_a(step.callee, "torch.RNNBase") for step in states)
        axes = [0] if is_state else ones[1:]
        suffix = f".squeeze({axes[0] if len(axes) == 1 else tuple(axes)})" if axes else "" if before else ".squeeze(-1)"
        text = changes.operand(tensor.source, tensor.node) + suffix
        return self.finding(
            mismatch,
            say("`squeeze()` removed the batch axis, because this batch has a single sample"),
            say(
                "`{code}` in {place} drops every dimension of size 1. The last batch of a dataset can be a batch of 1.",
                code=step.brief,
                place=place_in_words(step),
            ),
            say("Name the axis to squeeze. Dropping the last batch would lose its sample."),
            origins=[step],
            patches=[
                changes.make_patch(
                    say("Keep the batch axis"), [builders.rewritten(step, text)], say("the batch axis is meant to stay")
                )
            ],
            evidence=[shapes.all_operands_row(mismatch), shapes.layers_row(mismatch, operand)],
            side="upstream",
            grounds=TELLTALE | STEP | (MEASURED | OTHER_SIDE).when(before),
        )


def _operands(mismatch: CallMismatch) -> list[Operand]:
    """Also a tensor that the user's code has turned into a number or an array, or that it loops over."""
    site = mismatch.site
    given = getattr(site.node, "args", None) or [getattr(site.node, "iter", None)] if site else []
    written = [Operand(mismatch.case, "", None, Step(node, site.scope)) for node in given[:2] if node and site]
    return [
        *mismatch.operands[:3],
        *(
            written
            if "0-d" in mismatch.message or "dimensional" in mismatch.message or "iterable" in mismatch.message
            else ()
        ),
    ]


def _squeezed(step: Step) -> Step | None:
    match step.node:
        case ast.Call(func=ast.Attribute(attr="squeeze", value=owner), args=args, keywords=[]):
            operands = args if syntax.last_name(owner) == "torch" else [owner, *args]
            return Step(operands[0], step.scope) if len(operands) == 1 else None
    return None


def _shape_before(mismatch: CallMismatch, operand: Operand, tensor: Step) -> tuple[int, ...] | None:
    """None unless the batch was one of the axes removed; empty where that is so, but the shape is not known."""
    pairs = zip(operand.stages, operand.stages[1:], strict=False)
    before = next((earlier.shape for stage, earlier in pairs if stage.operation == "squeeze"), None) or shape_of(
        tensor.value
    )
    if before:
        is_lost = before[0] == 1 and (before.count(1) > 1 or len(before) == 2)
        return before if is_lost else None
    others = [other.shape for other in mismatch.tensors if other is not operand]
    lacks_batch = operand.layout and any(shape[:1] == (1,) and len(shape) > len(operand.shape) for shape in others)
    is_scalar = any(
        word in mismatch.message
        for word in ("0-d", "zero-dim", "'float' object is not iter", "'int' object is not iter")
    )
    if not lacks_batch and not is_scalar:
        mismatch.case.lack("shapes")
    return () if lacks_batch or is_scalar else None
