"""A loss is given the targets first and the predictions second.

scikit-learn and Keras take `(y_true, y_pred)`, and PyTorch takes `(input, target)`. The rule fires where only the
second argument carries a gradient. The patch exchanges the two.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.probes.graph import needs_gradient
from dltriage.report import Finding
from dltriage.wording import shapes


class LossArguments(CallRule):
    name = "loss-arguments-swapped"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        first, second = mismatch.operand("input"), mismatch.operand("target")
        if not first or not second or "float" in first.dtype or not needs_gradient(second.value):
            return None
        given = mismatch.site.arguments[:2] if mismatch.site else []
        is_written_here = [step.node for step in given] == [item.given and item.given.node for item in (first, second)]
        mend = [builders.rewritten(step, other.text) for step, other in zip(given, given[::-1], strict=True)]
        return self.finding(
            mismatch,
            say("The arguments of `{loss}` are in the wrong order: the predictions come first", loss=mismatch.name),
            say(
                "`{first}` holds integers, as targets do, and `{second}` comes from the model.",
                first=first.name,
                second=second.name,
            ),
            say("PyTorch's losses take `(input, target)`, unlike scikit-learn's and Keras's."),
            origins=[first.given],
            patches=[
                changes.make_patch(
                    say("Exchange the two arguments"),
                    mend if is_written_here else [],
                    say("the integers are the targets"),
                )
            ],
            evidence=[shapes.operands_row((first, []), (second, []))],
            side="upstream",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )
