"""The channels of a layer's input are on the wrong axis, or have no axis.

Convolutions and batch norm read channels from axis 1, while pictures from NumPy and PIL, and sequences from an
embedding, have them last. Linear and recurrent layers read the last axis. The patch permutes the axes, because a
`reshape` to the same shape would scramble the values. One channel or one sample gets its missing axis.
"""

import re

from dltriage.capture.logs.logged import Logged
from dltriage.causes.call_rule import CallRule
from dltriage.causes.reading import SHAPE, Reading, reads, sizes_in
from dltriage.edits import builders, changes
from dltriage.edits.axes import changed_input
from dltriage.judge.hypothesis import FITS, MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import constructor_of
from dltriage.mismatch.sized_layer import SizedLayer, sized_layer
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import is_module, submodules
from dltriage.report import Finding
from dltriage.wording import shapes

_KEEP_NO_ORDER = frozenset("einsum flatten movedim permute rearrange reshape swapaxes transpose view".split())
_MOVING = ("permute", "transpose")


def _is_in_order(found: SizedLayer) -> bool:
    """What a convolution puts out has its channels first, whatever size its last axis happens to have."""
    if found.axis != 1:
        return False
    steps = found.given.ancestry
    layers = [
        *found.mismatch.layers_before,
        *(layer for step in steps if is_module(step.callee) for _, layer in submodules(step.callee)),
    ]
    is_reordered = any(step.callee_name in _KEEP_NO_ORDER for step in steps)
    return not is_reordered and any(is_a(layer, "torch._ConvNd") for layer in layers)


class ChannelAxis(CallRule):
    name = "channel-axis"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if found is None:
            return None
        shape, size = found.given.shape, found.size
        rank = found.axes or len(shape)
        if sample := found.unbatched_input:
            return self._one_sample(mismatch, found, sample)
        if len(shape) == rank > 2 and shape[-1 if found.axis == 1 else 1] == size and not _is_in_order(found):
            return self._wrong_axis(mismatch, found)
        if len(shape) == rank - 1 and size == 1:
            return self._missing_axis(mismatch, found, ".unsqueeze(1)")
        if len(shape) == rank - 1 > 2 and shape[-1] == size:
            return self._missing_axis(mismatch, found, ".movedim(-1, 0).unsqueeze(0)")
        if is_a(mismatch.layer, "torch.RNNBase") and len(shape) == 2 and size == 1:
            return self._missing_axis(mismatch, found, ".unsqueeze(-1)")
        return None

    def _wrong_axis(self, mismatch: CallMismatch, found: SizedLayer) -> Finding:
        given, last = found.given, len(found.given.shape) - 1
        order = [0, last, *range(1, last)] if found.axis == 1 else [0, *range(2, last + 1), 1]
        suffix = ".transpose(1, 2)" if last == 2 else f".permute({', '.join(map(str, order))})"
        slots = {
            "layer": mismatch.name,
            "size": found.size,
            "actual": given.shape[found.axis],
            "wanted": shapes.shape_in_words(given.shape[at] for at in order),
        }
        moves = (step for step in given.ancestry if step.source.is_users and step.callee_name in _MOVING)
        moved = next((step for step in moves if step.text.endswith(suffix)), None)  # the patch would only undo that
        if found.axis == 1:
            headline = say("The input has its {size} channels last, but `{layer}` reads them from axis 1", **slots)
        else:
            headline = say("The input has its {size} features on axis 1, but `{layer}` reads the last axis", **slots)
        return self.finding(
            mismatch,
            headline,
            say("The layer takes the axis of size {actual} for them. It needs the shape {wanted}.", **slots),
            say("Swap the axes with `transpose` or `permute`. A `view` or `reshape` would scramble the values."),
            origins=[
                moved,
                given.given,
                given.packed,
                *[step for step in given.trail if step.write and step.callee_name][:2],
            ],
            patches=[
                changes.make_patch(
                    say("Put the axes in the order {wanted}", **slots),
                    changed_input(found, suffix + ".contiguous()" * (last > 2)),  # a later `view` needs that
                    say("the axis of size {size} holds the channels", **slots),
                )
            ]
            * (moved is None),
            evidence=[shapes.operands_row((given, [1, -1])), shapes.layers_row(mismatch, given)],
            side="value",
            # Only the user knows which axis of their own sequences is time.
            grounds=FITS if moved else TELLTALE | MEASURED.when(found.axis == 1 or not found.is_first),
        )

    def _one_sample(self, mismatch: CallMismatch, found: SizedLayer, sample: Step) -> Finding:
        slots = {"name": sample.brief, "layer": mismatch.name, "size": found.size}
        mend = [builders.appended(sample, ".unsqueeze(0)")]
        return self.finding(
            mismatch,
            say("`{name}` is one sample, without a batch axis", **slots),
            say(
                "Some layers accept that, but `{layer}` reads the first axis as the batch. Its size is right.", **slots
            ),
            say("Make it a batch of one with `unsqueeze(0)`."),
            origins=[sample],
            patches=[changes.make_patch(say("Add the batch axis"), mend, say("the result may have that axis too"))],
            evidence=[shapes.operands_row((found.given, [0]))],
            side="value",
            grounds=TELLTALE | STEP | MEASURED | OTHER_SIDE,
        )

    def _missing_axis(self, mismatch: CallMismatch, found: SizedLayer, suffix: str) -> Finding:
        given = found.given
        slots = {"layer": mismatch.name, "size": found.size, "count": len(given.shape), "code": suffix[1:]}
        mend = changed_input(found, suffix)
        # Arithmetic on the same variable further on needs the axis too, so it is added where the variable comes in.
        named = [step for step in given.ancestry if step.write and not step.scope.function]
        return self.finding(
            mismatch,
            say("The input of `{layer}` lacks an axis for its channels or its batch", **slots),
            say(
                "With only {count} axes it is read as one unbatched sample, whose channels do not match the layer's "
                "{size}.",
                **slots,
            ),
            say("Add the missing dimension with `{code}`.", **slots),
            origins=[given.given, given.packed, *named[-1:], constructor_of(mismatch.case, mismatch.layer)],
            patches=[
                changes.make_patch(say("Add the missing axis"), mend, say("nothing else needs the present shape"))
            ],
            evidence=[shapes.operands_row((given, [0]))],
            side="value",
            grounds=TELLTALE | MEASURED,
        )


@reads(rf"expected input ?{SHAPE} to have (\d{{1,9}}) channels, but got (\d+) channels")
def from_text(_: Logged, found: re.Match[str]) -> Reading:
    slots = {"shape": sizes_in(found[1]), "want": found[2], "have": found[3]}
    headline = say("The convolution expects {want} channels, and its input {shape} has {have}", **slots)
    if sizes_in(found[1])[-1:] == (int(found[2]),):
        why = say("The channels are last, and PyTorch wants them on axis 1.")
        return Reading(
            "channel-axis",
            headline,
            why,
            say("Move them with `permute`, `transpose` or `.movedim(-1, 1)`."),
            "$x.shape",
        )
    if int(found[2]) > 4:
        why = say("The layer before it gives another number, or an axis is missing or in another place.")
        return Reading("channel-count", headline, why, check="$x.shape")
    why = say(
        "The pictures may be grayscale or RGBA in the place of RGB, lack their channel axis, or `in_channels` is wrong."
    )
    return Reading(
        "channel-count",
        headline,
        why,
        say('Convert the pictures, as with `.convert("RGB")`, or set `in_channels`.'),
        "$x.shape",
    )
