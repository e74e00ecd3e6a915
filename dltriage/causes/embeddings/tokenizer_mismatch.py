"""The tokenizer belongs to another model.

Its ids go beyond the model's table, and those that fit stand for other words. Resizing the table would remove the error
and leave the model reading nonsense, so the patch loads the tokenizer from the model's own checkpoint.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.libraries import huggingface
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.naming import variable_for
from dltriage.origin.steps import Step
from dltriage.origin.tokenizing import tokenizer_used_by
from dltriage.probes.objects import is_a, own_attributes
from dltriage.probes.tensors import is_module
from dltriage.report import Evidence, Finding


class TokenizerMismatch(RangeRule):
    name = "tokenizer-mismatch"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        tokenizer, limit = mismatch.tokenizer, mismatch.limit
        if tokenizer is None or limit.setting not in ("vocab_size", "num_embeddings"):
            return None
        if not all(limit.size <= value < len(tokenizer) for value in mismatch.tally.offenders):
            return None
        if own := _tokenizer_that_fits(mismatch):
            return self._other_tokenizer(mismatch, own)
        if not huggingface.checkpoint_of(limit.model):
            return None
        ours, theirs = huggingface.checkpoint_of(limit.model), huggingface.checkpoint_of(tokenizer)
        trail = mismatch.tracer.trace_object(tokenizer)
        load = next(iter(trail.calls("from_pretrained")), None) or next(
            (step for step in trail if step.callee_name), None
        )
        model_load = next(iter(limit.trail.calls("from_pretrained")), None)
        sizes = say(
            "The tokenizer has {count} tokens and comes from `{source}`.",
            count=len(tokenizer),
            source=theirs or (load.brief if load else "?"),
        )
        return self.finding(
            mismatch,
            say(
                "The tokenizer does not belong to the model: it has {count} tokens, and the model {size}",
                count=len(tokenizer),
                size=limit.size,
            ),
            say(
                "The model comes from `{model}`, which has a different vocabulary. Even the ids that fit stand for "
                "other words.",
                model=ours,
            ),
            say(
                "Load the tokenizer and the model from the same checkpoint. Resizing the embedding would only hide "
                "this."
            ),
            origins=[load, model_load],
            patches=[
                changes.make_patch(
                    say("Load the tokenizer from `{model}`", model=ours),
                    _same_checkpoint(mismatch, load, model_load, ours),
                    say("the model is the one that you want"),
                )
            ]
            if ours != theirs
            else [],
            evidence=[Evidence(say("Tokenizer"), sizes)],
            side="upstream",
            grounds=FITS | STEP | TELLTALE.when(_has_other_words(mismatch)) | MEASURED.when(ours != theirs),
        )

    def _other_tokenizer(self, mismatch: RangeMismatch, own: str) -> Finding:
        size, count = mismatch.limit.size, len(mismatch.tokenizer)
        uses = [found for step in mismatch.trail if (found := tokenizer_used_by(step))]
        given = [
            step
            for use in uses[:1]
            for step in mismatch.tracer.trace(use)
            if step.value is mismatch.tokenizer and step.scope.function is None
        ]
        mend = _encoded_again(mismatch, uses, own) or [builders.rewritten(use, own) for use in uses]
        return self.finding(
            mismatch,
            say(
                "The tokenizer does not belong to the model: it has {count} tokens, and the model {size}",
                count=count,
                size=size,
            ),
            say(
                "The text is encoded by another model's tokenizer. `{own}` has the {size} tokens that this model was "
                "built for.",
                own=own,
                size=size,
            ),
            say("Encode the text with the model's own tokenizer. Resizing the embedding would only hide this."),
            origins=[*uses, *given],
            patches=[
                changes.make_patch(
                    say("Encode it with `{own}`", own=own), mend, say("the model is the one that you want")
                )
            ],
            side="upstream",
            grounds=FITS | STEP | MEASURED | TELLTALE.when(_has_other_words(mismatch)),
        )


def _has_other_words(mismatch: RangeMismatch) -> bool:
    """Than the table has rows for, and not only tokens that were added to the same vocabulary."""
    added = huggingface.added_tokens(mismatch.tokenizer)
    return not all(value in added for value in range(mismatch.limit.size, len(mismatch.tokenizer)))


def _encoded_again(mismatch: RangeMismatch, uses: list[Step], own: str) -> list[changes.Change]:
    """Where another model reads the same ids, as a teacher does, only this model gets new ones."""
    for step in mismatch.trail:
        read = step.parent
        if uses and read and step.write and isinstance(read.node, ast.Name) and uses[0].node in ast.walk(step.node):
            models = [
                call
                for call in relatives.around(read)
                if is_module(call.callee) and read.text in syntax.names_in(call.node)
            ]
            if len({id(call.callee) for call in models}) > 1:
                return [builders.rewritten(read, step.text.replace(uses[0].text, own, 1))]
    return []


def _tokenizer_that_fits(mismatch: RangeMismatch) -> str | None:
    """The variable of another tokenizer that has exactly the table's size."""
    for value in mismatch.case.failure.namespace.values():
        parts = own_attributes(value).values() if not is_a(value, "builtins.module") else ()
        for found in filter(huggingface.is_tokenizer, (value, *parts)):
            if len(found) == mismatch.limit.size:
                return variable_for(mismatch.tracer, found)
    return None


def _same_checkpoint(
    mismatch: RangeMismatch, load: Step | None, model_load: Step | None, checkpoint: str
) -> list[changes.Change]:
    if load is None or not isinstance(load.node, ast.Call):
        return []
    text = builders.quoted(checkpoint)
    theirs = syntax.argument(model_load.node, 0) if model_load and isinstance(model_load.node, ast.Call) else None
    if model_load and theirs and relatives.is_defined_at(mismatch.tracer, load, Step(theirs, model_load.scope)):
        text = model_load.source.segment(theirs)
    given = syntax.argument(load.node, 0, "pretrained_model_name_or_path")
    if load.callee_name != "from_pretrained" or given is None:
        known = "AutoTokenizer" in load.scope.globals
        return [builders.rewritten(load, f"AutoTokenizer.from_pretrained({text})")] if known else []
    return [changes.replace(load.source, given, text)]
