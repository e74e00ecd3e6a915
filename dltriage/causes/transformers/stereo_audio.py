"""A recording with several channels is taken for a batch of very short clips.

Readers give stereo sound as (samples, channels), and a feature extractor reads the first axis as the batch. The patch
mixes the channels down to one.
"""

from __future__ import annotations

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.model_inputs import model_input, preparing_calls
from dltriage.probes.objects import is_a
from dltriage.probes.tally import shape_of
from dltriage.report import Finding
from dltriage.wording import shapes

MOST_CHANNELS = 8


class StereoAudio(CallRule):
    name = "stereo-audio"
    wording = "Kernel size can't be greater"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        sound = model_input(mismatch, "input_values")
        if sound is None or len(sound.shape) != 2 or not sound.shape[1] <= MOST_CHANNELS < sound.shape[0] // 10:
            return None
        calls = preparing_calls(sound)
        raw = [step for call in calls for step in call.arguments[:1] if shape_of(step.value) == sound.shape]
        mend = [builders.appended(step, ".mean(axis=1)") for step in raw[:1] if is_a(step.value, "numpy.ndarray")]
        slots = {"samples": sound.shape[0], "channels": sound.shape[1]}
        return self.finding(
            mismatch,
            say("A recording with {channels} channels is read as {samples} clips", **slots),
            say(
                "The model takes mono sound. The first axis is its batch, so each clip has {channels} samples.", **slots
            ),
            say("Mix the channels down to one, or pick one of them."),
            origins=[*raw, *[step for step in sound.trail if step.write and step.callee_name][-1:], sound.given],
            patches=[changes.make_patch(say("Mix the channels down"), mend, say("the channels carry the same speech"))],
            evidence=[shapes.operands_row((sound, [0, 1]))],
            side="upstream",
            grounds=TELLTALE | (MEASURED | OTHER_SIDE).when(raw),
        )
