"""Inputs whose shape or layout does not fit a layer or an operation."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.names import layer_of, with_names
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say
from dltriage.report import Origin

SHAPE = r"(?:\w+\.Size\()?[\[(]([\d, ]*)[\])]\)?"


def sizes_in(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,18}", text))


@reads(r"view size is not compatible|can not be viewed")
def view(log: Logged, _: Match[str]) -> Reading:
    name = with_names("$viewed", log)
    return Reading(
        "view-not-contiguous",
        say("`{name}` is not contiguous, so `view` cannot reshape it", name=name),
        say("An earlier transpose, permute or slice left it out of order in memory."),
        say("Use `reshape`, or call `.contiguous()` first."),
        f"{name}.is_contiguous()",
    )


@reads(
    r"shapes cannot be multiplied \(\d+x(\d+) and (\d+)x\d+\)|size mismatch, m1: \[\d+ x (\d+)\], m2: \[(\d+) x|"
    r"K_lhs:(\d+) != K_rhs:(\d+)|size mismatch, got input \(\d+\), mat \(\d+x(\d+)\), vec \((\d+)\)|"
    r"^\((\d+) vs (\d+)\)"
)
def width(log: Logged, found: Match[str]) -> Reading | None:
    have, want = [part for part in found.groups() if part]
    if found[9] and "matmul" not in log.stack:
        return None
    if "linear" not in log.stack and log.frames:
        return Reading(
            "tensor-operation",
            say("A matrix product joins {have} columns with {want} rows", have=have, want=want),
            say("The two have to be equal. One operand may need a transpose."),
            check="a.shape, b.shape",
        )
    linears = log.lines_with(r"Linear\(")
    return _layer_size(log, "Linear", have, want, linears if len(linears) == 1 else None)


@reads(r"input_size\. Expected (?P<want>\d+), got (?P<have>\d+)")
@reads(r"inconsistent input_size: got (?P<have>\d+),? expected (?P<want>\d+)")
def recurrent_width(log: Logged, found: Match[str]) -> Reading:
    return _layer_size(log, "RNN", found["have"], found["want"], [])


@reads(r"running_mean should contain (?P<have>\d+) elements not (?P<want>\d+)")
@reads(r"Given normalized_shape=\[(?P<want>\d+)\], .{0,60} input of size ?\[(?:\d+, )*(?P<have>\d+)\]")
def normalized_width(log: Logged, found: Match[str]) -> Reading:
    kind = "BatchNorm" if found[0].startswith("running") else "LayerNorm"
    reading = _layer_size(log, kind, found["have"], found["want"])
    reading.explanation = say("It was built for another size than the layer before it gives, or the axes are swapped.")
    return reading


def _layer_size(log: Logged, kind: str, have: str, want: str, origins: list[Origin] | None = None) -> Reading:
    slots = {"layer": layer_of(log, kind), "have": have, "want": want}
    return Reading(
        "layer-size",
        say("`{layer}` expects {want} input features, and is given {have}", **slots),
        say("Its `in_features` or `input_size` does not fit the layer before it, or a flatten is missing."),
        say("If the input is as you meant it, build the layer with {have} inputs.", **slots),
        "$x.shape",
        log.lines_with(rf"{kind}(\dd)?\({want}\b") if origins is None else origins,
    )


@reads(r"K dim should be equal|mat1 dim 1 must match mat2 dim 0")
def unsized_width(log: Logged, _: Match[str]) -> Reading:
    headline = say("`{layer}` is given another number of input features than it expects", layer=layer_of(log, "Linear"))
    return Reading(
        "layer-size", headline, say("Its `in_features` does not fit the last axis of its input."), check="$x.shape"
    )


@reads(rf"expected input ?{SHAPE} to have (\d{{1,9}}) channels, but got (\d+) channels")
def channels(_: Logged, found: Match[str]) -> Reading:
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
    why = say(
        "The pictures may be grayscale or RGBA in the place of RGB, lack their channel axis, or `in_channels` is wrong."
    )
    return Reading("channel-count", headline, why, say("Convert the pictures, or set `in_channels`."), "$x.shape")


@reads(r"shape '\[([-\d, ]+)\]' is invalid for input of size (\d+)")
def reshaped(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "hard-coded-view",
        say("{count} elements cannot be viewed or reshaped as ({shape})", count=found[2], shape=found[1]),
        say("A size is hard-coded, and the input has another: other pictures or layers, or a short last batch."),
        say("Take the sizes from the tensor, as `x.flatten(1)` does, and fit the next layer to them."),
        "$viewed.shape",
    )


@reads(rf"Expected more than 1 value per channel when training, got input size {SHAPE}")
def batch_of_one(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "batchnorm-batch-of-one",
        say("A BatchNorm layer is given a batch of one sample in training: {shape}", shape=sizes_in(found[1])),
        say("It is usually the last batch, and no variance can be computed from one value."),
        say("In training set `drop_last=True`. In evaluation call `model.eval()`."),
        "len(dataset) % batch_size, $model.training",
    )


@reads(rf"Expected hidden(?:\[\d\])? size {SHAPE}, got {SHAPE}")
def hidden(log: Logged, found: Match[str]) -> Reading:
    want, have = sizes_in(found[1]), sizes_in(found[2])
    why = say("The first axis has to be the number of layers times the directions, and the last the hidden size.")
    if want[1:2] != have[1:2]:
        why = say("Its batch size differs from the input's: the last batch is short, or `batch_first` is wrong.")
    headline = say("The hidden state is {have}, and the recurrent layer needs {want}", have=have, want=want)
    return Reading(
        "rnn-hidden-state",
        headline,
        why,
        say("Size the state from the input of each step."),
        f"$x.shape, {layer_of(log, 'rnn')}.batch_first",
    )


@reads(
    r"Sizes of tensors must match except in dimension \d+\. (?:Expected size|Got) (\d{1,18}) (?:but got size|"
    r"and) (\d{1,18})"
)
def joined(_: Logged, found: Match[str]) -> Reading:
    headline = say("`cat` joins tensors of sizes {first} and {second}", first=found[1], second=found[2])
    if abs(int(found[1]) - int(found[2])) == 1 and "except in dimension 0" not in found[0]:
        why = say("In a skip connection, pooling rounds an odd size down, and upsampling does not bring it back.")
        return Reading(
            "odd-size-skip",
            headline,
            why,
            say("Pad or interpolate to the skip's size, or use inputs divisible by the total stride."),
            "$first.shape, $second.shape",
        )
    return Reading(
        "tensor-operation",
        headline,
        say("All axes but the joined one have to be equal."),
        check="[part.shape for part in parts]",
    )
