"""Statements that a value went through more than once, because their cell was run again."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from dltriage.origin.steps import Step


def repeated_changes(steps: Iterable[Step]) -> list[list[Step]]:
    """For each such statement, one step from each of its runs, in order."""
    runs: dict[str, dict[int, Step]] = {}
    for step in steps:
        if step.scope.function is None and step.source.path is None:
            statement = ast.dump(step.source.statement_of(step.node))  # the rest of its cell may have been edited
            runs.setdefault(statement, {}).setdefault(id(step.source), step)
    return [sorted(found.values(), key=lambda step: step.source.cell or 0) for found in runs.values() if len(found) > 1]
