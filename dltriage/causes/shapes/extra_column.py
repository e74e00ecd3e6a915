"""The features hold the target, or a row number, beside the columns that the first layer was built for.

The rule fires where leaving those columns out gives exactly the layer's size. Widening the layer would remove the
error, and the model would then read the answer from its input.
"""

from __future__ import annotations

import ast
import re

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.sized_layer import sized_layer
from dltriage.origin.steps import Step
from dltriage.origin.targets import target_fields
from dltriage.origin.words import role_of
from dltriage.probes.evaluate import item
from dltriage.probes.objects import column_names
from dltriage.probes.tally import as_array
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes

_ROW_NUMBER = re.compile(r"(?i:id|index|.*_id)|.*[a-z]I[dD]|Unnamed: 0")


class ExtraColumn(CallRule):
    name = "extra-column"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if found is None or found.axis != -1 or not found.is_first or found.is_trained:
            return None
        actual = found.given.shape[-1]
        tables = ((step, _columns_of(step)) for step in found.given.trail)
        table, columns = next((pair for pair in tables if len(pair[1]) == actual > found.size), (None, []))
        targets = _targets_among(mismatch, columns) if columns else []
        numbers = [name for name in columns if table and name not in targets and _numbers_rows(table, name)]
        extra = next((names for names in (targets, targets + numbers) if len(names) == actual - found.size), None)
        if table is None or not extra:
            return None
        slots = {"names": listing(f"`{name}`" for name in extra), "layer": mismatch.name, "size": found.size}
        mend = [builders.appended(table, f".drop(columns=[{', '.join(map(builders.quoted, extra))}])")]
        return self.finding(
            mismatch,
            say("The features include {names}, so they are {actual} and not {size}", actual=actual, **slots),
            say("`{name}` is the target. A wider layer would let the model read the answer.", name=targets[0])
            if targets
            else say("It only identifies the rows. Without it, the data fits `{layer}`.", **slots),
            say("Leave {names} out of the features.", **slots),
            origins=[table],
            patches=[changes.make_patch(say("Drop {names}", **slots), mend, say("the other columns are the features"))],
            evidence=[
                shapes.operands_row((found.given, [-1])),
                Evidence(say("Columns"), say("{names}.", names=listing((f"`{name}`" for name in columns), 12))),
            ],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _columns_of(step: Step) -> list[str]:
    """Of a live table, or of what `drop` leaves of one."""
    if names := column_names(step.value):
        return names if all(type(name) is str for name in names) else []
    if step.callee_name != "drop" or step.receiver is None or not isinstance(step.node, ast.Call):
        return []
    given = syntax.argument(step.node, 0, "columns", "labels")
    dropped = step.scope.evaluate(given) if given else None
    dropped = [dropped] if type(dropped) is str else dropped
    if type(dropped) is not list or not all(type(name) is str for name in dropped):
        return []
    return [name for name in _columns_of(step.receiver) if name not in dropped]


def _targets_among(mismatch: CallMismatch, columns: list[str]) -> list[str]:
    """The columns that reach a loss as its target. Only where the code has none yet does a column's name count."""
    fields = target_fields(mismatch.tracer)
    return [name for name in columns if name in fields] or [name for name in columns if role_of(name) == "label"]


def _numbers_rows(table: Step, name: str) -> bool:
    """Whole numbers, of which no two are the same. They count up by one, or the column's name says what they are."""
    columns = (as_array(item(step.value, name)) for step in table.upstream() if name in column_names(step.value))
    values = next(columns, None)
    if values is None or values.dtype.kind not in "iu" or len(set(values.tolist())) < len(values):
        return False
    return bool(_ROW_NUMBER.fullmatch(name)) or (len(values) > 9 and bool((values[1:] - values[:-1] == 1).all()))
