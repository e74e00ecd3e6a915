"""What `dltriage run` was asked to do."""

from __future__ import annotations

import tokenize
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dltriage.messages import UserError, say

if TYPE_CHECKING:
    from dltriage.export.exporting import Wish


@dataclass
class RunRequest:
    file: str
    arguments: list[str]
    rerun: bool
    full: bool
    guard: bool
    fix: bool
    as_json: bool
    language: str
    repro: str | None  # empty for the default name
    made_up_data: bool
    overwrite: bool

    @property
    def wish(self) -> Wish:
        from dltriage.export.exporting import Wish

        return Wish(self.repro or None, self.made_up_data, self.overwrite)


def unreadable(path: str, error: OSError) -> UserError:
    return UserError(say("{path} cannot be read: {reason}.", path=path, reason=error.strerror))


def script_text(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        raise unreadable(path, error) from None
    except (SyntaxError, UnicodeError):
        raise UserError(say("{path} is not a Python script: it is not text in a known encoding.", path=path)) from None
