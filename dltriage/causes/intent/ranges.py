"""Whether ids or labels that need a larger table or head are meant."""

from __future__ import annotations

import ast

from dltriage.causes.intent import holdings
from dltriage.causes.intent.facts import Doubt, intent_of, prepared_differently
from dltriage.causes.intent.holdings import Names
from dltriage.history import syntax
from dltriage.judge.hypothesis import Intent
from dltriage.messages import listing, say, sentences
from dltriage.mismatch.limit import Limit
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.alterations import alters_values

MOST_RESERVED = 5  # ids, such as those for padding and unknown words
_NO_CLASS = ("", "?", "n/a", "na", "nan", "none", "null", "__pycache__", "__macosx")


def room_for(mismatch: RangeMismatch, limit: Limit, needed: int, is_counted: bool = False) -> Intent:
    """`is_counted` says that the size is a count of this very data, made in the wrong way."""
    if is_counted or _lacks_reserved_ids(mismatch, limit, needed) or is_put_in_on_purpose(mismatch, limit, needed):
        return intent_of(True, _junk_class(mismatch))
    if mismatch.tokenizer is not None and len(mismatch.tokenizer) == needed:
        return intent_of(True)
    lists = holdings.lists_of_names(mismatch.case)
    has_sign = (
        _was_never_set(limit)
        or any(len(found.names) == needed for found in lists)
        or (mismatch.vocabulary is not None and max(mismatch.vocabulary[1].values()) + 1 == needed)
        or _follows_a_setting(mismatch, needed)
    )
    return intent_of(
        has_sign,
        _other_column(mismatch, limit),
        _names_for_the_size(mismatch, limit, lists),
        _junk_class(mismatch),
        prepared_differently(mismatch.tracer, mismatch.trail),
    )


def _lacks_reserved_ids(mismatch: RangeMismatch, limit: Limit, needed: int) -> bool:
    """The ids start at 1, or a vocabulary has a few more entries than the list that was counted."""
    setter, vocabulary = limit.setter, mismatch.vocabulary
    counted = setter.arguments[0].value if setter and setter.callee_name == "len" and setter.arguments else None
    if mismatch.family == "label":
        return needed == limit.size + 1 and counted is not None and mismatch.data.size > mismatch.data.rows
    if vocabulary and type(counted) in (list, tuple, set, dict) and needed <= limit.size + MOST_RESERVED:
        return all(type(name) is str and name in vocabulary[1] for name in counted or ())
    is_computed = setter is not None and setter.number is None
    return needed == limit.size + 1 and (is_computed or mismatch.values[0] == 1)


def is_put_in_on_purpose(mismatch: RangeMismatch, limit: Limit, needed: int) -> bool:
    """The user's own code writes the one id after the last among the others, as for a mask or for "no class"."""
    is_next = mismatch.family == "embedding" and mismatch.offenders == [limit.size] and needed == limit.size + 1
    fills = mismatch.trail.calls("masked_fill", "masked_fill_", "where") if is_next else ()
    return any(given.equals(limit.size) for step in fills for given in step.arguments)


def _was_never_set(limit: Limit) -> bool:
    """Naming the classes sets their number too."""
    call = limit.maker.node if limit.maker else None
    is_named = isinstance(call, ast.Call) and syntax.argument(call, None, "id2label", "label2id") is not None
    return limit.setter is None and limit.model is not None and not is_named


def _follows_a_setting(mismatch: RangeMismatch, needed: int) -> bool:
    """The values are computed from a setting that says how many there are, or from one that this run has changed."""
    computing = [step for step in mismatch.trail if alters_values(step)]
    settings = [found for step in computing for found in holdings.settings_in(step)]
    if any(found.equals(needed) for found in settings):
        return True
    return bool({holdings.setting_name(found.node) for found in settings} & holdings.overridden_settings(mismatch.case))


def _other_column(mismatch: RangeMismatch, limit: Limit) -> Doubt | None:
    """A column, a split or a mapping whose values are just those that there is room for."""
    fitting, taken, least = None, None, min(mismatch.data.rows, len(mismatch.values))
    batch = mismatch.tally.rows if mismatch.tally is not mismatch.data else None
    for name, array in holdings.columns(mismatch.case):
        values = sorted(set(array.tolist()))
        is_full = values[0] == 0 and values[-1] == limit.size - 1 and len(values) >= limit.size * 0.75
        if is_full and len(array) >= max(least, limit.size + 1) and ("[" in name or len(array) != batch):
            fitting = fitting or name
        elif "[" in name and values == mismatch.values:
            taken = taken or name
    if fitting is None:
        return None
    text = sentences(
        say("These values are those of `{taken}`.", taken=taken) if taken else None,
        say(
            "`{other}` runs from 0 to {last}, which fits exactly: the wrong column may be used, two may be swapped, "
            "or a mapping left out.",
            other=fitting,
            last=limit.size - 1,
        ),
    )
    column = (taken or "").rpartition('["')[2][:-2]
    picks = [
        step
        for step in (relatives.expressions(mismatch.tracer, column) if column else ())
        if syntax.string(step.node) == column and not isinstance(step.source.parent(step.node), ast.Dict)
    ]
    return Doubt(text, [*picks[-1:]])


def _names_for_the_size(mismatch: RangeMismatch, limit: Limit, lists: list[Names]) -> Doubt | None:
    found = next((found for found in lists if len(found.names) == limit.size), None)
    if found is None:
        return None
    slots = {"variable": found.variable, "count": limit.size, "names": listing(found.names, 4), "name": mismatch.name}
    text = say(
        "`{variable}` has just {count} entries ({names}), so `{name}` may be numbered by another list or vocabulary.",
        **slots,
    )
    return Doubt(text, [mismatch.vocabulary[0] if mismatch.vocabulary else None])


def _junk_class(mismatch: RangeMismatch) -> Doubt | None:
    if mismatch.family != "label" or mismatch.vocabulary is None or mismatch.data.size > mismatch.data.rows:
        return None
    step, ids = mismatch.vocabulary
    names = (name for name in ids if type(name) is str)
    junk = next((name for name in names if name.strip().lower() in _NO_CLASS or name.startswith(".")), None)
    return None if junk is None else Doubt(say("`{name}` is counted as a class.", name=repr(junk)), [step])
