"""The labels are as many as the classes, but do not start at 0.

Ratings and category codes usually start at 1, and sentiment at -1, while the outputs of a model are numbered from 0.
The patch shifts the labels where they are first taken from the data, for every split. Predictions then come out in the
shifted numbering.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import constant_offset, patch_of, recode, shift
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.report import Finding
from dltriage.wording.phrases import span_in_words


class LabelOffset(RangeRule):
    name = "label-offset"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        values, classes = mismatch.values, mismatch.limit.size
        low, high = values[0], values[-1]
        if low == 0 or high - low + 1 > classes or len(values) < 2 or mismatch.marks_unknowns:
            return None
        if high - low + 1 < classes:  # some class is absent, so only the common case is trusted
            if low < 0 or high != classes:
                return None
            low = 1
        written, is_every_class = constant_offset(mismatch, low), len(values) == classes
        recoded = written or recode(mismatch, shift(-low))
        title = say("Shift the labels to start at 0")
        patch = patch_of(
            recoded, title, say("{span} are the {count} classes", span=span_in_words(low, high), count=classes)
        )
        return self.finding(
            mismatch,
            say("The labels start at {low}, but the {count} classes are numbered from 0", low=low, count=classes),
            say(
                "The labels run from {span} and are used as they are, so there is no output for {values}.",
                span=span_in_words(values[0], high),
                values=span_in_words(mismatch.offenders[0], mismatch.offenders[-1]),
            ),
            say("Subtract {low} from the labels of every split, and add it back to predictions.", low=low)
            if low > 0
            else say("Add {count} to the labels of every split, and take it off predictions.", count=-low),
            origins=[recoded.step if recoded else None, *mismatch.limit.origins[:1], *mismatch.data_origins],
            patches=[patch] if mismatch.has_seen_all or is_every_class else [],
            side="value",
            grounds=FITS
            | TELLTALE.when(is_every_class or mismatch.has_seen_all)
            | STEP.when(written)
            | MEASURED.when(is_every_class and mismatch.has_seen_all),
        )
