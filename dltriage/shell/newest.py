"""A patch for the cells as they last ran. Without the extension, that is all that the kernel knows of their text."""

from __future__ import annotations

import difflib
import os
from dataclasses import replace

from dltriage.edits.files import state_of
from dltriage.history.effects import effects_of
from dltriage.history.log import History
from dltriage.history.source import Source
from dltriage.messages import UserError, say, sentences
from dltriage.report import Edit, Hunk, Patch

ALIKE = 0.6


def for_newest_text(patch: Patch, history: History, failed_at: int | None) -> tuple[Patch, list[str]]:
    """With what the user should know about it. Raises UserError where it cannot be carried over."""
    edits, notes = [], []
    for edit in patch.edits:
        if edit.path and not edit.follows_cell and state_of([edit], edit.folder) == "changed":
            note = say(
                "{file} has been edited since the failure. The patch is for the text that it had then.",
                file=os.path.basename(edit.path),
            )
            notes.append(note)
        newest = None if edit.path else _newest(edit, history, failed_at)
        if newest is None or newest.text == edit.before:
            edits.append(edit)
            continue
        names = {"old": Source("", cell=edit.cell).name, "new": newest.name}
        if _has_it(edit, newest):
            notes.append(say("{new} has the patch already.", new=newest.name))
            continue
        after = _carried_over(edit, newest)
        if after is None:
            raise UserError(
                say(
                    "{old} has since been edited and run as {new}, and the patch no longer fits it. Make the change "
                    "that the card shows by hand, if it is still needed.",
                    **names,
                )
            )
        edits.append(replace(edit, cell=newest.cell, cell_id=newest.cell_id, before=newest.text, after=after))
        notes.append(
            say(
                "{old} has since been edited and run as {new}. The patch was carried over to that text, on which it "
                "has not been tried.",
                **names,
            )
        )
    if not edits:
        raise UserError(sentences(*notes))
    return replace(patch, edits=edits), notes


def _newest(edit: Edit, history: History, failed_at: int | None) -> Source | None:
    sources = [run.source for run in history.executions]
    if edit.cell_id is not None:
        return next((source for source in reversed(sources) if source.cell_id == edit.cell_id), None)
    # The host gives no ids, or the cell ran before dltriage was loaded. A cell that had run by the time of the failure
    # is another cell, however like this one it looks.
    start = len(sources) if failed_at is None else failed_at + 1
    others = {source.text for source in sources[:start]} - {edit.before}
    newest = Source(edit.before or "", cell=edit.cell)
    for source in sources[start:]:
        if source.text not in others and _is_revision(source, newest):
            newest = source
    return newest


def _is_revision(later: Source, earlier: Source) -> bool:
    if later.cell_id and earlier.cell_id:
        return later.cell_id == earlier.cell_id
    was, now = _made_by(earlier), _made_by(later)
    if was and was <= now:
        return True
    alike = difflib.SequenceMatcher(None, earlier.text.split(), later.text.split(), autojunk=False).ratio() >= ALIKE
    return alike and (not was or bool(was & now))


def _made_by(source: Source) -> set[str]:
    effects = [effects_of(statement) for statement in source.tree.body]
    return {name for found in effects for name in found.binds | found.may_bind}


def _has_it(edit: Edit, newest: Source) -> bool:
    undoing = replace(edit, before=edit.after, after=edit.before)
    return newest.text == edit.after or (_carried_over(edit, newest) is None and bool(_carried_over(undoing, newest)))


def _carried_over(edit: Edit, newest: Source) -> str | None:
    old, lines = (edit.before or "").split("\n"), list(newest.lines)
    places = [(_place_of(hunk, old, newest.lines), hunk) for hunk in edit._changes.hunks]
    end = len(lines)
    for start, hunk in reversed(places):
        if start is None or start + len(hunk.removed) > end:
            return None
        lines[start : start + len(hunk.removed)], end = hunk.added, start
    text = "\n".join(lines)
    return text if Source(text).tree.body else None  # or it no longer parses


def _place_of(hunk: Hunk, old: list[str], new: list[str]) -> int | None:
    """Its lines are known by themselves, or else with their neighbours. An insertion always needs both of those."""
    start, end = hunk.line - 1, hunk.line - 1 + len(hunk.removed)
    marked_old, marked_new = ["\n", *old, "\n"], ["\n", *new, "\n"]  # a cell's ends count as neighbours
    for margin in range(0 if hunk.removed else 1, len(marked_old)):
        first = max(0, start + 1 - margin)
        lines = marked_old[first : end + 1 + margin]
        if len(_starts(lines, marked_old)) == 1:
            found = _starts(lines, marked_new)
            return found[0] + start - first if len(found) == 1 else None
    return None


def _starts(lines: list[str], within: list[str]) -> list[int]:
    return [at for at in range(len(within)) if within[at : at + len(lines)] == lines]
