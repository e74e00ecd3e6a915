"""The history as it would have been with a patch applied."""

from __future__ import annotations

import ast
import difflib
import os
from dataclasses import dataclass, field, replace

from dltriage.history.effects import Effects, effects_of
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.report import Edit


@dataclass
class PatchedHistory:
    history: History
    changed: set[tuple[int, int]]  # statements, by position and index
    new_index: dict[tuple[int, int], int]
    files: dict[str, str] = field(default_factory=dict)
    unbound: set[str] = field(default_factory=set)  # the names in statements that are deleted


def apply_edits(history: History, edits: list[Edit]) -> PatchedHistory:
    own = {None, *(execution.source.path for execution in history.executions)}
    cells = {edit.before: edit.after for edit in edits if edit.path in own}
    files = {os.path.abspath(str(edit.path)): edit.after or "" for edit in edits if edit.path not in own}
    texts = {
        at: after for at, run in enumerate(history.executions) if (after := cells.get(run.source.text)) is not None
    }
    return replace(with_texts(history, texts), files=files)


def with_texts(history: History, texts: dict[int, str]) -> PatchedHistory:
    result = PatchedHistory(replace(history, executions=list(history.executions)), set(), {})
    for position, text in texts.items():
        result.history.executions[position] = _patched(history.executions[position], text, position, result)
    return result


def _patched(execution: Execution, text: str, position: int, result: PatchedHistory) -> Execution:
    old = execution.source
    new = Source(text, cell=old.cell, cell_id=old.cell_id, path=old.path, is_script=old.is_script)
    before, after = ([ast.dump(node) for node in source.tree.body] for source in (old, new))
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        if kind != "equal":
            result.changed |= {(position, index) for index in range(new_start, new_end)}
            result.unbound |= (
                {name for found in map(effects_of, old.tree.body[start:end]) for name in _changed_by(found)}
                if end - start > new_end - new_start
                else set()
            )
        for index in range(start, end):
            result.new_index[position, index] = _successor(
                before, after, index, range(start, end), range(new_start, new_end)
            )
    if execution.stopped_at is None or not execution.statements() or not after:
        return replace(execution, source=new)
    last = new.tree.body[min(result.new_index[position, len(execution.statements()) - 1], len(after) - 1)]
    return replace(
        execution,
        source=new,
        stopped_at=(last.end_lineno or last.lineno, 0 if last.end_lineno != last.lineno else last.col_offset),
    )


def _changed_by(effects: Effects) -> set[str]:
    return effects.binds | effects.touches | effects.changes


def _successor(before: list[str], after: list[str], index: int, old: range, new: range) -> int:
    """The new statement that an old one has become. One that is deleted gives way to the next."""
    if len(old) == len(new) or not new:
        return new.start + (index - old.start) * bool(new)
    return max(reversed(new), key=lambda at: difflib.SequenceMatcher(None, before[index], after[at]).quick_ratio())


def combine(first: list[Edit], second: list[Edit]) -> list[Edit]:
    """The edits that make both changes, where `second` was made for the text that `first` leaves."""
    result = list(first)
    for edit in second:
        at = next(
            (at for at, known in enumerate(result) if (known.path, known.after) == (edit.path, edit.before)), None
        )
        if at is None:
            result.append(edit)
        else:
            result[at] = replace(result[at], after=edit.after)
    return result
