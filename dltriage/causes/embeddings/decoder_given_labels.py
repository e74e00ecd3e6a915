"""An encoder-decoder model is given its labels as `decoder_input_ids`.

The -100 in them is what fails, but replacing it would hide a worse fault: the decoder would see the very token that it
has to predict, learn to copy it, and generate nonsense. Given only `labels`, the model makes the decoder's inputs
itself, shifted by one and without -100. The patch leaves the argument out.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.libraries.huggingface import is_pretrained_model
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step
from dltriage.probes.tally import as_array
from dltriage.report import Finding

_ARGUMENT = "decoder_input_ids"


class DecoderGivenLabels(RangeRule):
    name = "decoder-given-labels"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        if mismatch.tally.offenders != [-100] or not _are_unshifted(mismatch):
            return None
        given = next((step for step in mismatch.trail if _is_the_argument(step)), None)
        return self.finding(
            mismatch,
            say("The decoder is given the labels as its input, with their -100"),
            say(
                "`decoder_input_ids` equals `labels`. Even without the -100, the decoder would see each token that it "
                "has to predict, and learn to copy it."
            ),
            say("Pass only `labels`. The model shifts them by one to make the decoder's input."),
            origins=[given, *(marker for marker, _ in mismatch.markers(-100)), mismatch.trail.first],
            patches=[changes.make_patch(say("Let the model make `decoder_input_ids`"), _removal(given))]
            if given
            else [],
            with_data=False,
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )


def _are_unshifted(mismatch: RangeMismatch) -> bool:
    for frame in mismatch.case.failure.frames:
        if frame.name == "forward" and not frame.is_users and is_pretrained_model(frame.locals.get("self")):
            labels, inputs = (as_array(frame.locals.get(name)) for name in ("labels", _ARGUMENT))
            return (
                labels is not None and inputs is not None and labels.shape == inputs.shape and (labels == inputs).all()
            )
    return False


def _is_the_argument(step: Step) -> bool:
    holder = step.source.parent(step.node)
    if isinstance(holder, ast.Assign):
        return syntax.string(getattr(holder.targets[0], "slice", None)) == _ARGUMENT
    return isinstance(holder, (ast.keyword, ast.Dict)) and step.variable == _ARGUMENT


def _removal(given: Step) -> list[Change]:
    source, holder = given.source, given.source.parent(given.node)
    if isinstance(holder, ast.Assign):
        return [changes.remove_lines(source, holder)] if len(holder.targets) == 1 else []
    call = source.parent(holder) if holder else None
    if isinstance(holder, ast.keyword) and isinstance(call, ast.Call):
        return [changes.remove_item(source, holder, [*call.args, *call.keywords])]
    return []
