"""The pictures are grayscale or have an alpha channel, and the first convolution expects another kind.

A model that is being built gets as many input channels as the data has. One that is already trained keeps its weights,
and the pictures are converted: gray is repeated three times, and alpha is dropped.
"""

from dltriage.messages import say
from dltriage.patch import changes
from dltriage.report import Finding
from dltriage.rules.inquiry import edits, shapes
from dltriage.rules.inquiry.pictures import conversions_to_rgb
from dltriage.rules.inquiry.scene import Scene
from dltriage.rules.inquiry.scene_rule import SceneRule
from dltriage.rules.inquiry.sized_layer import sized_layer

_CONVERSIONS = {(1, 3): ".expand(-1, 3, -1, -1)", (4, 3): "[:, :3]", (3, 1): ".mean(1, keepdim=True)"}


class ChannelCount(SceneRule):
    name = "channel-count"
    topic = "shape"
    rank = 34

    def explain(self, scene: Scene) -> Finding | None:
        found = sized_layer(scene)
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
            "layer": scene.name,
        }
        size = edits.own_size(scene.case, edits.setting_of(scene.case, scene.layer, found.setting))
        opened, as_rgb = conversions_to_rgb(given.trail) if found.size == 3 else ([], [])
        convert = changes.make_patch(
            say("Convert the pictures to {wanted}", **slots),
            as_rgb or found.changed_input(suffix),
            say("the model is meant for {wanted} pictures", **slots),
        )
        resize = changes.make_patch(
            say("Set `in_channels` to {actual}", **slots),
            [edits.rewritten(size, str(actual))] if size and not found.is_trained else [],
            say("every picture is {kind}, and no saved weights must fit", **slots),
        )
        return self.finding(
            scene,
            say("The pictures are {kind}, but `{layer}` expects {wanted}", **slots),
            say(
                "The input has {actual} on its channel axis, and the layer was built with `in_channels` = {size}.",
                **slots,
            ),
            say("Convert the pictures, or build the first layer for the channels that they have."),
            origins=[*opened, given.given, size, *[step for step in given.trail if step.write][-1:]],
            patches=[convert, resize] if actual != 3 or found.is_trained else [resize, convert],
            evidence=[shapes.operands_row((given, [1]))],
        )
