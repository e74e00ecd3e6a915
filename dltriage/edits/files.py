"""Write edits into the user's files, all of them or none."""

from __future__ import annotations

import contextlib
import glob
import os
from pathlib import Path
from typing import Literal

from dltriage.edits.lines import FileLines, reversed_difference
from dltriage.edits.overwriting import overwrite
from dltriage.edits.places import located
from dltriage.messages import UserError, say
from dltriage.report import Edit

__all__ = ["located", "state_of", "write_edits"]

_OBSTACLES = (OSError, UnicodeError, SyntaxError, UserError)


def write_edits(edits: list[Edit], folder: str | None = None, back: bool = False) -> list[str]:
    """The real paths that were written, for a notebook in `folder`. Raises UserError with the reason.

    A cell's edit is passed over, and so is a file that already has its edit.
    """
    contents: dict[str, tuple[bytes, bytes]] = {}
    try:
        for edit in _binding(edits, folder):
            path = located(edit, folder)
            if change := _old_and_new(edit, path, back):
                contents[path] = change
    except _OBSTACLES as error:
        raise _refusal(error) from None
    try:
        overwrite(contents)
    except OSError as error:
        raise _refusal(error) from None
    for path in contents:
        _forget_compiled(Path(path))
    return list(contents)


def state_of(edits: list[Edit], folder: str | None = None) -> Literal["before", "after", "changed"]:
    """It is "after" if every file has its edit, and "changed" if one is missing or has neither text."""
    states = {_state(edit, folder) for edit in _binding(edits, folder)}
    return "changed" if "changed" in states else "after" if states == {"after"} else "before"


def _binding(edits: list[Edit], folder: str | None) -> list[Edit]:
    """A cell's file that is gone does not stand in the way: running the cell writes it. One that was edited does."""
    return [edit for edit in edits if edit.path and not (edit.follows_cell and _is_gone(edit, folder))]


def _is_gone(edit: Edit, folder: str | None) -> bool:
    try:
        return not os.path.exists(located(edit, folder))
    except _OBSTACLES:
        return True


def _state(edit: Edit, folder: str | None) -> str:
    try:
        digest = FileLines(Path(located(edit, folder)).read_bytes()).digest
    except _OBSTACLES:
        return "changed"
    changes = edit._changes
    return {changes.before_sha256: "before", changes.after_sha256: "after"}.get(digest, "changed")


def _old_and_new(edit: Edit, path: str, back: bool) -> tuple[bytes, bytes] | None:
    name, changes = os.path.basename(path), reversed_difference(edit._changes) if back else edit._changes
    old = FileLines(Path(path).read_bytes())
    if old.digest == changes.after_sha256:
        return None
    if old.digest != changes.before_sha256:
        raise UserError(say("{file} has been edited since it was run", file=name))
    if not os.access(path, os.W_OK):
        raise UserError(say("{file} is read-only", file=name))
    try:
        new = old.changed(changes.hunks)
    except UnicodeError:
        raise UserError(
            say("{file} is in {encoding}, which lacks a character of the patch", file=name, encoding=old.encoding)
        ) from None
    if FileLines(new).digest != changes.after_sha256:
        raise UserError(say("the patch for {file} is damaged", file=name))
    return old.content, new


def _refusal(error: Exception) -> UserError:
    reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
    return UserError(say("No file was changed: {reason}.", reason=reason))


def _forget_compiled(path: Path) -> None:
    """Python tells a changed file by its size and its time in whole seconds, and both may be as they were."""
    for compiled in path.with_name("__pycache__").glob(f"{glob.escape(path.stem)}.*.pyc"):
        with contextlib.suppress(OSError):
            compiled.unlink()
