"""One of several causes that a rule tells apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from dltriage.judge.hypothesis import Intent
from dltriage.origin.steps import Step
from dltriage.report import Patch


@dataclass
class Cause:
    headline: str
    explanation: str
    origins: Sequence[Step | None] = ()
    patch: Patch | None = None
    advice: str = ""  # where it differs from cause to cause
    is_measured: bool = True  # false where it is read from the code, or other causes look the same
    intent: Intent | None = None  # where the patch only makes room for the data as it is
