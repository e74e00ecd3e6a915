"""The pictures are grayscale or have an alpha channel, and the first convolution expects another kind.

A model that is being built gets as many input channels as the data has. One that is already trained keeps its weights,
and the pictures are converted: gray is repeated three times, and alpha is dropped.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.causes.intent.facts import accommodating, intent_of, prepared_differently
from dltriage.edits import builders, changes
from dltriage.edits.axes import changed_input
from dltriage.edits.pictures import conversions_to_rgb
from dltriage.judge.hypothesis import FITS, MEASURED, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import own_size, setting_of
from dltriage.mismatch.sized_layer import sized_layer
from dltriage.report import Finding
from dltriage.wording import shapes

_CONVERSIONS = {(1, 3): ".expand(-1, 3, -1, -1)", (4, 3): "[:, :3]", (3, 1): ".mean(1, keepdim=True)"}


class ChannelCount(CallRule):
    name = "channel-count"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if found is None or found.spatial != 2 or len(found.given.shape) != 4 or not found.is_first:
            return None
        given, actual = found.given, found.given.shape[1]
        if (suffix := _CONVERSIONS.get((actual, found.size))) is None:
            return None
        kinds = {1: say("grayscale"), 3: say("RGB"), 4: say("RGBA")}
        slots = {
            "actual": actual,
            "size": found.size,
            "kind": kinds[actual],
            "wanted": kinds[found.size],
            "layer": mismatch.name,
        }
        size = own_size(mismatch.case, setting_of(mismatch.case, mismatch.layer, found.setting))
        opened, as_rgb = conversions_to_rgb(given.trail) if found.size == 3 else ([], [])
        convert = changes.make_patch(
            say("Convert the pictures to {wanted}", **slots),
            as_rgb or changed_input(found, suffix),
            say("the model is meant for {wanted} pictures", **slots),
        )
        resize = changes.make_patch(
            say("Set `in_channels` to {actual}", **slots),
            [builders.rewritten(size, str(actual))] if size and not found.is_trained else [],
            say("every picture is {kind}, and no saved weights must fit", **slots),
        )
        finding = self.finding(
            mismatch,
            say("The pictures are {kind}, but `{layer}` expects {wanted}", **slots),
            say(
                "The input has {actual} on its channel axis, and the layer was built with `in_channels` = {size}.",
                **slots,
            ),
            say("Convert the pictures, or build the first layer for the channels that they have."),
            origins=[*opened, given.given, size, *[step for step in given.trail if step.write][-1:]],
            patches=[convert, resize] if actual != 3 or found.is_trained else [resize, convert],
            evidence=[shapes.operands_row((given, [1]))],
            side="value",
            grounds=FITS | MEASURED | TELLTALE.when(found.is_trained),
        )
        has_sign = actual != 4 or opened  # a fourth channel that is from no picture file may be a band, and no alpha
        return accommodating(finding, intent_of(has_sign, prepared_differently(mismatch.tracer, given.trail)))
