"""Statements that a value went through more than once, because their cell was run again."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from dltriage.history import syntax
from dltriage.origin.steps import Step


def _changes_itself(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign):
        return isinstance(statement, (ast.AugAssign, ast.Expr))
    return any(syntax.names_in(target) & syntax.names_in(statement.value) for target in statement.targets)


def repeated_changes(steps: Iterable[Step]) -> list[list[Step]]:
    """For each such statement, one step from each of its runs, in order."""
    runs: dict[str, dict[int, Step]] = {}
    for step in steps:
        if (
            step.scope.function is None
            and step.source.path is None
            and _changes_itself(step.source.statement_of(step.node))
        ):
            statement = ast.dump(step.source.statement_of(step.node))  # the rest of its cell may have been edited
            runs.setdefault(statement, {}).setdefault(id(step.source), step)
    return [sorted(found.values(), key=lambda step: step.source.cell or 0) for found in runs.values() if len(found) > 1]
