"""The base of the rules that each put some symptoms of a check into words, and into an edit."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dltriage.capture.symptom import Symptom
from dltriage.causes.rule import CAUSE, Rule
from dltriage.history.source import Source, span_of
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, hypothesis
from dltriage.mismatch.case import MOST_ORIGINS, Case
from dltriage.report import Evidence, Finding, Origin, Patch


@dataclass
class Line:
    """An expression or a statement of the user's."""

    source: Source
    node: Any

    @property
    def text(self) -> str:
        return self.source.segment(self.node)

    @property
    def statement(self) -> ast.stmt:
        return self.source.statement_of(self.node)

    def to(self, node: ast.AST) -> Line:
        return Line(self.source, node)


@dataclass
class Seen:
    case: Case
    symptom: Symptom

    def __getitem__(self, fact: str) -> Any:
        return self.symptom.facts[fact]

    def at(self, place: str) -> Line | None:
        frame = self.symptom.places.get(place)
        return Line(frame.source, frame.node) if frame and frame.source and frame.node else None

    def call_at(self, place: str) -> Line | None:
        return found if (found := self.at(place)) and isinstance(found.node, ast.Call) else None

    def nodes(self) -> Iterator[Line]:
        """Of all the code that has run, the latest first."""
        for run in reversed(self.case.failure.history.executions):
            found = (node for node in ast.walk(run.source.tree) if hasattr(node, "lineno"))
            yield from (Line(run.source, node) for node in sorted(found, key=span_of, reverse=True))

    def assignment_of(self, name: str) -> Line | None:
        assignments = (line for line in self.nodes() if isinstance(line.node, ast.Assign))
        return next(
            (line.to(line.node.value) for line in assignments if line.to(line.node.targets[0]).text == name), None
        )

    def top_level(self, place: tuple[int, int] | None) -> Line | None:
        source = self.case.failure.history.executions[place[0]].source if place else None
        return Line(source, source.tree.body[place[1]]) if source and place else None


class SymptomRule(Rule):
    group = CAUSE
    kinds: ClassVar[tuple[str, ...]]

    def check(self, case: Case) -> Finding | None:
        symptom = case.failure.symptom
        return self.explain(Seen(case, symptom)) if symptom and symptom.kind in self.kinds else None

    def explain(self, seen: Seen) -> Finding | None:
        raise NotImplementedError

    def finding(
        self,
        headline: str,
        explanation: str,
        advice: str,
        lines: Iterable[Line | Origin | None],
        patches: Iterable[Patch | None] = (),
        evidence: Iterable[Evidence] = (),
        may_be_meant: bool = False,
    ) -> Finding:
        origins: dict[object, Origin] = {}
        for line in filter(None, lines):
            origin = line if isinstance(line, Origin) else line.source.origin(line.node)
            origins.setdefault((origin.cell, origin.path, origin.line), origin)
        grounds = CONTRACT | STEP | MEASURED.when(not may_be_meant)
        shown = list(origins.values())[:MOST_ORIGINS]
        return hypothesis(
            self.name, headline, explanation, advice, evidence, shown, patches, side="upstream", grounds=grounds
        )
