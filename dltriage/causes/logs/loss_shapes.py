"""Targets whose shape does not fit the predictions."""

from __future__ import annotations

from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.causes.logs.shapes import SHAPE, sizes_in
from dltriage.messages import say


@reads(r"Expected input batch_size \((\d+)\) to match target batch_size \((\d+)\)")
def batch_sizes(log: Logged, found: Match[str]) -> Reading:
    outputs, targets = int(found[1]), int(found[2])
    if "transformers" in log.stack and 0 < outputs < targets and targets % outputs == 0:
        return Reading(
            "loss-shapes",
            say("The loss is given {outputs} predictions for {targets} targets", outputs=outputs, targets=targets),
            say(
                "The model flattens its labels, so each sample has {count}: one-hot or multi-label rows, or one label "
                "for each token.",
                count=targets // outputs,
            ),
            say("Give one class number for each sample, or choose the `problem_type` or the head that fits them."),
            "$labels.shape, $model.config.num_labels",
        )
    return Reading(
        "hard-coded-view",
        say("The loss is given {outputs} predictions for {targets} targets", outputs=found[1], targets=found[2]),
        say("An earlier `view(-1, N)` or reshape has changed the batch size, or only one of the two was flattened."),
        say("Keep the batch axis when flattening: `x.view(x.size(0), -1)`."),
        "$output.shape, $target.shape",
        log.lines_with(r"(view|reshape)\(-1"),
    )


@reads(
    rf"[Tt]arget size \(?{SHAPE}\)? (?:must be the same as|that is different to the) input size \(?{SHAPE}|"
    rf"Expected target size {SHAPE}, got {SHAPE}|multi-target not supported|"
    r"spatial targets supported.{0,40} targets of (?:dimension: 4|size[: ]+\[(?:\d+, ){3})"
)
def loss_shapes(_: Logged, found: Match[str]) -> Reading:
    headline, check = say("The targets have an axis too many for this loss"), "$output.shape, $target.shape"
    why = say("Cross-entropy takes class numbers, not one-hot rows or a column. Use `squeeze(1)` or `argmax(1)`.")
    if found[1] is not None:
        headline = say(
            "The predictions are {have}, but the targets are {want}", have=sizes_in(found[2]), want=sizes_in(found[1])
        )
        why = say(
            "This loss needs both in the same shape. An axis of size 1 is mended by `unsqueeze(1)` or `squeeze(1)`."
        )
    elif found[3] is not None:
        headline = say(
            "The loss expects targets of {want}, and they are {have}", want=sizes_in(found[3]), have=sizes_in(found[4])
        )
        why = say(
            "It reads the classes from axis 1 of the logits. Transpose `(B, T, C)` logits, or flatten both tensors."
        )
    return Reading("loss-shapes", headline, why, check=check)


@reads(r"only batches of spatial targets|batch or spatial sizes don't match|size mismatch \(got input: .*, target:")
def pixel_shapes(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "loss-shapes",
        say("The targets do not have one class for each position of the predictions"),
        say("For logits of `(B, C, H, W)`, the loss needs targets of `(B, H, W)`, with the same height and width."),
        say("Resize the logits to the masks. For one class for each picture, pool or flatten before the last layer."),
        "$output.shape, $target.shape",
    )
