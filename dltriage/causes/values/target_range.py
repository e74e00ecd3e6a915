"""The targets of `BCELoss` are not between 0 and 1.

Two classes coded as -1 and 1, as 1 and 2, or as 0 and 255 are recoded to 0 and 1. 8-bit pictures are divided by 255,
percentages by 100, and data normalised to -1 to 1 is scaled back for the loss alone. Other targets, such as
standardised data, need a different loss, which is a person's choice. `BCEWithLogitsLoss` would train on them in
silence.
"""

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import Formula, constant_offset, patch_of, recode, recode_operand, recoding_point, shift
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.alterations import alters_values
from dltriage.origin.steps import Step
from dltriage.probes.objects import class_name
from dltriage.report import Finding
from dltriage.wording.phrases import span_in_words


class TargetRange(RangeRule):
    name = "bce-target-range"
    families = ("probability",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        data = mismatch.data
        if mismatch.check.operand != "target" or data.nans or data.infinities:
            return None
        values, formula = mismatch.values, _formula(mismatch)
        recoded = constant_offset(mismatch, values[0]) if len(values) == 2 and values[1] - values[0] == 1 else None
        recoded = recoded or (recode(mismatch, formula) if formula else None)
        explanation = say("The targets are used on their own scale, and were never scaled to probabilities.")
        assumption, centring = say("the larger value is the positive class"), None
        advice = say("Scale the targets to 0 to 1, or choose a loss that suits them, such as `MSELoss`.")
        if data.fractional and (scalers := list(filter(_is_scaling, mismatch.trail))):
            explanation = say("The targets went through `{code}`, which changed their values.", code=scalers[0].brief)
            advice, centring, recoded = say("If they are classes, scale only the features."), scalers[0], None
        elif data.fractional and -1 <= data.low < -0.5 and data.high <= 1:
            explanation = say("The data is normalised to -1 to 1, and is also used as the target.")
            assumption = say("the model's outputs are meant on a scale of 0 to 1")
            centring = next(filter(alters_values, mismatch.trail), None)
            recoded = recode_operand(mismatch, lambda text, _: f"({text} + 1) / 2")
        if len(values) == 2:
            explanation = say(
                "The two classes are coded as {first} and {second}, not as 0 and 1.", first=values[0], second=values[1]
            )
        return self.finding(
            mismatch,
            say(
                "The targets run from {span}, but `{checker}` needs 0 to 1",
                span=span_in_words(data.low, data.high),
                checker=mismatch.checker,
            ),
            explanation,
            advice,
            origins=[
                centring,
                recoded.step if recoded else recoding_point(mismatch),
                *(step for step in mismatch.trail if step.write and step.scope.function is None),
                *mismatch.data_origins,
            ],
            patches=[patch_of(recoded, say("Scale the targets to 0 to 1"), assumption)]
            if mismatch.has_seen_all
            else [],
            side="value",
            grounds=TELLTALE | STEP.when(centring) | MEASURED.when(mismatch.has_seen_all),
        )


def _is_scaling(step: Step) -> bool:
    is_scalers = step.receiver is not None and class_name(step.receiver.value).endswith("Scaler")
    return step.callee_name == "fit_transform" or (is_scalers and step.callee_name == "transform")


def _formula(mismatch: RangeMismatch) -> Formula | None:
    values, data = mismatch.values, mismatch.data
    if len(values) == 2:
        low, high = values
        if high - low == 1:
            return shift(-low)
        return lambda text, _: f"{text} / {high}" if low == 0 else f"({shift(-low)(text, 'number')}) / {high - low}"
    top = 100 if data.high == 100 else 255  # percent, or bytes
    return (
        (lambda text, _: f"{text} / {top}")
        if data.low >= 0 and (top == 100 or (values and 100 < data.high <= 255))
        else None
    )
