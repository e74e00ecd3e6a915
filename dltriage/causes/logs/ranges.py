"""Labels, indices and probabilities that are out of range."""

from __future__ import annotations

from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.judge.hypothesis import FITS, STEP
from dltriage.messages import say

LABEL = r"Target (-?\d+) is out of bounds|label value\((-?\d+)\) not equal to ignore_index"


@reads(LABEL)
def label(log: Logged, found: Match[str]) -> Reading:
    value = found[1] or found[2]
    if value.startswith("-") or value == "255":
        return Reading(
            "label-marker-not-ignored",
            say("Label {value} is not a class, and the loss does not ignore it", value=value),
            say(
                "{value} usually marks padding or void. A loss skips only its `ignore_index`, which is -100 unless it "
                "is set.",
                value=value,
            ),
            say(
                "Pad the labels with -100, or set `ignore_index={value}`. If 255 is the foreground of a mask, map it "
                "to 1.",
                value=value,
            )
            if value == "255"
            else say(
                "Pad the labels with -100, or set `ignore_index={value}`. transformers ignores only -100.", value=value
            ),
            f"($labels == {value}).sum(), $labels.unique()",
            log.lines_with(rf"(?i)(pad|ignor|fill|label).*[=(\[ ]{value}\b(?!\]\])|\[{value}\] *\*"),
        )
    return Reading(
        "label-out-of-range",
        say("Label {value} is out of range: the model has at most {value} classes, numbered from 0", value=value),
        say("The labels may start at 1, or the head (`num_labels`, `out_features`) may have too few outputs."),
        say("Number the classes from 0, and give the head one output for each."),
        "$labels.min(), $labels.max(), $logits.shape",
        log.lines_with(r"num_labels|num_classes"),
    )


@reads(r"Class values must be|label should not be out of bounds|cur_target < n_classes|^target out of range")
def unnamed_label(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "label-out-of-range",
        say("A label is out of range: it is negative, or not below the number of classes"),
        say("The labels may start at 1 or hold a padding value such as -100, or `num_classes` may be too small."),
        check="$labels.min(), $labels.max()",
    )


@reads(r"index out of range in self|INDICES element is out of DATA bounds|tried to access index")
def selected(log: Logged, found: Match[str]) -> Reading | None:
    """`index_select` shares its wording with the embeddings that are built on it."""
    if found[0].endswith("self") and not log.was_raised_in(r"index_(select|add|copy)"):
        return None
    return Reading(
        "index-out-of-range",
        say("An index is out of range for the tensor that it selects from"),
        say("The index may belong to another tensor or axis, or rows were removed without renumbering."),
        check="index.min(), index.max()",
        grounds=FITS | STEP,
    )


@reads(r"index (-?\d{1,18}) is out of bounds for dimension (\d+) with size (\d{1,18})")
def index(_: Logged, found: Match[str]) -> Reading:
    slots = {"value": found[1], "axis": found[2], "size": found[3], "last": int(found[3]) - 1}
    rule, why = (
        "index-out-of-range",
        say("The index may belong to another tensor or axis, or rows were removed without renumbering."),
    )
    if found[1] == "-100":
        rule, why = (
            "marker-as-index",
            say("-100 marks ignored labels. Replace it before `gather`, and mask those positions afterwards."),
        )
    elif found[1] == found[3]:
        rule, why = (
            "index-off-by-one",
            say("It is off by one: the last position is {last}, as counting starts at 0.", **slots),
        )
    return Reading(
        rule,
        say("Index {value} is out of range for axis {axis}, which has {size} entries", **slots),
        why,
        check="index.min(), index.max()",
    )


@reads(r"all elements of (input|target) should be between 0 and 1|input value should be between 0~1")
def probability(_: Logged, found: Match[str]) -> Reading:
    if found[1] == "target":
        why = say("They may be class numbers, a mask of 0 and 255, or -1 and 1.")
        return Reading(
            "bce-target-range",
            say("The targets of `BCELoss` are not all between 0 and 1"),
            why,
            check="$target.unique()",
        )
    return Reading(
        "logits-as-probabilities",
        say("`BCELoss` is given values that are not probabilities between 0 and 1"),
        say("They are raw logits without a sigmoid, or they are NaN."),
        say("For logits, use `BCEWithLogitsLoss`."),
        "$output.min(), $output.max(), $output.isnan().any()",
    )


@reads(r"probability tensor contains|invalid multinomial distribution|distribution Categorical.*values:.*\bnan\b")
def sampling(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "not-finite",
        say("Sampling is given NaN, infinite or negative probabilities"),
        say("Usual causes are a temperature of 0, a softmax row that is fully masked, and overflow in half precision."),
        say("For a temperature of 0, decode greedily. For float16, try bfloat16 or float32."),
        "logits.isnan().any(), logits.isinf().all(-1).any()",
    )
