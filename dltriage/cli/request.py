"""What `dltriage run` was asked to do, and the files that it and `dltriage judge` are given."""

from __future__ import annotations

import json
import tokenize
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dltriage.messages import UserError, say

if TYPE_CHECKING:
    from dltriage.capture.logs.cells import SavedCell
    from dltriage.export.exporting import Wish


@dataclass
class RunRequest:
    file: str
    arguments: list[str]
    rerun: bool
    full: bool
    guard: bool
    fix: bool
    as_json: bool  # or for an agent: the program's own output goes to standard error
    language: str
    repro: str | None  # empty for the default name
    made_up_data: bool
    overwrite: bool
    for_agent: bool = False
    check: bool = False

    @property
    def wish(self) -> Wish:
        from dltriage.export.exporting import Wish

        return Wish(self.repro or None, self.made_up_data, self.overwrite)


def unreadable(path: str, error: OSError) -> UserError:
    return UserError(say("{path} cannot be read: {reason}.", path=path, reason=error.strerror))


def content_of(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def cells_to_run(path: str) -> list[SavedCell]:
    from dltriage.capture.logs.cells import read_notebook

    content = content_of(path)
    notebook = read_notebook(content.decode(json.detect_encoding(content), "replace"), path)
    if not notebook.language.lower().startswith("python"):
        raise UserError(say("{path} is a notebook in {language}, not Python.", path=path, language=notebook.language))
    return [cell for cell in notebook.cells if cell.source.strip() and "skip-execution" not in cell.tags]


def script_text(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        raise unreadable(path, error) from None
    except (SyntaxError, UnicodeError):
        raise UserError(say("{path} is not a Python script: it is not text in a known encoding.", path=path)) from None
