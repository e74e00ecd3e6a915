"""What autograd's error says about a saved tensor that was changed in place."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dltriage.mismatch.call import CallMismatch

OVERWRITTEN = "modified by an inplace operation"
_SAVED = re.compile(
    r"\[torch[\w.]+ \[(?P<shape>[\d, ]*)\]\](?:, which is output \d+ of (?P<node>\w+),)? is at version (?P<now>\d+); "
    r"expected version (?P<was>\d+)"
)


@dataclass(frozen=True)
class Saved:
    shape: tuple[int, ...]
    node: str  # the autograd node that made it, such as Relu or ReluBackward0
    version: int
    expected: int

    @property
    def operation(self) -> str:
        return re.sub(r"Backward\d*$", "", self.node)


def saved_tensor(mismatch: CallMismatch) -> Saved | None:
    match = _SAVED.search(mismatch.message)
    if match is None:
        return None
    return Saved(
        tuple(map(int, re.findall(r"\d+", match["shape"]))), match["node"] or "", int(match["now"]), int(match["was"])
    )
