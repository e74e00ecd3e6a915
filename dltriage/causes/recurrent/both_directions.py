"""A bidirectional layer's output and the layer after it disagree by a factor of 2.

The output holds both directions side by side, so the next layer needs twice the hidden size. The final state holds them
on its first axis instead, so `h[-1]` is the backward direction alone, and the two have to be joined.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import constructor_of, own_size, setting_of
from dltriage.mismatch.sized_layer import sized_layer
from dltriage.origin.naming import name_of
from dltriage.probes.objects import attribute, is_a
from dltriage.report import Finding
from dltriage.wording import shapes


class BothDirections(CallRule):
    name = "rnn-both-directions"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        steps = found.given.ancestry if found else []
        rnn = next((step.callee for step in steps if is_a(step.callee, "torch.RNNBase")), None)
        if found is None or rnn is None or not attribute(rnn, "bidirectional") or len(found.given.shape) <= found.axis:
            return None
        hidden, actual = attribute(rnn, "hidden_size"), found.given.shape[found.axis]
        size = own_size(mismatch.case, setting_of(mismatch.case, mismatch.layer, found.setting))
        slots = {"rnn": name_of(mismatch.tracer, rnn), "layer": mismatch.name, "hidden": hidden, "both": 2 * hidden}
        if (actual, found.size) == (2 * hidden, hidden):
            why = say("`{rnn}` is bidirectional, so it puts out 2 × {hidden} = {both} features.", **slots)
            title, blamed = say("Give `{layer}` both directions", **slots), size
            mend = (
                [
                    changes.replace_with_operation(
                        size.source, size.node, f"2 * {changes.operand(size.source, size.node)}"
                    )
                ]
                if size
                else []
            )
        elif (actual, found.size) == (hidden, 2 * hidden):
            blamed = next(
                (step for step in steps if syntax.number(getattr(step.node, "slice", None)) == -1 and not step.path),
                None,
            )
            why = say(
                "`{rnn}` is bidirectional, and the last entry of its state is one direction alone, of {hidden} "
                "features.",
                **slots,
            )
            title, mend = say("Join the states of both directions"), []
            if blamed and isinstance(blamed.node, ast.Subscript) and not isinstance(blamed.node.value, ast.Call):
                state = blamed.source.segment(blamed.node.value)
                mend = [
                    builders.rewritten(
                        blamed, f"{builders.library_name(blamed, 'torch.cat')}([{state}[-2], {state}[-1]], dim=-1)"
                    )
                ]
        else:
            return None
        return self.finding(
            mismatch,
            say("`{layer}` expects {size} features, but is given {actual}", size=found.size, actual=actual, **slots),
            why,
            say("Pass both directions on, to a layer with 2 × the hidden size."),
            origins=[blamed, size, constructor_of(mismatch.case, rnn)],
            patches=[changes.make_patch(title, mend, say("both directions are meant to be used"))],
            evidence=[shapes.operands_row((found.given, [found.axis])), shapes.layers_row(mismatch, found.given)],
            side="requirement" if actual > found.size else "value",
            grounds=TELLTALE | STEP | MEASURED,
        )
