"""The base of the rules that each tell one cause of an out-of-range operand from the others."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import MEASURED, Grounds, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.range import RangeMismatch, range_mismatch_in
from dltriage.origin.steps import Step
from dltriage.probes.operators import Family
from dltriage.report import Evidence, Finding, Patch, Side
from dltriage.wording.evidence import standard_evidence


class RangeRule(Rule):
    group = CAUSE
    families: ClassVar[tuple[Family, ...]]

    def check(self, case: Case) -> Finding | None:
        mismatch = range_mismatch_in(case)
        return self.explain(mismatch) if mismatch and mismatch.family in self.families else None

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        raise NotImplementedError

    def finding(
        self,
        mismatch: RangeMismatch,
        headline: str,
        explanation: str,
        advice: str = "",
        *,
        origins: Iterable[Step | None],
        patches: Iterable[Patch | None] = (),
        evidence: Iterable[Evidence] = (),
        side: Side | None = None,
        grounds: Grounds,
        with_data: bool = True,
    ) -> Finding:
        if with_data and mismatch.survey is None:
            mismatch.case.lack("survey")
        rows = [*standard_evidence(mismatch, with_data), *evidence]
        if mismatch.is_example:
            text = say(
                "These values are the rerun's own: they rest on weights or random numbers that the real run did not "
                "share."
            )
            rows.append(Evidence(say("Caution"), text))
            grounds &= ~MEASURED
        lines = origins_of([*origins, mismatch.case.site])
        return hypothesis(self.name, headline, explanation, advice, rows, lines, patches, side=side, grounds=grounds)
