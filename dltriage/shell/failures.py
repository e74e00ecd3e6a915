"""The failures that a kernel holds, one for each card. None keeps a frame or a GPU tensor."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dltriage.assistant.consultation import Consultation
    from dltriage.history.log import History
    from dltriage.report import Patch
    from dltriage.workflow import Investigation

MOST_ERASED = 20  # a copied cell, or the notebook as it was last saved, can still show such a card


@dataclass
class Held:
    id: str  # by which its cards name it
    investigation: Investigation
    position: int | None  # of its cell in the history
    left_to_user: list[Patch] = field(default_factory=list)  # Apply has said that no trial decided on these
    consultation: Consultation | None = None


class Failures:
    def __init__(self, history: History) -> None:
        self._history = history
        self.by_id: dict[str, Held] = {}
        self.latest: Held | None = None  # the one that the magics act on
        self.fatal: Held | None = None  # the one that killed the GPU

    def add(self, investigation: Investigation, position: int | None) -> Held:
        """One that only repeats the failure before it takes that one's place, so that trying again costs no memory."""
        if self.latest and self._repeats(self.latest, investigation, position):
            self.latest.investigation.close()
            self.latest.investigation, self.latest.position = investigation, position
        else:
            self.latest = Held(os.urandom(16).hex(), investigation, position)
            self.by_id[self.latest.id] = self.latest
        return self.latest

    def forget_erased(self, shown: Collection[str | None]) -> None:
        erased = [held for held in self.by_id.values() if held.id not in shown]
        for held in erased[:-MOST_ERASED]:
            if held is not self.latest and held is not self.fatal:
                self.by_id.pop(held.id).investigation.close()

    def end_processes(self, but: Held | None = None) -> None:
        for held in self.by_id.values():
            if held is not but:
                held.investigation.close()

    def _repeats(self, held: Held, investigation: Investigation, position: int | None) -> bool:
        if held is self.fatal or held.position is None or position != held.position + 1:
            return False
        first, second = self._history.executions[held.position : held.position + 2]
        return first.source.text == second.source.text and _gist(held.investigation) == _gist(investigation)


def _gist(investigation: Investigation) -> object:
    report = investigation.report
    edits = [(edit.cell_id, edit.path, edit.after) for patch in report._patches for edit in patch.edits]
    return report.error, [(finding.headline, finding.evidence) for finding in report.findings], edits
