"""Something in the user's code that counts against one of its steps."""

from __future__ import annotations

from dataclasses import dataclass

from dltriage.judge.hypothesis import Grounds
from dltriage.origin.steps import Step


@dataclass
class Suspicion:
    headline: str
    text: str  # the fact, which also has to stand alone on another cause's card
    advice: str
    steps: list[Step | None]
    grounds: Grounds
