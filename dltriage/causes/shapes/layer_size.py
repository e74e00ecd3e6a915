"""A layer was built for another size than its input has.

The usual one is `in_features` after convolutions and pooling, whose output size is easy to get wrong by hand. The same
goes for `in_channels`, `num_features` and `input_size`. The patch changes the number where it is written. A layer that
has already been trained is not resized: it fitted its earlier inputs, so these are the ones that differ.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.causes.intent.facts import accommodating
from dltriage.causes.intent.widths import width_for
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import FITS, MEASURED
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import own_size, setting_of
from dltriage.mismatch.sized_layer import SizedLayer, sized_layer
from dltriage.report import Finding
from dltriage.wording import shapes
from dltriage.wording.phrases import place_in_words


class LayerSize(CallRule):
    name = "layer-size"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if (
            found is None
            or len(found.given.shape) <= found.axis
            or found.axes not in (None, len(found.given.shape))
            or found.unbatched_input
        ):
            return None
        given, limit = found.given, setting_of(mismatch.case, mismatch.layer, found.setting)
        actual, place, before = given.shape[found.axis], own_size(mismatch.case, limit), shapes.feature_map(given)
        slots = {"layer": mismatch.name, "setting": found.setting, "size": found.size, "actual": actual}
        headline = say("`{layer}` has `{setting}` = {size}, but its input has {actual}", **slots)
        evidence = [shapes.operands_row((given, [found.axis])), shapes.layers_row(mismatch, given)]
        if found.is_trained:
            return self.finding(
                mismatch,
                headline,
                say(
                    "The layer has already been trained with `{setting}` = {size}, so this input is prepared "
                    "differently: it has another size, or other columns.",
                    **slots,
                ),
                say(
                    "Prepare this input exactly as the training data was. Resizing the layer would discard its weights."
                ),
                origins=[*(step for step in given.ancestry if step.write and not step.scope.function)][:3],
                evidence=evidence,
                side="value",
                grounds=FITS,
            )
        if found.is_first and not before and (listed := limit.listed_by):
            return self.finding(
                mismatch,
                headline,
                say(
                    "The layer is sized by `{code}`, so the data was not made from that list as it is.",
                    code=listed.brief,
                ),
                say("Make the data from the same list, or size the layer by the data's own shape."),
                origins=[listed, *[step for step in given.trail if step.write and not step.scope.function][:2]],
                evidence=evidence,
                side="value",
                grounds=FITS,
            )
        text = builders.product_text(place, before[1:]) if before and place else str(actual)
        mend = [changes.replace_with_operation(place.source, place.node, text)] if place else []
        title = say("Set `{setting}` to {actual}", **slots)
        finding = self.finding(
            mismatch,
            headline,
            _why(found, before, place_in_words(place) if place else None),
            say("Make `{setting}` match what the layer is given.", **slots),
            origins=[place, limit.maker],
            patches=[changes.make_patch(title, mend, say("every input has this size, and no saved weights must fit"))],
            evidence=evidence,
            side="requirement",
            grounds=FITS | MEASURED,
        )
        return accommodating(finding, width_for(found, place))


def _why(found: SizedLayer, before: tuple[int, ...] | None, place: str | None) -> str:
    slots = {"actual": found.given.shape[found.axis], "size": found.size, "place": place or found.mismatch.name}
    if before:
        return say(
            "The convolutions and pooling leave a feature map of {factors}, which flattens to {actual} features, "
            "not the {size} written in {place}.",
            factors=" × ".join(map(str, before[1:])),
            **slots,
        )
    if found.is_first:
        return say("The data has {actual} features or channels, while {place} says {size}.", **slots)
    return say("The layers before it put out {actual} features or channels, while {place} says {size}.", **slots)
