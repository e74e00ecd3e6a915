"""A model that scores every token is given labels of another length than its input.

A causal language model learns from one sequence, so its labels are the input ids again, and not a separate answer.
Labels for words are fewer than the tokens that the words are cut into. There is no patch: padding or cutting the labels
would remove the error and leave them on the wrong tokens.
"""

from __future__ import annotations

import re

from dltriage.causes.call_rule import CallRule
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.model_inputs import model_input, preparing_calls
from dltriage.origin.naming import running_models
from dltriage.probes.objects import class_name
from dltriage.report import Finding
from dltriage.wording import shapes


class LabelsNotAligned(CallRule):
    name = "labels-not-aligned"
    wording = "to match target batch_size"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        model = class_name(next(iter(running_models(mismatch.tracer)), None))
        kind = re.search("CausalLM|LMHead|MaskedLM|TokenClassification", model)
        ids, labels = model_input(mismatch, "input_ids"), model_input(mismatch, "labels")
        if not (kind and ids and labels) or len(ids.shape) != 2 or labels.shape[:1] != ids.shape[:1]:
            return None
        if labels.shape == ids.shape or len(labels.shape) > 2:
            return None
        why = say("`{model}` needs one label for each token of its input.", model=model)
        if len(labels.shape) == 1:
            headline = say("There is one label for each text, but the model scores each token")
            advice = say("To classify whole texts, use `AutoModelForSequenceClassification`.")
        else:
            headline = say(
                "The labels are {labels} long, but the input has {ids} tokens", labels=labels.shape[1], ids=ids.shape[1]
            )
            advice = say("Join the prompt and the answer in `input_ids`. Copy them as labels, with -100 on the prompt.")
            if kind[0] == "TokenClassification":
                advice = say("Spread the words' labels over their tokens with `word_ids()`, and give the rest -100.")
            elif kind[0] == "MaskedLM":
                advice = say("Make the labels from the same ids, as `DataCollatorForLanguageModeling` does.")
        written = [step for step in labels.trail if step.write and not step.path]
        return self.finding(
            mismatch,
            headline,
            why,
            advice,
            origins=[*preparing_calls(labels)[:1], *written[:1], labels.packed, labels.given],
            evidence=[shapes.operands_row((ids, [1]), (labels, [-1]))],
            side="upstream",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )
