"""Labels and inputs of the wrong dtype."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.dtypes.half_weights_scaled import UNSCALE
from dltriage.causes.logs.devices import on_two_devices
from dltriage.causes.logs.reading import Reading, reads
from dltriage.judge.hypothesis import CONTRACT
from dltriage.messages import say


@reads(
    r"[Ee]xpected (?:object of )?scalar type Long but (?:found|got scalar type) (\w+)|"
    r"scalar types?:? Long(?:, Int)?; but got (?:torch\.)?(?:cuda\.)?(\w+)|"
    r"target dtype to be Long.* got (\w+)|(?:nll_loss\w*)\" not implemented for '(\w+)'|indices must be long|"
    r"one_hot is only applicable to index tensor|Expected dtype int(?:32/int)?64 for index",
)
def label_dtype(log: Logged, found: Match[str]) -> Reading | None:
    if found[1] and log.was_raised_in(r"\b(linear|conv\dd|addmm|matmul|bmm|mm)\("):  # there it is the input's own dtype
        return None
    have = next(filter(None, found.groups()), "float")
    return Reading(
        "label-dtype",
        say("Labels or ids are {have}, and have to be integers: int64 (long)", have=have),
        say("`torch.Tensor(...)` makes floats, and so does a table with missing values."),
        say("If they are whole numbers, convert them with `.long()`."),
        "$ids.dtype" if found[2] else "$labels.dtype",
        grounds=CONTRACT,
    )


@reads(r"Found dtype (\w+) but expected Float|result type Float can't be cast to the desired output type (\w+)")
def target_dtype(log: Logged, found: Match[str]) -> Reading:
    if found[2] and log.frames and not log.was_raised_in("(?i)loss|entropy|crit"):
        return Reading(
            "input-dtype",
            say("An operation in place gives floats, and its tensor is {have}", have=found[2]),
            say("`/=`, `+=` and methods that end in `_` cannot change a tensor's dtype."),
            say("Convert it with `.float()` first."),
            "x.dtype",
        )
    headline = say("The targets are {have}, and the loss needs them as float32", have=found[1] or found[2])
    why = say("BCE and the regression losses take targets of the predictions' dtype.")
    return Reading("label-dtype", headline, why, say("Convert them with `.float()`."), "$target.dtype")


@reads(r"floating point type for target with class probabilities, got (\w+)")
def probabilities_dtype(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "label-dtype",
        say("The targets are {have}, and have the shape of the logits", have=found[1]),
        say(
            "Cross-entropy takes such targets for probabilities. They may be one-hot rows, or the logits lack an axis."
        ),
        say("For one class in each row, use `argmax(1)`. For several, use `BCEWithLogitsLoss` and `.float()`."),
        "$output.shape, $target.shape, $target.dtype",
    )


@reads(
    r"same dtype, but got:? (\S+) (?:and|!=) ([\w:]+)|[Ee]xpected (?:object of )?scalar type (\w+) but (?:found|"
    r"got scalar type) (\w+)|"
    r"Input type \(([^)]+)\) and (?:weight|bias) type \(([^)]+)\)|Expected k(\w+), but got k(\w+)|"
    r"retrieve \((\w+)\) does not match the type of data \((\w+)\)|"
    r"input dtype \((\S+)\) does not match weight dtype \((\S+)\)"
)
def dtypes(log: Logged, found: Match[str]) -> Reading:
    first, second = [part for part in found.groups() if part]
    is_input_on_gpu, are_weights_on_gpu = (bool(re.search("(?i)cuda|mps", name)) for name in (first, second))
    if is_input_on_gpu != are_weights_on_gpu:
        return on_two_devices(log, is_model_on_cpu=is_input_on_gpu)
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
        "$x.dtype, next($model.parameters()).dtype",
    )


@reads(UNSCALE)
def half_weights(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "half-weights-scaled",
        say("The trained weights are float16, and mixed precision trains float32 ones"),
        say("It computes in half precision by itself. In float16 weights, small updates would be rounded away."),
        say("Keep the model in float32, and leave half precision to `fp16=True` or autocast."),
        "{p.dtype for p in $model.parameters() if p.requires_grad}",
    )
