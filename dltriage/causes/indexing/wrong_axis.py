"""`gather`, `scatter` or `index_select` works along the wrong axis.

The indices do not fit the axis that was named, and fit exactly one other axis of the same tensor.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.probes.tally import shape_of
from dltriage.report import Finding


class WrongAxis(RangeRule):
    name = "index-wrong-axis"
    families = ("index",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        operation, site, axis = mismatch.operation, mismatch.case.site, mismatch.check.axis
        shape, index = shape_of(operation.arguments.get("input")), shape_of(mismatch.check.value)
        written = operation.expression("dim")
        if (
            not (shape and index and written and site and operation.frame.is_users)
            or axis is None
            or mismatch.values[0] < 0
        ):
            return None
        others = [at for at, size in enumerate(shape) if size > mismatch.values[-1] and _rest_agrees(shape, index, at)]
        if len(others) != 1:
            return None
        slots = {"axis": axis, "other": others[0], "size": shape[others[0]], "operator": mismatch.checker}
        change = changes.replace(site.source, written, str(others[0]))
        return self.finding(
            mismatch,
            say("`{operator}` indexes dimension {axis}, but the indices belong to dimension {other}", **slots),
            say(
                "The tensor has shape {shape}. The indices fit only axis {other}, which has {size} entries.",
                shape=shape,
                **slots,
            ),
            origins=[site],
            patches=[
                changes.make_patch(
                    say("Index along dimension {other}", **slots), [change], say("the indices count along that axis")
                )
            ],
            side="requirement",
            grounds=TELLTALE | STEP,
        )


def _rest_agrees(shape: tuple[int, ...], index: tuple[int, ...], axis: int) -> bool:
    """An index of full rank spans the other axes exactly; a flat one says nothing, so its axis must be a later one."""
    if len(index) != len(shape):
        return axis > 0
    return all(size == other for at, (size, other) in enumerate(zip(shape, index, strict=True)) if at != axis)
