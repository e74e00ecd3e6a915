"""The tuple that a recurrent or attention layer returns is used as a tensor.

`RNN`, `GRU` and `LSTM` return `(output, state)`, an LSTM's state is itself `(h, c)`, and `MultiheadAttention` returns
`(output, weights)`. The patch takes the tensor out. Such a layer cannot stand in the middle of a `Sequential` at all.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import constructor_of
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, class_name, is_a
from dltriage.report import Finding

_RETURN_TUPLES = ("torch.RNNBase", "torch.LSTMCell", "torch.MultiheadAttention")


class TupleAsTensor(CallRule):
    name = "rnn-tuple"
    topic = "type"
    wording = "tuple"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        before = mismatch.layers_before[-1:]
        if before and is_a(before[0], *_RETURN_TUPLES):
            return self.finding(
                mismatch,
                say("`{kind}` returns a tuple, which a `Sequential` passes on as it is", kind=class_name(before[0])),
                say(
                    "The next layer, `{layer}`, is given (output, state), and needs the output tensor alone.",
                    layer=mismatch.name,
                ),
                say(
                    "Call the layers from a `forward` of your own, and unpack the tuple there. You decide which time "
                    "steps go on."
                ),
                origins=[constructor_of(mismatch.case, before[0])],
                side="value",
                grounds=CONTRACT | TELLTALE | STEP | MEASURED,
            )
        for operand in mismatch.operands:
            steps = operand.trail if type(operand.value) is tuple or operand.value is UNKNOWN else ()
            if call := next((step for step in steps if is_a(step.callee, *_RETURN_TUPLES) and _is_a_tuple(step)), None):
                return self._describe(mismatch, call)
        return None

    def _describe(self, mismatch: CallMismatch, call: Step) -> Finding:
        target, is_state = call.write.target if call.write else None, bool(call.write and call.write.select)
        mend = [builders.appended(call, "[0]")]
        if isinstance(target, ast.Name):
            text = f"({target.id}, _)" if is_state else f"{target.id}, _"
            mend = [changes.replace(call.source, target, text)]
        elif is_state:
            mend = []
        kind = class_name(call.callee)
        why = say("`{kind}` returns a pair of its output and its state or weights, and nothing unpacks it.", kind=kind)
        if is_state:
            why = say(
                "The second result of an `LSTM` is the pair (h, c) of its hidden and cell states, not one tensor."
            )
        return self.finding(
            mismatch,
            say("`{code}` gives a tuple, which is then used as a tensor", code=call.brief),
            why,
            say("Unpack the tuple, and go on with its first item."),
            origins=[call],
            patches=[changes.make_patch(say("Unpack the tuple"), mend, say("its first item is the one that you want"))],
            side="value",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )


def _is_a_tuple(call: Step) -> bool:
    taken = call.write.select if call.write else call.path
    return not taken or (taken == (1,) and is_a(call.callee, "torch.LSTM"))
