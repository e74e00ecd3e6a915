"""The samples of a batch leak into each other.

The check changes one sample, and sees the others' outputs change. It accuses only a recurrent or attention layer that
takes the batch for the sequence, a softmax over the batch, and a reshape that deals the values out anew. Graphs, batch
norm and contrastive losses mix samples on purpose.
"""

import ast

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.report import Finding


class SamplesMix(SymptomRule):
    name = "samples-mix"
    kinds = ("samples-mix",)

    def explain(self, seen: Seen) -> Finding:
        layer, operation, slots = seen.call_at("layer"), seen.call_at("operation"), seen.symptom.facts
        measured = say("A change of one sample changes the outputs for the others.")
        if "softmax" in seen["name"]:
            why = say("The softmax runs across the samples of the batch, and not across each one's own scores.")
            advice, title, mend = (
                say("Take it along the axis of the scores."),
                say("Take the softmax along axis 1"),
                _axis(layer or operation),
            )
        elif seen["batch_first"] is None:
            why = say("`{name}` deals the values out anew across the samples, where the axes had to be moved.", **slots)
            advice, title, mend = (
                say("Move axes with `permute` or `transpose`."),
                say("Move the axes"),
                _moved(operation),
            )
        else:
            why = say(
                "`{layer}` has `batch_first={batch_first}`, and is given its axes the other way. So it takes the batch "
                "as the sequence, and runs across the samples.",
                **slots,
            )
            advice, title = (
                say("Set `batch_first` to suit the input."),
                say("Set `batch_first={value}`", value=not seen["batch_first"]),
            )
            layer = _outer_layer(layer)
            mend = (
                changes.set_keywords(layer.source, layer.node, batch_first=str(not seen["batch_first"]))
                if layer
                else []
            )
        return self.finding(
            say("The samples of a batch leak into each other in `{layer}`", **slots),
            f"{why} {measured}",
            advice,
            [layer, operation],
            [changes.make_patch(title, mend, say("each sample is meant to stand alone"))],
        )


def _outer_layer(layer: Line | None) -> Line | None:
    """A stack of layers takes its setting from the one that it copies."""
    return layer if layer and not syntax.callee_name(layer.node).endswith(("Encoder", "Decoder")) else None


def _axis(call: Line | None) -> list[Change]:
    given = [word.value for word in call.node.keywords if word.arg == "dim"] + call.node.args[-1:] if call else []
    return [changes.replace(call.source, node, "1") for node in given[:1] if call and syntax.number(node) == 0]


def _moved(call: Line | None) -> list[Change]:
    if call is None or not isinstance(call.node.func, ast.Attribute) or len(call.node.args) != 3:
        return []
    return [
        changes.replace(call.source, call.node, f"{changes.operand(call.source, call.node.func.value)}.transpose(0, 1)")
    ]
