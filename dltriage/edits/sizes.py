"""Give a table or a layer another size, where the user's code sets it."""

from __future__ import annotations

import ast

from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.mismatch.limit import Limit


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
