"""The predictions of a recurrent model have another number of rows than the batch.

Without `batch_first=True`, the layer takes axis 0 for time, and the final state then has one row for each time step.
The final state also has a leading axis for its layers, which has to be indexed away.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.mismatch.limit import constructor_of
from dltriage.origin.naming import name_of
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.report import Finding
from dltriage.wording import shapes


class BatchAxis(CallRule):
    name = "rnn-batch-axis"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        scores, target = mismatch.operand("input"), mismatch.operand("target")
        if not scores or not target or not scores.shape or scores.shape[:1] == target.shape[:1] or not target.shape:
            return None
        steps = scores.ancestry
        call = next((step for step in steps if is_a(step.callee, "torch.RNNBase")), None)
        if call is None:
            return None
        states = attribute(call.callee, "num_layers") * (1 + attribute(call.callee, "bidirectional"))
        if len(scores.shape) == 3 and scores.shape[:2] == (states, target.shape[0]):
            return self._layer_axis(mismatch, scores, target, call)
        if len(target.shape) > 1 and target.shape[0] * target.shape[1] == scores.shape[0]:
            return None
        return self._time_axis(mismatch, scores, target, call, steps)

    def _time_axis(
        self, mismatch: CallMismatch, scores: Operand, target: Operand, call: Step, steps: list[Step]
    ) -> Finding | None:
        made, is_first = constructor_of(mismatch.case, call.callee), attribute(call.callee, "batch_first")
        slots = {"layer": name_of(mismatch.tracer, call.callee), "rows": scores.shape[0], "batch": target.shape[0]}
        # `out[-1]` is the last time step only without `batch_first`, and `out[:, -1]` only with it.
        picks = [
            step
            for step in steps
            if isinstance(step.node, ast.Subscript) and not step.path and _picks_from_output(step, call)
        ]
        on_first_axis = [
            step for step in picks if not step.source.segment(getattr(step.node, "slice", step.node)).startswith(":")
        ]
        mend = [builders.rewritten(step, f"{step.text.rpartition('[')[0]}[:, -1]") for step in on_first_axis]
        if is_first and not mend:
            return None
        if not is_first:
            mend += builders.with_keywords(made, batch_first="True")
        why = say(
            "`{layer}` lacks `batch_first=True`, so it takes the {batch} samples for time, and the {rows} time steps "
            "for the batch.",
            **slots,
        )
        if is_first:
            why = say(
                "`{layer}` has `batch_first=True`, so `{code}` is the last sample, not the last time step.",
                code=on_first_axis[0].brief,
                **slots,
            )
        return self.finding(
            mismatch,
            say("The model puts out {rows} rows for a batch of {batch}: time and batch are mixed up", **slots),
            why,
            say("Use `batch_first=True`, and take the last time step with `[:, -1]`."),
            origins=[*on_first_axis, made, call] if is_first else [made, *on_first_axis, call],
            patches=[
                changes.make_patch(say("Keep the batch on axis 0"), mend, say("the input is (batch, time, features)"))
            ],
            evidence=[shapes.operands_row((scores, [0]), (target, [0])), shapes.layers_row(mismatch, scores)],
            side="upstream",
            grounds=TELLTALE | STEP,
        )

    def _layer_axis(self, mismatch: CallMismatch, scores: Operand, target: Operand, call: Step) -> Finding:
        state = call.parent if call.parent and isinstance(call.parent.node, ast.Name) else None
        is_plain = state and not attribute(call.callee, "bidirectional")
        return self.finding(
            mismatch,
            say(
                "The final state keeps its axis of {count} layers, which the loss takes for the batch",
                count=scores.shape[0],
            ),
            say(
                "The hidden state of `{layer}` is (layers × directions, batch, hidden size).",
                layer=name_of(mismatch.tracer, call.callee),
            ),
            say("Take the state of the last layer with `[-1]`."),
            origins=[state, call],
            patches=[
                changes.make_patch(
                    say("Use the last layer's state"),
                    [builders.appended(state, "[-1]")] if state and is_plain else [],
                    say("the head is meant to read the last layer"),
                )
            ],
            evidence=[shapes.operands_row((scores, [0]), (target, [0]))],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED | OTHER_SIDE,
        )


def _picks_from_output(step: Step, call: Step) -> bool:
    text = step.source.segment(getattr(step.node, "slice", step.node))
    return "-1" in text and any(found.node is call.node and found.path[:1] == (0,) for found in step.upstream())
