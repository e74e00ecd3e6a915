"""A tokenizer's whole output is passed where the model takes one tensor.

It is a dict of `input_ids`, `attention_mask` and more, and the error is often an `AttributeError` without any text.
From transformers 5, `apply_chat_template` returns such a dict too. The patch spreads it with `**`, or asks for the
tensor where the code goes on to use one.
"""

from __future__ import annotations

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.model_inputs import model_input, preparing_calls
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.containers import named_entries
from dltriage.probes.objects import attribute, class_name, is_a
from dltriage.probes.tensors import is_tensor
from dltriage.report import Evidence, Finding


class EncodingAsTensor(CallRule):
    name = "encoding-as-tensor"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        operand = model_input(mismatch, "inputs", "input_ids", "pixel_values", "input_values", "input_features")
        if operand is None or not is_a(operand.value, "transformers.BatchEncoding", "transformers.BatchFeature"):
            return None
        fields, calls = named_entries(attribute(operand.value, "data")), preparing_calls(operand)
        template = next((call for call in calls if call.callee_name == "apply_chat_template"), None)
        given, why = operand.given, say("A tokenizer or a processor returns its tensors in a dict.")
        if template and "return_dict" not in template.text:
            why = say("From transformers 5, `apply_chat_template` returns a dict, unless `return_dict=False`.")
        patch = None
        if given and template and _is_used_as_a_tensor(given):
            patch = changes.make_patch(
                say("Ask for the ids alone"),
                builders.with_keywords(template, return_dict="False"),
                say("nothing is padded, so no attention mask is needed"),
            )
        elif given and not _is_used_as_a_tensor(given) and all(map(is_tensor, fields.values())):
            patch = changes.make_patch(say("Pass its fields by name"), _spread(given), say("the model takes them all"))
        return self.finding(
            mismatch,
            say("`{name}` is a `{kind}`, not a tensor", name=operand.name, kind=class_name(operand.value)),
            why,
            say("Pass it with `**`, or pass the one field that is meant."),
            origins=[given, *calls],
            patches=[patch],
            evidence=[Evidence(say("Fields"), say("{names}.", names=listing(f"`{key}`" for key in fields)))],
            side="value",
            grounds=CONTRACT | TELLTALE | MEASURED,
        )


def _is_used_as_a_tensor(given: Step) -> bool:
    uses = {f"{given.text}.{name}" for name in ("shape", "size", "numel", "ne")} | {f"{given.text}[0]"}
    return any(step.text in uses for step in relatives.around(given))


def _spread(given: Step) -> list[Change]:
    """Only as the one positional argument: none may follow `**`."""
    call = given.source.parent(given.node)
    is_alone = isinstance(call, ast.Call) and call.args == [given.node] and not syntax.keyword(call, "attention_mask")
    return [builders.rewritten(given, f"**{changes.operand(given.source, given.node)}")] if is_alone else []
