"""`token_type_ids` go beyond the model's `type_vocab_size`.

RoBERTa and its relatives have a single token type, so the 1s that a BERT tokenizer gives the second sentence have no
row; the patch stops passing them, as those models tell the sentences apart by their separators. A model that is being
built from a config and needs more than two types gets a bigger table instead.
"""

import ast

from dltriage.causes.intent.facts import accommodating
from dltriage.causes.intent.ranges import room_for
from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.edits.recoding import constant_offset, module_alias
from dltriage.edits.sizes import resized
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step
from dltriage.origin.tokenizing import tokenizer_calls
from dltriage.report import Finding


class TokenTypes(RangeRule):
    name = "token-types"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        limit, values = mismatch.limit, mismatch.values
        if limit.setting != "type_vocab_size" or values[0] < 0 or values[-1] > 16:
            return None
        written = (step for step in mismatch.trail if step.write and not step.path)
        first = mismatch.trail.first
        made = _tokenizer_call(mismatch) or next(iter([*mismatch.trail.literals(values[-1]), *written]), None)
        grown: list[Change] = []
        if limit.size == 1:
            explanation = say(
                "The second sentence or segment gets token type {value}, but this model was made for a single type.",
                value=mismatch.offenders[0],
            )
            advice = say(
                "Do not pass `token_type_ids` to this model: it tells the sentences apart by their separator tokens."
            )
            patch = changes.make_patch(
                say("Do not pass `token_type_ids`"),
                _drop(mismatch),
                say("the separator tokens are enough to mark the segments"),
            )
        else:
            explanation = say(
                "The inputs use {count} segment types, but this model has rows for {size}.",
                count=values[-1] + 1,
                size=limit.size,
            )
            advice = say("Use only the types that the model knows, or build it with a larger `type_vocab_size`.")
            grown = [] if limit.is_pretrained or not mismatch.has_seen_all else resized(limit, values[-1] + 1)
            patch = changes.make_patch(
                say("Set `type_vocab_size` to {count}", count=values[-1] + 1),
                grown,
                say("each type is meant to have its own embedding"),
            )
            if (offset := constant_offset(mismatch, 1)) and values[-1] == limit.size:
                grown = []
                made, patch = (
                    offset.step,
                    changes.make_patch(
                        say("Number the segments from 0"),
                        offset.changes,
                        say("the first segment is meant to be type 0"),
                    ),
                )
        finding = self.finding(
            mismatch,
            say(
                "`token_type_ids` holds {value}, but the model's `type_vocab_size` is {size}",
                value=mismatch.offenders[-1],
                size=limit.size,
            ),
            explanation,
            advice,
            origins=[first, made, *limit.origins]
            if first and not first.path and limit.size == 1
            else [made, *limit.origins, first],
            patches=[patch],
            side="value" if limit.size == 1 else "requirement",
            grounds=FITS | STEP | MEASURED | TELLTALE.when(limit.size == 1),
        )
        return accommodating(finding, room_for(mismatch, limit, values[-1] + 1) if grown else None)


def _tokenizer_call(mismatch: RangeMismatch) -> Step | None:
    return next(iter(tokenizer_calls(mismatch.trail) or mismatch.trail.calls("encode_plus", "batch_encode_plus")), None)


def _drop(mismatch: RangeMismatch) -> list[Change]:
    for step in mismatch.trail:
        holder = step.source.parent(step.node)
        call = step.source.parent(holder) if holder else None
        if isinstance(holder, ast.keyword) and holder.arg == "token_type_ids" and isinstance(call, ast.Call):
            return [changes.remove_item(step.source, holder, [*call.args, *call.keywords])]
        if (isinstance(holder, ast.Dict) and step.variable == "token_type_ids") or (
            not step.path and step is mismatch.trail.first
        ):
            torch = module_alias(mismatch, "torch")
            return [builders.rewritten(step, f"{torch}.zeros_like({step.text})")] if torch else []
    made = _tokenizer_call(mismatch)
    if made and isinstance(made.node, ast.Call):
        return builders.with_keywords(made, return_token_type_ids="False")
    return []
