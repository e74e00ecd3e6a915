"""The base of the rules for ordinary exceptions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import ClassVar

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import Grounds, hypothesis
from dltriage.mismatch.call import CallMismatch, Topic, call_mismatch_in
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.range import range_mismatch_in
from dltriage.origin.steps import Step
from dltriage.report import Evidence, Finding, Patch, Side


class CallRule(Rule):
    """The error's text nominates a rule, and the live values decide."""

    group = CAUSE
    topic: ClassVar[Topic | None] = None
    wording: ClassVar[str] = ""  # a regex, as torch 2.13 and transformers 5 word the error
    takes_any_error: ClassVar[bool] = False
    needs_operands: ClassVar[bool] = True  # those of a replica are gone

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if failure.is_device_assert or failure.came_from_worker or not re.search(self.wording, failure.message[:5000]):
            return None
        if failure.replica and self.needs_operands:
            return None
        if failure.operation and failure.operation.operator.is_range_error(failure.message):
            if not self.takes_any_error or range_mismatch_in(case):
                return None  # that is about values
        mismatch = call_mismatch_in(case)
        if self.topic and (mismatch.topic != self.topic or not isinstance(failure.exception, _TENSOR_ERRORS)):
            return None
        return self.explain(mismatch)

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        raise NotImplementedError

    def finding(
        self,
        mismatch: CallMismatch,
        headline: str,
        explanation: str,
        advice: str = "",
        *,
        origins: Iterable[Step | None] = (),
        patches: Iterable[Patch | None] = (),
        evidence: Iterable[Evidence | None] = (),
        side: Side | None = None,
        grounds: Grounds,
    ) -> Finding:
        lines, said = origins_of([*origins, mismatch.site]), re.search(self.wording, mismatch.message[:5000])
        quoted = len(said[0]) if said else 0
        return hypothesis(
            self.name,
            headline,
            explanation,
            advice,
            evidence,
            lines,
            patches,
            side=side,
            grounds=grounds,
            quoted=quoted,
        )


_TENSOR_ERRORS = (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError)
