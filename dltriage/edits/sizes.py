"""Give a table or a layer another size, where the user's code sets it."""

from __future__ import annotations

import ast

from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.mismatch.limit import Limit
from dltriage.origin import relatives
from dltriage.origin.naming import variable_for
from dltriage.origin.tracer import Tracer


def resized(limit: Limit, size: int, text: str | None = None) -> list[Change]:
    """The changes that give it `size`, written as `text` where there is a better way than a number."""
    setter, maker = limit.setter, limit.maker
    if setter is None:
        if maker and limit.setting and limit.model is not None and isinstance(maker.node, ast.Call):
            return changes.set_keywords(maker.source, maker.node, **{limit.setting: text or str(size)})
        return []
    if text is None and setter.number is None and size == limit.size + 1:
        return [changes.add_to(setter.source, setter.node, 1)]
    return [changes.replace_with_operation(setter.source, setter.node, text or str(size))]


def length_text(tracer: Tracer, limit: Limit, value: object) -> str | None:
    """`len(tokenizer)`, if that can be written where the size is set."""
    name, place = variable_for(tracer, value) or "", limit.setter or limit.maker
    if not name.isidentifier() or place is None:
        return None
    there = place.to(place.source.stand_in(name, place.node))
    return f"len({name})" if there.value is value and relatives.is_defined_at(tracer, place, there) else None
