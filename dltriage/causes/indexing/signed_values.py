"""Values on both sides of 0 are used as positions, without being shifted.

Relative distances, and actions such as -1, 0 and 1, span exactly the table that was made for them, but its rows are
numbered from 0. The patch shifts them for this lookup alone. Clamping would make all negative values mean the same.
"""

from __future__ import annotations

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import constant_offset, patch_of, recode_operand, shift
from dltriage.judge.hypothesis import TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.report import Finding
from dltriage.wording.phrases import span_in_words


class SignedValues(RangeRule):
    name = "index-not-shifted"
    families = ("embedding", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        values, size = mismatch.values, mismatch.limit.size
        low, high, amount = values[0], values[-1], size // 2
        is_centred = size % 2 == 1 and -amount <= low == -high and (high == amount or low < -1)
        if not is_centred or len(values) < max(3, high - low) or mismatch.bounds.low < 0:
            return None
        is_marked = any(filler for _, filler in mismatch.markers(low)) or mismatch.silent_encoder
        if is_marked or constant_offset(mismatch, low):
            return None
        recoded = recode_operand(mismatch, shift(amount))
        slots = {"name": mismatch.name, "span": span_in_words(low, high), "size": size, "amount": amount}
        return self.finding(
            mismatch,
            say("`{name}` runs from {span}, and is used as a position without a shift", **slots),
            say("The {size} entries have room for these values, but are numbered from 0: none is negative.", **slots),
            say("Add {amount} wherever these values are looked up.", **slots),
            origins=[*[step for step in mismatch.trail if step.write and not step.path][:1], *mismatch.data_origins],
            patches=[patch_of(recoded, say("Add {amount} to them", **slots), say("0 is meant as the middle entry"))],
            side="value",
            grounds=TELLTALE,
        )
