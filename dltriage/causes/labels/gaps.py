"""The labels are codes with gaps, used as class numbers.

A head sized by the number of distinct labels fits only labels that run from 0 without gaps. Codes such as 3, 5 and 8,
or what is left after some classes were filtered out, must be renumbered. The patch keeps their order.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import patch_of, recode, recoding_point, renumber
from dltriage.judge.hypothesis import FITS, MEASURED, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.limit import counted_expression
from dltriage.mismatch.range import RangeMismatch
from dltriage.report import Finding


class LabelGaps(RangeRule):
    name = "label-gaps"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        codes, classes = mismatch.values, mismatch.limit.size
        if len(codes) != classes or not mismatch.has_seen_all or classes < 2 or mismatch.marks_unknowns:
            return None
        if codes[-1] - codes[0] < classes or mismatch.is_tokenized:
            return None
        setter = mismatch.limit.setter
        is_counted = setter is not None and counted_expression(setter) is not None  # then junk would fit as well
        recoded = recode(mismatch, renumber(mismatch, codes))
        title = say("Renumber the labels from 0 to {high}", high=classes - 1)
        return self.finding(
            mismatch,
            say(
                "The {count} labels have gaps: they reach {high}, but the classes are 0 to {last}",
                count=classes,
                high=codes[-1] if codes[-1] >= classes else codes[0],
                last=classes - 1,
            ),
            say(
                "The codes {codes} are used as class numbers, although they are not consecutive.",
                codes=listing(codes, 10),
            ),
            say("Map the codes to consecutive numbers in every split, and map predictions back."),
            origins=[recoding_point(mismatch), *mismatch.limit.origins[:1], *mismatch.data_origins],
            patches=[patch_of(recoded, title, say("each of these codes is one class"))],
            side="value",
            grounds=FITS | MEASURED | TELLTALE.when(classes > 2 and not is_counted),
        )
