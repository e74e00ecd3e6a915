"""`token_type_ids` go beyond the model's `type_vocab_size`.

RoBERTa and its relatives have a single token type, so the 1s that a BERT tokenizer gives the second sentence have no
row; the patch stops passing them, as those models tell the sentences apart by their separators. A model that is being
built from a config and needs more than two types gets a bigger table instead.
"""

import ast

from dltriage.messages import say
from dltriage.origin.steps import Step
from dltriage.patch import changes
from dltriage.patch.changes import Change
from dltriage.report import Finding
from dltriage.rules.inquiry import edits
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.recoding import constant_offset, module_alias
from dltriage.rules.inquiry.tokenizing import tokenizer_calls
from dltriage.rules.inquiry.violation import Violation


class TokenTypes(RangeRule):
    name = "token-types"
    families = ("embedding",)
    rank = 74

    def explain(self, violation: Violation) -> Finding | None:
        limit, values = violation.limit, violation.values
        if limit.setting != "type_vocab_size" or values[0] < 0 or values[-1] > 16:
            return None
        written = (step for step in violation.trail if step.write and not step.path)
        first = violation.trail.first
        made = _tokenizer_call(violation) or next(iter([*violation.trail.literals(values[-1]), *written]), None)
        if limit.size == 1:
            explanation = say(
                "The second sentence or segment gets token type {value}, but this model was made for a single type.",
                value=violation.offenders[0],
            )
            advice = say(
                "Do not pass `token_type_ids` to this model: it tells the sentences apart by their separator tokens."
            )
            patch = changes.make_patch(
                say("Do not pass `token_type_ids`"),
                _drop(violation),
                say("the separator tokens are enough to mark the segments"),
            )
        else:
            explanation = say(
                "The inputs use {count} segment types, but this model has rows for {size}.",
                count=values[-1] + 1,
                size=limit.size,
            )
            advice = say("Use only the types that the model knows, or build it with a larger `type_vocab_size`.")
            grown = [] if limit.is_pretrained or not violation.has_seen_all else limit.resized(values[-1] + 1)
            patch = changes.make_patch(
                say("Set `type_vocab_size` to {count}", count=values[-1] + 1),
                grown,
                say("each type is meant to have its own embedding"),
            )
            if (offset := constant_offset(violation, 1)) and values[-1] == limit.size:
                made, patch = (
                    offset.step,
                    changes.make_patch(
                        say("Number the segments from 0"),
                        offset.changes,
                        say("the first segment is meant to be type 0"),
                    ),
                )
        return self.finding(
            violation,
            say(
                "`token_type_ids` holds {value}, but the model's `type_vocab_size` is {size}",
                value=violation.offenders[-1],
                size=limit.size,
            ),
            explanation,
            advice,
            origins=[first, made, *limit.origins]
            if first and not first.path and limit.size == 1
            else [made, *limit.origins, first],
            patches=[patch],
        )


def _tokenizer_call(violation: Violation) -> Step | None:
    return next(
        iter(tokenizer_calls(violation.trail) or violation.trail.calls("encode_plus", "batch_encode_plus")), None
    )


def _drop(violation: Violation) -> list[Change]:
    for step in violation.trail:
        holder = step.source.parent(step.node)
        call = step.source.parent(holder) if holder else None
        if isinstance(holder, ast.keyword) and holder.arg == "token_type_ids" and isinstance(call, ast.Call):
            return [changes.remove_item(step.source, holder, [*call.args, *call.keywords])]
        if (isinstance(holder, ast.Dict) and step.variable == "token_type_ids") or (
            not step.path and step is violation.trail.first
        ):
            torch = module_alias(violation, "torch")
            return [edits.rewritten(step, f"{torch}.zeros_like({step.text})")] if torch else []
    made = _tokenizer_call(violation)
    if made and isinstance(made.node, ast.Call):
        return edits.with_keywords(made, return_token_type_ids="False")
    return []
