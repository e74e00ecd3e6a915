"""A table's columns are taken by position, and are in another order than the code assumes.

`to_numpy()` keeps the order of the columns and drops their names. The rule fires where the variables that receive the
columns are named like them, in another order. The patch selects the columns by name.
"""

from __future__ import annotations

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step
from dltriage.origin.words import role_of
from dltriage.probes.objects import column_names
from dltriage.report import Finding


class ColumnOrder(RangeRule):
    name = "columns-in-other-order"
    families = ("embedding", "label", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        for step in mismatch.trail:
            at = step.path[-1] if step.path else None
            names = _receivers(step) if isinstance(at, int) else []
            table = next((found for found in step.upstream() if _loses_its_names(found)), None) if names else None
            if table is None or not isinstance(at, int) or not -len(names) <= at < len(names):
                continue
            columns = column_names(table.value)
            meant = _matched(names, columns)
            if meant and meant[at] != columns[at]:
                return self._describe(mismatch, step, table, meant, at)
        return None

    def _describe(self, mismatch: RangeMismatch, taken: Step, table: Step, meant: list[str], at: int) -> Finding:
        columns, names = column_names(table.value), _receivers(taken)
        mend = [
            builders.appended(table, f"[[{', '.join(map(builders.quoted, meant))}]].copy()")
        ]  # a reversed view is no tensor
        return self.finding(
            mismatch,
            say("`{name}` is given the column `{column}`: the order differs", name=names[at], column=columns[at]),
            say(
                "`{table}` has the columns {columns}, and they are passed by position to {names}.",
                table=table.brief,
                columns=listing(f"`{name}`" for name in columns),
                names=listing(f"`{name}`" for name in names),
            ),
            say("Select the columns by name, in the order that the code expects."),
            origins=[table, taken],
            patches=[
                changes.make_patch(
                    say("Put the columns in that order"), mend, say("the variables hold what their names say")
                )
            ],
            with_data=False,
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _receivers(step: Step) -> list[str]:
    """The variables or parameters that a value is spread over."""
    targets = step.source.parent(step.target) if step.target else None
    if isinstance(targets, ast.Tuple):
        return [syntax.last_name(node) for node in targets.elts]
    scope = step.parent.scope if step.parent and isinstance(step.parent.node, ast.arg) else None
    if scope and scope.function and isinstance(step.source.parent(step.node), ast.Starred):
        return syntax.positional_parameters(scope.function)[scope.is_method :]
    return []


def _loses_its_names(step: Step) -> bool:
    is_converted = syntax.last_name(step.source.parent(step.node)) in ("to_numpy", "values")
    return is_converted and bool(column_names(step.value))


def _matched(names: list[str], columns: list[object]) -> list[str]:
    """For each name, the column that it stands for or abbreviates. Empty unless each has its own."""
    texts = [column for column in columns if type(column) is str]
    found = [[text for text in texts if name and role_of(text).startswith(role_of(name))] for name in names]
    meant = [options[0] for options in found if len(options) == 1]
    return meant if len(set(meant)) == len(names) == len(columns) else []
