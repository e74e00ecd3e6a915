"""The loss is not given the kind of scores that it expects.

`cross_entropy` and `binary_cross_entropy_with_logits` apply a softmax or a sigmoid themselves. After one in the model
the loss cannot get near zero, and the gradients are small. `nll_loss` and `kl_div` need logarithms of probabilities,
and fall without end on anything else.
"""

import ast

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.report import Finding

_FOR_PROBABILITIES = {"BCEWithLogitsLoss": "BCELoss", "binary_cross_entropy_with_logits": "binary_cross_entropy"}
_FOR_LOGITS = {"NLLLoss": "CrossEntropyLoss", "nll_loss": "cross_entropy"}
_LOGARITHMS = {"Softmax": "LogSoftmax", "softmax": "log_softmax"}


class ActivationTwice(SymptomRule):
    name = "loss-activation"
    kinds = ("activation-twice", "no-logarithm")

    def explain(self, seen: Seen) -> Finding:
        first, loss = seen.call_at("layer") or seen.call_at("first"), seen.call_at("criterion") or seen.call_at("loss")
        lines, slots = [first, seen.at("loss"), loss], seen.symptom.facts
        assumption = say("no other code needs the model's output as it is")
        if seen["loss"] in ("kl_div", "nll_loss"):
            mend = _renamed(first, _LOGARITHMS) if first else _renamed(loss, _FOR_LOGITS)
            return self.finding(
                say("`{loss}` needs the logarithms of probabilities, and is given none", **slots),
                say(
                    "It is given the output of a softmax, with no logarithm, so the loss is negative and no cross "
                    "entropy."
                )
                if first
                else say("It is given raw logits with no `log_softmax`, so the loss can fall without end."),
                say("Use `log_softmax` before it, or `cross_entropy` on the raw logits."),
                lines,
                [changes.make_patch(say("Give it the logarithms"), mend, assumption)],
            )
        keeps_it = _renamed(loss, _FOR_PROBABILITIES) if loss and not syntax.keyword(loss.node, "pos_weight") else []
        return self.finding(
            say("The {activation} is applied twice", **slots),
            say(
                "`{loss}` expects raw logits, and applies the {activation} itself. It is given values that have been "
                "through one already, so the loss cannot get near zero.",
                **slots,
            ),
            say("Give the loss the raw scores, and apply the {activation} only where you need probabilities.", **slots),
            lines,
            [
                changes.make_patch(
                    say("Use the loss for probabilities"), keeps_it, say("you do not train under autocast")
                )
                or changes.make_patch(
                    say("Leave out the first {activation}", **slots), _without(first, seen), assumption
                )
            ],
        )


def _renamed(line: Line | None, names: dict[str, str]) -> list[Change]:
    name = names.get(syntax.callee_name(line.node)) if line else None
    return [changes.rename_callee(line.source, line.node, name)] if line and name else []


def _without(line: Line | None, seen: Seen) -> list[Change]:
    holder = line and line.source.parent(line.node)
    if line and seen.at("layer") and isinstance(holder, (ast.Call, ast.List)):
        return [changes.remove_item(line.source, line.node, getattr(holder, "args", None) or holder.elts)]  # type: ignore[union-attr]
    if (call := seen.call_at("first")) is None or not syntax.callee_name(call.node):
        return []
    owner = getattr(call.node.func, "value", None)
    is_method = owner is not None and syntax.last_name(owner) not in ("F", "functional", "self", "torch")
    inner = owner if is_method else next(iter(call.node.args), None)
    statement = call.statement
    if inner is None:
        return []
    if (
        isinstance(statement, ast.Assign)
        and statement.value is call.node
        and call.to(statement.targets[0]).text == call.to(inner).text
    ):
        return [changes.remove_lines(call.source, statement)]
    return [changes.replace(call.source, call.node, changes.operand(call.source, inner))]
