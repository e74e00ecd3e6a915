"""The files beside a notebook, as the extension names them: by their paths within the server's folder."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from dltriage.edits.files import located, state_of, write_edits
from dltriage.edits.places import starting_folder
from dltriage.messages import UserError, say
from dltriage.report import Edit, build_from_json


class Project:
    def __init__(self, root: str, notebook: str) -> None:
        """Notebook 7 does not tell its `root`. A kernel on another machine finds none."""
        start = Path(starting_folder())
        roots = [*[Path(os.path.expanduser(root))] * bool(root), start, *start.parents]
        self._root = next((found for found in roots if os.path.isfile(found / notebook)), None)
        self._folder = str((self._root / notebook).parent) if self._root else None

    def are_in_place(self, patches: list[Any]) -> list[bool]:
        return [state_of(_edits(edits), self._folder) == "after" for edits in patches]

    def write(self, edits: list[Any], back: bool, editors: list[dict[str, Any]]) -> list[str]:
        """The paths of the editors that now show an old text."""
        parsed, targets = _edits(edits), []
        for edit in parsed:
            with contextlib.suppress(UserError):  # writing says why
                targets.append(located(edit, self._folder))
        concerned = [editor for editor in editors if self._is_among(editor["path"], targets)]
        if unsaved := next((editor["path"] for editor in concerned if editor["is_dirty"]), None):
            raise UserError(
                say(
                    "Nothing was changed: {file} is open with unsaved changes. Save or discard them first.",
                    file=os.path.basename(unsaved),
                )
            )
        write_edits(parsed, self._folder, back)
        return [editor["path"] for editor in concerned]

    def _is_among(self, served: str, paths: list[str]) -> bool:
        if self._root is None:
            return any(Path(path).as_posix().endswith(f"/{served}") for path in paths)
        with contextlib.suppress(OSError):
            return any(map((self._root / served).samefile, paths))
        return False


def _edits(data: list[Any]) -> list[Edit]:
    edits: list[Edit] = build_from_json(list[Edit], data, "edits")
    return edits
