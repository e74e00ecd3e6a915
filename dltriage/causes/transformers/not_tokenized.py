"""The dataset that the model is given has not been tokenized.

`dataset.map(...)` returns a new dataset and leaves the old one as it is. Either its result was not kept, or the raw
dataset was passed in the place of the tokenized one.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.libraries.huggingface import columns_of
from dltriage.messages import listing, say
from dltriage.mismatch import trainers
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.probes.containers import is_dict, parts_of
from dltriage.probes.objects import attribute
from dltriage.report import Evidence, Finding


class NotTokenized(CallRule):
    name = "dataset-not-tokenized"
    wording = "No columns in the dataset|supply an encoding|(either|one of) input_ids|out of bounds for size 0"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        columns = columns_of(attribute(trainers.running_trainer(mismatch), "train_dataset"))
        if not columns or "input_ids" in columns:
            return None
        arguments = trainers.dataset_arguments(mismatch, columns[0])
        raw = {syntax.root_name(step.node) for step in arguments}
        maps = [step for step in relatives.calls_named(mismatch.tracer, "map") if syntax.root_name(step.node) in raw]
        lost = next((step for step in maps if isinstance(step.source.parent(step.node), ast.Expr)), None)
        kept = next(
            (step for step in maps if step.variable and _is_tokenized(mismatch.failure.namespace.get(step.variable))),
            None,
        )
        why, mend = (
            say("No tokenizer was mapped over it, so the Trainer removes its text and has nothing to pass on."),
            [],
        )
        if lost:
            why = say(
                "The result of `{code}` is discarded: `map` returns a new dataset, and does not work in place.",
                code=lost.brief,
            )
            mend = [builders.rewritten(lost, f"{syntax.root_name(lost.node)} = {lost.text}")]
        elif kept and kept.variable:
            why = say("The raw dataset is passed, and the tokenized one is `{name}`.", name=kept.variable)
            mend = [
                builders.rewritten(step, step.text.replace(syntax.root_name(step.node), kept.variable, 1))
                for step in arguments
            ]
        return self.finding(
            mismatch,
            say("The Trainer's dataset has no `input_ids`: it is not tokenized"),
            why,
            say("Give the Trainer the result of mapping the tokenizer over the dataset."),
            origins=[lost, *arguments, kept],
            patches=[changes.make_patch(say("Use the tokenized dataset"), mend, say("this `map` does the tokenizing"))],
            evidence=[Evidence(say("Columns"), say("{names}.", names=listing(f"`{name}`" for name in columns)))],
            side="upstream",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )


def _is_tokenized(value: object) -> bool:
    splits = parts_of(value) if is_dict(value) else [value]
    return any("input_ids" in columns_of(split) for split in splits)
