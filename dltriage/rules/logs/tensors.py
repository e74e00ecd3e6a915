"""Shapes, layouts, dtypes and devices."""

from __future__ import annotations

import ast
import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.history import syntax
from dltriage.messages import say, shorten
from dltriage.report import Evidence
from dltriage.rules.logs.reading import Reading, argument_of, calls_in, layer_of, reads

_SHAPE = r"(?:\w+\.Size\()?[\[(]([\d, ]*)[\])]\)?"
_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "bytes": 1}


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,18}", text))


@reads(r"view size is not compatible|can not be viewed")
def view(log: Logged, _: Match[str]) -> Reading:
    calls = [call for call in calls_in(log.site.code if log.site else "") if syntax.callee_name(call) == "view"]
    owners = {ast.unparse(call.func.value) for call in calls if isinstance(call.func, ast.Attribute)}
    name = shorten(owners.pop(), 48) if len(owners) == 1 else "tensor"
    return Reading(
        "view-not-contiguous",
        say("`{name}` is not contiguous, so `view` cannot reshape it", name=name),
        say("An earlier transpose, permute or slice left it out of order in memory."),
        say("Use `reshape`, or call `.contiguous()` first."),
        f"{name}.is_contiguous()",
    )


@reads(
    r"shapes cannot be multiplied \(\d+x(\d+) and (\d+)x\d+\)|size mismatch, m1: \[\d+ x (\d+)\], m2: \[(\d+) x|"
    r"K_lhs:(\d+) != K_rhs:(\d+)|input_size\. Expected (?P<want>\d+), got (\d+)|^\((\d+) vs (\d+)\)"
)
def width(log: Logged, found: Match[str]) -> Reading | None:
    have, want = [part for part in found.groups() if part][:: -1 if found["want"] else 1]
    if found[9] and "matmul" not in log.stack:
        return None
    slots = {
        "layer": layer_of(log, "Linear" if "linear" in log.stack else say("the layer")),
        "have": have,
        "want": want,
    }
    if "linear" not in log.stack and not found["want"] and log.frames:
        return Reading(
            "tensor-operation",
            say("A matrix product joins {have} columns with {want} rows", **slots),
            say("The two have to be equal. One operand may need a transpose."),
            check="a.shape, b.shape",
        )
    return Reading(
        "layer-size",
        say("`{layer}` expects {want} input features, and is given {have}", **slots),
        say("Its `in_features` or `input_size` does not fit the layer before it, or a flatten is missing."),
        say("If the input is as you meant it, build the layer with {have} inputs.", **slots),
        f"{argument_of(log, 0, 'x', str(slots['layer']))}.shape",
        log.lines_with(r"Linear\(")[:1]
        if len(log.lines_with(r"Linear\(")) == 1
        else log.lines_with(rf"Linear\({want}\b"),
    )


@reads(r"K dim should be equal")
def unsized_width(log: Logged, _: Match[str]) -> Reading:
    headline = say("`{layer}` is given another number of input features than it expects", layer=layer_of(log, "Linear"))
    return Reading(
        "layer-size", headline, say("Its `in_features` does not fit the last axis of its input."), check="x.shape"
    )


@reads(rf"expected input ?{_SHAPE} to have (\d{{1,9}}) channels, but got (\d+) channels")
def channels(_: Logged, found: Match[str]) -> Reading:
    slots = {"shape": _sizes(found[1]), "want": found[2], "have": found[3]}
    headline = say("The convolution expects {want} channels, and its input {shape} has {have}", **slots)
    if _sizes(found[1])[-1:] == (int(found[2]),):
        why = say("The channels are last, and PyTorch wants them on axis 1.")
        return Reading(
            "channel-axis", headline, why, say("Move them with `permute`, `transpose` or `.movedim(-1, 1)`."), "x.shape"
        )
    why = say(
        "The pictures may be grayscale or RGBA in the place of RGB, lack their channel axis, or `in_channels` is wrong."
    )
    return Reading("channel-count", headline, why, say("Convert the pictures, or set `in_channels`."), "x.shape")


@reads(r"shape '\[([-\d, ]+)\]' is invalid for input of size (\d+)")
def reshaped(log: Logged, found: Match[str]) -> Reading:
    return Reading(
        "hard-coded-view",
        say("{count} elements cannot be viewed or reshaped as ({shape})", count=found[2], shape=found[1]),
        say("A size is hard-coded, and the input has another: other pictures or layers, or a short last batch."),
        say("Take the sizes from the tensor, as `x.flatten(1)` does, and fit the next layer to them."),
        "x.shape",
    )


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
            "labels.shape, model.config.num_labels",
        )
    return Reading(
        "hard-coded-view",
        say("The loss is given {outputs} predictions for {targets} targets", outputs=found[1], targets=found[2]),
        say("An earlier `view(-1, N)` or reshape has changed the batch size, or only one of the two was flattened."),
        say("Keep the batch axis when flattening: `x.view(x.size(0), -1)`."),
        "x.shape, output.shape, target.shape",
        log.lines_with(r"(view|reshape)\(-1"),
    )


@reads(
    rf"[Tt]arget size \(?{_SHAPE}\)? (?:must be the same as|that is different to the) input size \(?{_SHAPE}|"
    rf"Expected target size {_SHAPE}, got {_SHAPE}|multi-target not supported|only batches of spatial targets"
)
def loss_shapes(_: Logged, found: Match[str]) -> Reading:
    headline, check = say("The targets have an axis too many for this loss"), "output.shape, target.shape"
    why = say("Cross-entropy takes class numbers, not one-hot rows or a column. Use `squeeze(1)` or `argmax(1)`.")
    if found[1] is not None:
        headline = say(
            "The predictions are {have}, but the targets are {want}", have=_sizes(found[2]), want=_sizes(found[1])
        )
        why = say(
            "This loss needs both in the same shape. An axis of size 1 is mended by `unsqueeze(1)` or `squeeze(1)`."
        )
    elif found[3] is not None:
        headline = say(
            "The loss expects targets of {want}, and they are {have}", want=_sizes(found[3]), have=_sizes(found[4])
        )
        why = say(
            "It reads the classes from axis 1 of the logits. Transpose `(B, T, C)` logits, or flatten both tensors."
        )
    return Reading("loss-shapes", headline, why, check=check)


@reads(rf"Expected more than 1 value per channel when training, got input size {_SHAPE}")
def batch_of_one(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "batchnorm-batch-of-one",
        say("A BatchNorm layer is given a batch of one sample in training: {shape}", shape=_sizes(found[1])),
        say("It is usually the last batch, and no variance can be computed from one value."),
        say("In training set `drop_last=True`. In evaluation call `model.eval()`."),
        "len(dataset) % batch_size, model.training",
    )


@reads(rf"Expected hidden(?:\[\d\])? size {_SHAPE}, got {_SHAPE}")
def hidden(_: Logged, found: Match[str]) -> Reading:
    want, have = _sizes(found[1]), _sizes(found[2])
    why = say("The first axis has to be the number of layers times the directions, and the last the hidden size.")
    if want[1:2] != have[1:2]:
        why = say("Its batch size differs from the input's: the last batch is short, or `batch_first` is wrong.")
    headline = say("The hidden state is {have}, and the recurrent layer needs {want}", have=have, want=want)
    return Reading(
        "rnn-hidden-state",
        headline,
        why,
        say("Size the state from the input of each step."),
        "x.shape, rnn.batch_first",
    )


@reads(
    r"Sizes of tensors must match except in dimension \d+\. (?:Expected size|Got) (\d{1,18}) (?:but got size|"
    r"and) (\d{1,18})"
)
def joined(_: Logged, found: Match[str]) -> Reading:
    headline = say("`cat` joins tensors of sizes {first} and {second}", first=found[1], second=found[2])
    if abs(int(found[1]) - int(found[2])) == 1:
        why = say("In a skip connection, pooling rounds an odd size down, and upsampling does not bring it back.")
        return Reading(
            "odd-size-skip",
            headline,
            why,
            say("Pad or interpolate to the skip's size, or use inputs divisible by the total stride."),
            "x.shape, skip.shape",
        )
    return Reading(
        "tensor-operation",
        headline,
        say("All axes but the joined one have to be equal."),
        check="[part.shape for part in parts]",
    )


@reads(
    r"expected scalar type Long but found (\w+)|scalar types: Long, Int; but got (?:torch\.)?(?:cuda\.)?(\w+)|"
    r"target dtype to be Long.* got (\w+)|(?:nll_loss\w*)\" not implemented for '(\w+)'|indices must be long",
    55,
)
def label_dtype(_: Logged, found: Match[str]) -> Reading:
    have = next(filter(None, found.groups()), "float")
    return Reading(
        "label-dtype",
        say("Labels or ids are {have}, and have to be integers: int64 (long)", have=have),
        say("`torch.Tensor(...)` makes floats, and so does a table with missing values."),
        say("If they are whole numbers, convert them with `.long()`."),
        "labels.dtype",
    )


@reads(r"Found dtype (\w+) but expected Float|result type Float can't be cast to the desired output type (\w+)", 55)
def target_dtype(_: Logged, found: Match[str]) -> Reading:
    headline = say("The targets are {have}, and the loss needs them as float32", have=found[1] or found[2])
    why = say("BCE and the regression losses take targets of the predictions' dtype.")
    return Reading("label-dtype", headline, why, say("Convert them with `.float()`."), "target.dtype")


@reads(
    r"same dtype, but got:? (\S+) (?:and|!=) ([\w:]+)|[Ee]xpected (?:object of )?scalar type (\w+) but (?:found|"
    r"got scalar type) (\w+)|"
    r"Input type \(([^)]+)\) and (?:weight|bias) type \(([^)]+)\)|Expected k(\w+), but got k(\w+)|"
    r"retrieve \((\w+)\) does not match the type of data \((\w+)\)"
)
def dtypes(log: Logged, found: Match[str]) -> Reading:
    first, second = [part for part in found.groups() if part]
    if ("cuda" in first) != ("cuda" in second):
        return _devices(log, is_model_on_cpu="cuda" in first)
    why = say("Nothing converts the data to the dtype of the weights. Pictures come as uint8.")
    if re.search("(?i)double|64", first + second):
        why = say("NumPy and pandas make float64 (double), and models are float32.")
    elif re.search("(?i)half|16", first + second):
        why = say("One side is in half precision, and no autocast reconciles them here.")
    return Reading(
        "input-dtype",
        say("The data and the weights have different dtypes: {first} and {second}", first=first, second=second),
        why,
        say("Convert the data to the model's dtype, as with `.float()`."),
        "x.dtype, next(model.parameters()).dtype",
    )


@reads(
    r"tensors to be on the same device|not at the same device|Expected object of (?:device type|backend)|"
    r"indices should be either on cpu"
)
def devices(log: Logged, _: Match[str]) -> Reading:
    return _devices(log, is_model_on_cpu=False)


def _devices(log: Logged, is_model_on_cpu: bool) -> Reading:
    check = "x.device, {weight.device for weight in model.parameters()}"
    if is_model_on_cpu:
        why = say("The model was not moved, or keeps the layer in a plain list and not in a `ModuleList`.")
        return Reading(
            "layer-on-cpu",
            say("A layer is on the CPU, and its input on the GPU (cuda)"),
            why,
            say("Call `model.to(device)`."),
            check,
        )
    return Reading(
        "tensor-on-cpu",
        say("The operands are on different devices, such as the CPU and the GPU (cuda)"),
        say(
            "An input or a layer was not moved, the result of `.to(device)` was discarded, or `forward` makes a new "
            "tensor."
        ),
        say("Assign `x = x.to(device)`, and make new tensors with `device=`."),
        check,
        log.lines_with(r"^\s*\w+\.(to\(|cuda\()"),
    )


@reads(r"device type tensor to numpy|numpy\(\) on (?:Tensor|Variable) that requires grad")
def to_numpy(_: Logged, found: Match[str]) -> Reading:
    headline = say("NumPy is given a tensor that requires a gradient")
    if "device" in found[0]:
        headline = say("NumPy is given a tensor that is on the GPU (cuda)")
    why = say("scikit-learn, pandas and matplotlib convert whatever they are given, and read only plain host memory.")
    return Reading(
        "tensor-to-numpy",
        headline,
        why,
        say("Pass `.detach().cpu()`, or `.item()` for one number."),
        "x.device, x.requires_grad",
    )


@reads(
    r"(?:CUDA|HIP|MPS backend) out of memory|(?i:CUDA error: out of memory|cudaErrorMemoryAllocation)|"
    r"Out of memory error on GPU",
    60,
)
def out_of_memory(log: Logged, _: Match[str]) -> Reading:
    def size(pattern: str) -> tuple[str, float]:
        found = re.search(pattern.replace("SIZE", r"(\d{1,15}(?:\.\d+)?) ?(KiB|MiB|GiB|bytes)"), log.text)
        parts = [part for part in found.groups() if part] if found else []
        return (" ".join(parts), float(parts[0]) * _UNITS[parts[1]]) if parts else ("?", 0)

    asked, total = size("allocate SIZE"), size("capac[it]+y of SIZE|SIZE total capacity")
    free, held = size("SIZE (?:is )?free"), size("SIZE (?:is allocated by PyTorch|already allocated)")
    unused = size("SIZE is reserved by PyTorch but unallocated")
    slots = {"asked": asked[0], "total": total[0], "free": free[0], "held": held[0], "unused": unused[0]}
    why = say(
        "The memory is full of weights, optimizer state, activations or tensors that were kept with their graphs."
    )
    advice = say(
        "Use a smaller batch, mixed precision or gradient checkpointing. Evaluate under `no_grad`, and store "
        "`loss.item()`."
    )
    if asked[1] > total[1] > 0:
        why = say("That one tensor is larger than the whole GPU, so no allocator setting and no freeing can help.")
        advice = say("Shrink the batch or the sequence. For attention scores, use `scaled_dot_product_attention`.")
    elif held[1] and total[1] - free[1] - held[1] - unused[1] > total[1] / 2 and "reserved in total" not in log.text:
        why = say("PyTorch holds only {held} of it, so other processes use most of this GPU.", **slots)
        advice = say("Find them with `nvidia-smi`, and stop them or choose another GPU.")
    elif unused[1] > max(asked[1], total[1] / 8):
        why = say("{unused} is reserved and not in use, so the memory is fragmented.", **slots)
        advice = say("Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`, or use batches of equal size.")
    figures = say("{asked} was asked for. Of {total} in total, {free} was free and PyTorch held {held}.", **slots)
    return Reading(
        "out-of-memory",
        say("The GPU ran out of memory"),
        why,
        advice,
        "torch.cuda.memory_summary()",
        evidence=[Evidence(say("Memory"), figures)] * bool(asked[1]),
    )


@reads(r"", 1)
def any_operation(log: Logged, _: Match[str]) -> Reading | None:
    is_about_tensors = re.search(r"(?i)\btensors?\b|dimension|dtype", log.error.message)
    is_frameworks = re.search(r"\b(torch|paddle|oneflow)[/\\]", log.stack) or log.type == "RuntimeError"
    if log.kind != "exception" or not is_about_tensors or not is_frameworks:
        return None
    return Reading(
        "tensor-operation",
        say("A tensor operation refused its operands"),
        say("No known cause fits, and the log does not show the operands."),
        check="[(x.shape, x.dtype, x.device) for x in operands]",
        evidence=[Evidence(say("Error"), shorten(log.error.message, 200))],
        is_guess=True,
    )
