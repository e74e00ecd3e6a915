"""An id has no row in an embedding, for a reason that no other rule recognises.

The card gives the ids, the table and where each comes from. It offers no patch: growing a table is right only when the
ids are.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.judge.hypothesis import RESTATES
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step
from dltriage.report import Finding
from dltriage.wording.evidence import offenders_in_words


class EmbeddingOutOfRange(RangeRule):
    name = "embedding-out-of-range"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding:
        limit = mismatch.limit
        explanation = say("Either the ids or the size of the table is wrong; the values alone do not say which.")
        advice = say("Check that these ids were made for this table.")
        if mismatch.computed:
            explanation = say("The library works this id out from its input, so the fault lies in that input.")
            given = getattr(mismatch.computed[1].node, "arg", "")
            advice = say("Find the entries of `{given}` for which that gives such a value.", given=given)
        elif mismatch.offenders[-1] < 0:
            explanation = say(
                "A negative id usually marks padding, a missing value or an unknown category. An embedding cannot "
                "look it up."
            )
        return self.finding(
            mismatch,
            say(
                "`{name}` holds {values}, outside the {size} rows of `{table}`",
                name=mismatch.name,
                values=offenders_in_words(mismatch.tally),
                size=limit.size,
                table=limit.name,
            ),
            explanation,
            advice,
            origins=[*_packed_at(mismatch), *mismatch.data_origins[:2], *limit.origins],
            grounds=RESTATES,
        )


def _packed_at(mismatch: RangeMismatch) -> list[Step]:
    """Where the user fills the tensor that a library computes the ids from."""
    return [step for step in mismatch.trail if step.stored_by][:1] if mismatch.computed else []
