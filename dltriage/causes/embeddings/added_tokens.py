"""Tokens were added to the tokenizer, and the model's embedding was not resized.

A new pad token or special token gets the next free id, for which the table has no row. `tokenizer.vocab_size` does not
count added tokens either; `len(tokenizer)` does. The patch resizes the table after both the model and the tokens exist.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.edits.sizes import resized
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.libraries import huggingface
from dltriage.messages import listing, say, sentences
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.naming import name_of
from dltriage.origin.steps import Step, Trail
from dltriage.probes.graph import needs_gradient
from dltriage.probes.objects import attribute
from dltriage.report import Finding

_ADDING = ("add_tokens", "add_special_tokens")


class AddedTokens(RangeRule):
    name = "added-tokens"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        tokenizer, limit = mismatch.tokenizer, mismatch.limit
        if tokenizer is None or limit.setting not in ("vocab_size", "num_embeddings"):
            return None
        added, beyond = huggingface.added_tokens(tokenizer), range(limit.size, len(tokenizer))
        if not all(value in added for value in beyond) or not all(
            value in beyond for value in mismatch.tally.offenders
        ):
            return None
        history = mismatch.tracer.trace_object(tokenizer)
        additions = history.calls(*_ADDING) or relatives.calls_named(mismatch.tracer, *_ADDING)
        additions = additions or history.calls("from_pretrained")
        name = name_of(mismatch.tracer, tokenizer)
        tokens = listing(f'"{added[value]}"' for value in beyond)
        pads = tokenizer.pad_token_id in mismatch.tally.offenders
        slots = {"tokens": tokens, "table": limit.name, "size": limit.size, "count": len(tokenizer), "name": name}
        mend, blamed = _resize(mismatch, name, additions)
        advice = say(
            "Size the table by `len({name})`, with `resize_token_embeddings` once all tokens are added.", **slots
        )
        assumption = say("the new rows are going to be trained")
        if list(beyond) == [tokenizer.pad_token_id]:
            assumption = say("the attention mask hides the padding")
        elif not needs_gradient(attribute(limit.layer, "weight")):
            frozen = say("The table is frozen, so its new rows would stay untrained. In PEFT, use `modules_to_save`.")
            advice = sentences(advice, frozen)
        return self.finding(
            mismatch,
            say("The new pad token has id {value}, and the embedding was never resized", value=tokenizer.pad_token_id)
            if pads
            else say(
                "An added token has id {value}, and the embedding was never resized", value=mismatch.tally.offenders[0]
            ),
            say("Adding {tokens} grew `{name}` to {count} tokens, while `{table}` still has {size} rows.", **slots),
            advice,
            origins=[*blamed, *additions[:2], *limit.origins],
            patches=[changes.make_patch(say("Resize the embedding to the tokenizer"), mend, assumption)],
            side="requirement",
            grounds=TELLTALE | STEP | MEASURED,
        )


def _resize(mismatch: RangeMismatch, tokenizer: str, additions: list[Step]) -> tuple[list[Change], list[Step]]:
    limit, size = mismatch.limit, f"len({tokenizer})"
    causes = filter(None, (relatives.top_level_cause(mismatch.tracer, step) for step in additions))
    setter, last_added = limit.setter, max(causes, key=lambda step: step.order, default=None)
    model = mismatch.tracer.trace_object(limit.model) if limit.model is not None else Trail()
    for call in model.calls("resize_token_embeddings"):
        if isinstance(call.node, ast.Call) and call.node.args and (not last_added or call.order > last_added.order):
            return [changes.replace(call.source, call.node.args[0], size)], [call]
    sized_at = relatives.top_level_cause(mismatch.tracer, setter) if setter else None
    if setter and sized_at and not limit.is_pretrained and (not last_added or sized_at.order > last_added.order):
        is_base_size = isinstance(setter.node, ast.Attribute) and setter.node.attr == "vocab_size"
        return resized(limit, 0, f"len({setter.text.rpartition('.')[0]})" if is_base_size else size), [setter]
    if limit.model is None:
        return (resized(limit, len(mismatch.tokenizer)), [setter]) if setter else ([], [])
    assigned = [step for step in model if step.write and step.write.replaces and step.write.target and step.parent]
    made = [step for step in assigned if step.parent and not step.parent.path]
    made = made or [
        step for step in assigned if step.callee_name == "from_pretrained"
    ]  # a wrapper, as PEFT's, holds it
    at_top = [step for step in made if step.scope.function is None]
    made = at_top or made
    if not made:
        return [], []
    # The table can be resized once both exist: after whichever of the two is made later.
    is_later = last_added and at_top and last_added.scope.function is None and last_added.order > made[-1].order
    place = last_added if is_later and last_added else made[-1]
    held = made[0 if is_later else -1]
    line = f"{held.source.segment(held.write.target)}.resize_token_embeddings({size})"  # type: ignore[union-attr, arg-type]
    return [changes.insert_after(place.source, place.node, line)], [] if is_later else [place]
