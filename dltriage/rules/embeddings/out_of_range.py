"""An id has no row in an embedding, for a reason that no other rule recognises.

The card gives the ids, the table and where each comes from. It offers no patch: growing a table is right only when the
ids are.
"""

from dltriage.messages import say
from dltriage.report import Finding
from dltriage.rules.inquiry.evidence import offenders_in_words
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation


class EmbeddingOutOfRange(RangeRule):
    name = "embedding-out-of-range"
    families = ("embedding",)
    rank = 10

    def explain(self, violation: Violation) -> Finding:
        limit = violation.limit
        explanation = say("Either the ids or the size of the table is wrong; the values alone do not say which.")
        if violation.offenders[-1] < 0:
            explanation = say(
                "A negative id usually marks padding, a missing value or an unknown category. An embedding cannot "
                "look it up."
            )
        return self.finding(
            violation,
            say(
                "`{name}` holds {values}, outside the {size} rows of `{table}`",
                name=violation.name,
                values=offenders_in_words(violation.tally),
                size=limit.size,
                table=limit.name,
            ),
            explanation,
            say("Check that these ids were made for this table."),
            origins=[*violation.data_origins[:2], *limit.origins],
            certain=False,
        )
