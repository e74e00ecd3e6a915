"""Since when each variable has been as it is. Source cannot tell: a function may change a value in place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dltriage.probes.budget import Allowance, OutOfTime
from dltriage.probes.fingerprint import Fingerprint, fingerprint

# For one look, of which a cell has two. The seconds only count on a machine far slower than the work assumes.
WORK, SECONDS = 20_000_000, 0.1
MOST_NAMES = 500
MOST_CHARACTERS = 50_000
MOST_OLDER_NAMES = 20_000
_WORD = re.compile(r"[^\W\d]\w*")


def names_in_cell(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))


class FingerprintLog:
    """What has not been looked at counts as changed: it dates from the next look that reaches it."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, Fingerprint | None]] = {}
        self._older: set[str] | None = None  # what was there before the first cell that was watched; None for all
        self._named: list[str] = []

    def before_cell(self, text: str, namespace: Mapping[str, Any], position: int) -> None:
        if self._older is None:
            self._older = set(namespace) if len(namespace) <= MOST_OLDER_NAMES else set()
        if len(text) > MOST_CHARACTERS:  # its middle may name anything
            text, self._older = f"{text[: MOST_CHARACTERS // 2]} {text[-MOST_CHARACTERS // 2 :]}", set()
        self._named = names_in_cell(text)
        self._look_briefly(namespace, position)

    def after_cell(self, namespace: Mapping[str, Any], position: int) -> None:
        self._look_briefly(namespace, position + 1)

    def note(self, names: Iterable[str], namespace: Mapping[str, Any], position: int, *, first_seen: int = 0) -> None:
        """Look, with no limit, just before the execution at `position`. What predates us dates from `first_seen`."""
        for name in names:
            if name in namespace:
                self._enter(name, _read(namespace[name], Allowance()), position, first_seen)

    def unchanged_since(self, name: str) -> int:
        """The position of the earliest execution at whose start the variable was as it was last seen."""
        return self._entries[name][0]

    def saw_all_of(self, name: str) -> bool:
        seen = self._entries[name][1]
        return seen is not None and seen.is_whole

    def _look_briefly(self, namespace: Mapping[str, Any], position: int) -> None:
        """Each name first gets an equal share, so that large values keep no small one waiting."""
        names = [name for name in self._named if name in namespace]
        whole, seen = Allowance(WORK, SECONDS), dict[str, Fingerprint | None]()
        for share in (WORK // 2 // max(1, min(len(names), MOST_NAMES)), WORK):
            for name in (name for name in names[:MOST_NAMES] if name not in seen):
                try:
                    seen[name] = _read(namespace.get(name), whole.share(share))
                except OutOfTime:
                    continue
        for name in names:
            self._enter(name, seen.get(name), position)

    def _enter(self, name: str, seen: Fingerprint | None, position: int, first_seen: int = 0) -> None:
        known = self._entries.get(name)
        if seen is not None and known is None and (self._older is None or name in self._older):
            self._entries[name] = first_seen, seen
        elif seen is None or known is None or known[1] != seen:
            self._entries[name] = position, seen


def _read(value: object, allowance: Allowance) -> Fingerprint | None:
    try:
        return fingerprint(value, allowance)
    except Exception:  # memory that may be gone, or a half-built library object
        return None
