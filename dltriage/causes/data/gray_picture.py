"""A dataset's own code meets a grayscale picture, which has no channel axis.

PIL keeps the mode of each file, so one gray picture among RGB ones becomes an array with two axes, and the `permute` or
the normalisation that follows fails. The patch converts every picture when it is opened.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.edits import changes
from dltriage.edits.pictures import conversions_to_rgb
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.samples import row_being_read
from dltriage.probes.tally import shape_of
from dltriage.report import Evidence, Finding
from dltriage.wording.rows import rows_of_data
from dltriage.wording.shapes import shape_in_words


class GrayPicture(CallRule):
    name = "gray-picture"
    wording = "number of dimensions|axes don't match|broadcast|must match the size"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        row = row_being_read(mismatch)
        if row is None:
            return None
        for operand in mismatch.operands:
            shape, (opened, mend) = shape_of(operand.value), conversions_to_rgb(operand.trail)
            if opened and (shape is None or len(shape) == 2 or {1, 4} & {shape[0], shape[-1]}):
                found = say("Its array is {shape}.", shape=shape_in_words(shape)) if shape else ""
                return self.finding(
                    mismatch,
                    say(
                        "The picture in {row} is not RGB: it is grayscale or has an alpha channel",
                        row=rows_of_data(row),
                    ),
                    say("It is opened in the mode of its file, and the code after that assumes three channels."),
                    origins=opened,
                    patches=[
                        changes.make_patch(
                            say("Convert every picture to RGB"), mend, say("the model is meant for three channels")
                        )
                    ],
                    evidence=[Evidence(say("Found"), found) if found else None],
                    side="value",
                    grounds=TELLTALE | STEP | (MEASURED | OTHER_SIDE).when(shape is not None),
                )
        return None
