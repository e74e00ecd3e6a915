"""Positions are counted along the batch axis.

Code that was written for (length, batch) tensors takes the length from axis 0, where a DataLoader puts the samples. A
larger table would remove the error, and give every token of a sample the same position. There is no patch, as the axes
of what follows have to change too.
"""

from __future__ import annotations

from dltriage.causes.range_rule import RangeRule
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.overrun import overrun_in
from dltriage.mismatch.range import RangeMismatch
from dltriage.probes.objects import attribute
from dltriage.probes.tally import shape_of
from dltriage.report import Finding


class PositionsOfTheBatch(RangeRule):
    name = "positions-of-the-batch"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        counting = mismatch.trail.calls("arange")
        overrun = overrun_in(mismatch) if counting else None
        if overrun is None:
            return None
        shape = next(filter(None, (shape_of(step.value) for step in overrun.tokens if not step.path)), ())
        sizes = [attribute(loader.value, "batch_size") for loader in overrun.tokens.calls("DataLoader")]
        if len(shape) < 2 or not shape[1] <= overrun.room < shape[0] == overrun.length or shape[0] not in sizes:
            return None
        slots = {"code": counting[0].brief, "batch": shape[0], "length": shape[1]}
        return self.finding(
            mismatch,
            say("`{code}` counts the {batch} samples of the batch, and not their {length} tokens", **slots),
            say("A DataLoader puts the samples on axis 0, and the positions on axis 1."),
            say("Take the length from axis 1, and lay the positions along that axis. Do not grow the table."),
            origins=counting,
            with_data=False,
            side="upstream",
            grounds=TELLTALE | STEP,
        )
