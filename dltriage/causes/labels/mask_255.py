"""A segmentation mask holds 255.

Masks stored as pictures use 255 in two ways. With only 0 and 255 present, it is the foreground and must become class 1;
ignoring it would train on background alone. Next to real class numbers it marks void pixels, which the loss must
ignore. The whole dataset decides which.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.loss import ignoring_patch, loss_call
from dltriage.edits.recoding import patch_of, recode, recoding_point
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.report import Finding

WHITE = 255


class Mask255(RangeRule):
    name = "mask-255"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        is_picture = (
            mismatch.tally.size > mismatch.tally.rows or mismatch.values == [0, WHITE] or mismatch.tally.size > 500
        )
        if mismatch.offenders != [WHITE] or not is_picture:
            return None
        if set(mismatch.values) <= {0, WHITE}:
            return self._foreground(mismatch) if mismatch.limit.size == 2 else None
        return self._void(mismatch) if mismatch.bounds.ignored is not None else None

    def _foreground(self, mismatch: RangeMismatch) -> Finding:
        recoded = recode(mismatch, lambda text, _: f"{text} // {WHITE}")
        title = say("Turn 255 into class 1")
        return self.finding(
            mismatch,
            say("The mask marks the foreground with 255, but the 2 classes are 0 and 1"),
            say(
                "The masks hold only 0 and 255, as black-and-white pictures do, and are used as class numbers "
                "unchanged."
            ),
            say("Convert the mask to 0 and 1. Ignoring 255 would train on the background alone."),
            origins=[recoding_point(mismatch), *mismatch.data_origins],
            patches=[patch_of(recoded, title, say("255 is the foreground"))] if mismatch.has_seen_all else [],
            side="value",
            grounds=TELLTALE | MEASURED.when(mismatch.has_seen_all),
        )

    def _void(self, mismatch: RangeMismatch) -> Finding:
        patch = ignoring_patch(mismatch, WHITE)
        ignored = mismatch.bounds.ignored
        if patch is None and (
            recoded := recode(
                mismatch,
                lambda text, kind: (
                    f"{text}.long().masked_fill({text} == {WHITE}, {ignored})" if kind == "tensor" else None
                ),
            )
        ):
            patch = changes.make_patch(
                say("Mark ignored positions with {ignored}", ignored=ignored),
                recoded.changes,
                say('{value} only means "ignore"', value=WHITE),
            )
        return self.finding(
            mismatch,
            say("The mask marks void pixels with 255, and the loss only ignores {ignored}", ignored=ignored),
            say("Every other value is a valid class, so 255 is the usual mark for borders and unlabelled pixels."),
            say("Tell the loss to ignore 255."),
            origins=[
                loss_call(mismatch),
                *(literal for literal, _ in mismatch.markers(WHITE)),
                recoding_point(mismatch),
            ],
            patches=[patch],
            side="value",
            grounds=TELLTALE | STEP.when(mismatch.markers(WHITE)) | MEASURED.when(mismatch.has_seen_all),
        )
