"""Since when each variable has been as it is. Source cannot tell: a function may change a value in place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dltriage.probes.fingerprint import fingerprint

MOST_NAMES = 200
_WORD = re.compile(r"[^\W\d]\w*")


def names_in_cell(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))


class Ledger:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, int | None]] = {}

    def note(self, names: Iterable[str], namespace: Mapping[str, Any], position: int, *, first_seen: int = 0) -> None:
        """Look at variables just before the execution at `position`. One that is new dates from `first_seen`."""
        for name in [name for name in names if name in namespace][:MOST_NAMES]:
            try:
                token: int | None = hash((id(namespace[name]), fingerprint(namespace[name])))
            except Exception:  # a half-built library object; it will be rebuilt, not handed over
                token = None
            known = self._entries.get(name)
            if known is None or known[1] != token or token is None:
                self._entries[name] = (first_seen if known is None and token is not None else position), token

    def unchanged_since(self, name: str) -> int:
        """The position of the earliest execution at whose start the variable was as it was last seen."""
        return self._entries[name][0]
