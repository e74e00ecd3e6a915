"""An invariant of healthy training that a check saw broken. From there it goes the way of any other failure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dltriage.history.frames import Frame


@dataclass
class Symptom:
    kind: str
    places: dict[str, Frame | None] = field(default_factory=dict)  # the user's lines that had a part in it
    facts: dict[str, Any] = field(default_factory=dict)


class TrainingCheck(Exception):
    """It is never raised in the user's code, whose stack it is given."""

    def __init__(self, symptom: Symptom) -> None:
        super().__init__(symptom.kind)
        self.symptom = symptom
