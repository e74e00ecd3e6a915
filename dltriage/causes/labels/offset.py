"""Labels or ids span as many numbers as there is room for, but do not start at 0.

Ratings and category codes usually start at 1, and sentiment or relative distances below 0, while outputs and rows are
numbered from 0. The patch shifts labels where they are first taken from the data, for every split; predictions then
come out in the shifted numbering. Ids are shifted for the one lookup.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import constant_offset, patch_of, recode, recode_operand, shift
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.report import Finding
from dltriage.wording.phrases import span_in_words


class LabelOffset(RangeRule):
    name = "label-offset"
    families = ("label", "embedding", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        values, size, low = mismatch.values, mismatch.limit.size, _first_number(mismatch)
        if low is None:
            return None
        written, is_every_class = constant_offset(mismatch, low), len(values) == size
        is_label = mismatch.family == "label"
        recoded = written or (recode if is_label else recode_operand)(mismatch, shift(-low))
        slots = {"name": mismatch.name, "low": low, "count": size, "span": span_in_words(values[0], values[-1])}
        slots["values"] = span_in_words(mismatch.offenders[0], mismatch.offenders[-1])
        if is_label:
            headline = say("The labels start at {low}, but the {count} classes are numbered from 0", **slots)
            why = say(
                "The labels run from {span} and are used as they are, so there is no output for {values}.", **slots
            )
            advice = say("Subtract {low} from the labels of every split, and add it back to predictions.", low=low)
            if low < 0:
                advice = say("Add {count} to the labels of every split, and take it off predictions.", count=-low)
            assumption = say("{span} are the {count} classes", span=span_in_words(low, values[-1]), count=size)
            patch = patch_of(recoded, say("Shift the labels to start at 0"), assumption)
        else:
            headline = say("`{name}` runs from {span}, and is used as a position without a shift", **slots)
            why = say("The {count} entries have room for these values, but are numbered from 0.", **slots)
            advice = say("Add {amount} wherever these values are looked up.", amount=-low)
            patch = patch_of(recoded, say("Add {amount} to them", amount=-low), say("0 is meant as the middle entry"))
        made = recoded.step if recoded and is_label else next((step for step in mismatch.trail if step.write), None)
        return self.finding(
            mismatch,
            headline,
            why,
            advice,
            origins=[made if recoded else None, *mismatch.limit.origins[:1], *mismatch.data_origins],
            patches=[patch] if mismatch.has_seen_all or is_every_class or not is_label else [],
            side="value",
            grounds=FITS
            | TELLTALE.when(is_every_class or mismatch.has_seen_all or not is_label)
            | STEP.when(written)
            | MEASURED.when(is_label and is_every_class and mismatch.has_seen_all),
        )


def _first_number(mismatch: RangeMismatch) -> int | None:
    """The number that is meant for place 0, where the values show that."""
    values, size = mismatch.values, mismatch.limit.size
    low, high = values[0], values[-1]
    if low == 0 or high - low >= size or len(values) < 2 or mismatch.marks_unknowns or mismatch.is_tokenized:
        return None
    if mismatch.family == "label" and mismatch.bounds.ignored in range(size):
        return None  # a shift would put a real class on the number that the loss ignores
    if low == -high and size % 2 and len(values) >= max(3, high - low) and (low < -1 or size == 3):
        is_padding = mismatch.family != "label" and any(filler for _, filler in mismatch.markers(low))
        return None if is_padding else -(size // 2)
    if mismatch.family != "label":
        return None  # ids from 1 usually keep row 0 for padding, and a lone -1 is a marker
    return low if high - low + 1 == size else 1 if low > 0 and high == size else None
