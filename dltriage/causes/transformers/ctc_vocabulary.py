"""A speech model's CTC head has fewer outputs than the labels' vocabulary.

A checkpoint that was fine-tuned for one alphabet keeps its head, whatever tokenizer is used with it. The patch starts a
new head of the tokenizer's size, which then has to be trained.
"""

from __future__ import annotations

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import FITS, MEASURED
from dltriage.libraries import huggingface
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.model_inputs import model_input, preparing_calls
from dltriage.origin import relatives
from dltriage.origin.naming import running_models
from dltriage.origin.tokenizing import tokenizer_used_by
from dltriage.probes.objects import length
from dltriage.probes.tally import Bounds, tally_of
from dltriage.report import Finding


class CtcVocabulary(CallRule):
    name = "ctc-vocabulary"
    wording = "Label values must be <= vocab_size"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        model, labels = next(iter(running_models(mismatch.tracer)), None), model_input(mismatch, "labels")
        _, size = huggingface.setting(model, "vocab_size") or ("", 0)
        if labels is None or not size:
            return None
        tally = tally_of(labels.value, Bounds(0, size - 1, -100))  # none of labels on the GPU
        calls, loading = preparing_calls(labels), mismatch.tracer.trace_object(model).calls("from_pretrained")
        tokenizer = next(filter(None, map(tokenizer_used_by, calls)), None)
        known = (length(tokenizer.value) or 0) if tokenizer else 0
        why, mend = say("The labels were made with another vocabulary than the head was built for."), []
        if tokenizer and known > (tally.high if tally else size):
            why = say(
                "`{name}` has {count} tokens, and the head was not sized for it.", name=tokenizer.brief, count=known
            )
            if (
                loading
                and tokenizer.scope.function is None
                and relatives.is_defined_at(mismatch.tracer, loading[0], tokenizer)
            ):
                mend = builders.with_keywords(
                    loading[0], vocab_size=f"len({tokenizer.text})", ignore_mismatched_sizes="True"
                )
        return self.finding(
            mismatch,
            say("The labels reach {high}, but the CTC head has {size} outputs", high=tally.high, size=size)
            if tally
            else say("The labels do not fit the {size} outputs of the CTC head", size=size),
            why,
            say("Load the model with the tokenizer's `vocab_size`, or use the checkpoint's own tokenizer."),
            origins=[*loading[:1], *calls[:1]],
            patches=[
                changes.make_patch(
                    say("Give the model a new head with {count} outputs", count=known),
                    mend,
                    say("the checkpoint's own head may be discarded"),
                )
            ],
            side="requirement",
            grounds=FITS | MEASURED.when(tally),
        )
