"""Whether sequences that are too long, or of different lengths, are meant to be so."""

from __future__ import annotations

import ast
import statistics
from typing import Any

from dltriage.causes.intent import holdings
from dltriage.causes.intent.facts import Doubt, intent_of
from dltriage.history import syntax
from dltriage.judge.hypothesis import Intent
from dltriage.libraries.huggingface import token_texts
from dltriage.messages import listing, say
from dltriage.mismatch.case import Case
from dltriage.mismatch.overrun import Overrun
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tokenizing import tokenizer_used_by
from dltriage.probes.containers import named_entries
from dltriage.probes.objects import column_names
from dltriage.probes.tally import as_array

MOST_TOKENS = 10_000
SPECIAL_TOKENS = 2  # one at each end


def cutting_for(case: Case, calls: list[Step]) -> Intent:
    """A text that is read as it is may lose its end. Of one that is put together, the end is often the point."""
    texts = [(call, case.tracer.trace(*call.arguments[:1])) for call in calls]
    built = [step for call, trail in texts for step in trail if step.source is call.source and _builds_text(step)]
    is_limited = any(isinstance(call.node, ast.Call) and syntax.keyword(call.node, "truncation") for call in calls)
    return intent_of(is_limited or not built, _odd_tokens(case, calls[0], built))


def more_positions_for(case: Case, overrun: Overrun, longest: int) -> Intent:
    """The table lacks only the rows for an offset or special tokens, or the user has set the length that came."""
    is_set = any(type(value) is int and value == longest for value in holdings.variables(case).values())
    return intent_of(longest <= overrun.limit.size + SPECIAL_TOKENS or is_set)


def _builds_text(step: Step) -> bool:
    node = step.node
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Add) and type(step.value) not in (list, int)
    if isinstance(node, ast.JoinedStr):
        return len(node.values) > 1
    return step.callee_name in ("join", "format", "apply_chat_template") or isinstance(node, ast.AugAssign)


def _odd_tokens(case: Case, call: Step, built: list[Step]) -> Doubt | None:
    arrays = (as_array(frame.locals.get("input_ids")) for frame in case.failure.frames)
    ids, used = next((array for array in arrays if array is not None), None), tokenizer_used_by(call)
    if ids is None or used is None:
        return None
    tokenizer = used.value
    padding, unknown = tokenizer.pad_token_id, tokenizer.unk_token_id
    tokens = [token for token in ids.ravel()[:MOST_TOKENS].tolist() if token != padding]
    texts = token_texts(tokenizer, set(tokens))
    unknowns = sum(token == unknown for token in tokens)
    letters = sum(len(texts.get(token, "").lstrip("Ġ▁")) == 1 for token in tokens)
    join = next((step for step in built if step.callee_name == "join"), None)
    if join and unknowns + letters > len(tokens) * 0.75:
        text = say(
            "Nearly all tokens are unknown or a single letter: `{code}` may be joining the characters of a string.",
            code=join.brief,
        )
        return Doubt(text, [join])
    if unknowns * 2 > len(tokens):
        text = say("{count} of the {total} tokens are unknown to the tokenizer.", count=unknowns, total=len(tokens))
        return Doubt(text, [call])
    return None


def unread_cause_of_length(case: Case, trail: Trail, lengths: dict[object, int]) -> Doubt | None:
    """A field of the records, such as a rate, that the lengths go with and that nothing reads."""
    for step in trail:
        for key, values in _fields(step.value).items():
            groups: dict[int, list[int]] = {}
            for row, length in lengths.items():
                if type(row) is int and row < len(values) and type(values[row]) is int and values[row] > 0:
                    groups.setdefault(values[row], []).append(length)
            ratios = [statistics.mean(group) / value for value, group in groups.items()]
            goes_with = 1 < len(groups) <= min(4, len(lengths) // 2) and max(ratios) < min(ratios) * 1.35
            if goes_with and max(groups) > 100 and not relatives.is_field_read(case.tracer, trail, key):
                text = say(
                    "The lengths go with `{field}`, which is {values} in `{records}` and is never read.",
                    field=key,
                    values=listing(sorted(groups)),
                    records=step.brief,
                )
                return Doubt(text)
    return None


def _fields(records: Any) -> dict[str, list[Any]]:
    if names := column_names(records):
        return {name: records[name].tolist() for name in names[:50] if type(name) is str and len(records) < 100_000}
    if type(records) is not list or not records:
        return {}
    keys = [key for key, value in named_entries(records[0]).items() if type(value) is int]
    return {key: [named_entries(record).get(key) for record in records[:100_000]] for key in keys}
