"""The base class of rules."""

from __future__ import annotations

import inspect
import sys
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from dltriage.mismatch.case import Case
    from dltriage.report import Finding


CAUSE = "cause"  # the group of the built-in rules: one failure has one cause


class Rule:
    """One mistake: how to recognise it, what to say about it, and how to mend it."""

    name: ClassVar[str]
    # Of the rules in one group, one is the answer: that of the highest rank, and then that with the best grounds.
    rank: ClassVar[int] = 50
    group: ClassVar[str | None] = None

    def check(self, case: Case) -> Finding | None:
        """The finding, or None where this is not the mistake. It must not run the user's code."""
        raise NotImplementedError

    @classmethod
    def page(cls) -> str:
        """The catalogue page in Markdown: the class's docstring, or else its module's. Its first line is the title."""
        return inspect.cleandoc(vars(cls).get("__doc__") or sys.modules[cls.__module__].__doc__ or cls.name)
