"""Samples that cannot be fetched or batched."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say


@reads(r"each tensor to be equal size, but got \[([\d, ]*)\] at entry (\d+) and \[([\d, ]*)\] at entry (\d+)")
def ragged(log: Logged, found: Match[str]) -> Reading | None:
    if log.was_raised_in(r"stack\(") and not log.in_worker and not re.search("(?i)collat|dataloader", log.stack):
        return None
    headline = say(
        "Two samples of a batch have different shapes: [{first}] and [{second}]", first=found[1], second=found[3]
    )
    first, second = found[1].split(", "), found[3].split(", ")
    check = "{tuple(dataset[i][0].shape) for i in range(len(dataset))}"
    if len(first) == 3 and first[1:] == second[1:] and {first[0], second[0]} <= {"1", "3", "4"}:
        why = say("A picture with other channels, grayscale or RGBA, lies among the RGB ones.")
        return Reading("gray-picture", headline, why, say('Open each with `.convert("RGB")`.'), check)
    why = say("The default collate function stacks the samples as they are.")
    return Reading(
        "ragged-samples",
        headline,
        why,
        say("Pad them in a `collate_fn`, or truncate or resize them to one size."),
        check,
    )


@reads(
    r"each element in list of batch should be of equal size|resize storage that is not resizable|"
    r"expected sequence of length (\d+) at dim \d+ \(got (\d+)\)",
)
def uneven(log: Logged, found: Match[str]) -> Reading:
    headline = say("The samples of a batch differ in length")
    if found[1]:
        headline = say("The samples of a batch differ in length: {first} and {second}", first=found[1], second=found[2])
    if "transformers" in log.stack:
        return _column_reading(headline)
    return Reading(
        "ragged-samples",
        headline,
        say("They are batched as they are."),
        say("Pad them in a `collate_fn`, or resize them."),
        "dataset[0], dataset[1]",
    )


def _column_reading(headline: str) -> Reading:
    why = say("A column is not padded, or holds text. `DataCollatorWithPadding` pads the inputs, and not the labels.")
    advice = say("Use the collator for your task, and remove the text columns.")
    return Reading("collator-column", headline, why, advice, "dataset[0], dataset[1]")


def _column_named(message: str) -> str:
    found = re.search(r"features \(`?([^`\s]+)`? in this case", message)
    return found[1] if found else ""


@reads(r"Unable to create tensor, you should")
def any_column(log: Logged, _: Match[str]) -> Reading:
    """This message suggests padding whatever went wrong. Only the error before it tells."""
    if column := _column_named(log.text):
        return _column_reading(say("The column `{column}` cannot be turned into a tensor", column=column))
    return _column_reading(say("A column cannot be turned into a tensor"))


@reads(
    r"(?:too many dimensions|invalid data type) '(?:numpy\.)?str_?'|must be real number, not str|"
    r"'str' object cannot be interpreted as an integer|(?P<none>infer dtype of NoneType|real number, not NoneType|"
    r"'NoneType' object cannot be interpreted as an integer)"
)
def no_numbers(log: Logged, found: Match[str]) -> Reading | None:
    if not log.was_raised_in(r"as_tensor|convert_to_tensors|data_collator") and "create tensor" not in log.raised_as:
        return None
    column = _column_named(log.raised_as)
    check = f"set(map(type, dataset[{column!r}]))" if column else "dataset[0], dataset[1]"
    why = say("Only numbers can become a tensor. Padding is not the problem.")
    if found["none"]:
        headline = say("Some rows have no value, and None cannot become a tensor")
        why = say("An empty cell of a table is read as None. Padding is not the problem.")
        advice = say("Fill those rows in, or filter them out.")
    elif column.startswith("label") or re.search(r"""["']label""", log.frames[-1].code if log.frames else ""):
        headline = say("The labels are strings, and were never turned into integer ids")
        advice = say("Map the names to ids in the data, for example with `class_encode_column`.")
    else:
        headline = say("A column holds strings")
        if column:
            headline = say("The column `{column}` holds strings", column=column)
        advice = say("Remove the raw text after tokenizing, and map names to ids.")
    return Reading("collator-column", headline, why, advice, check)


@reads(r"batch must contain tensors.*found <class 'NoneType'>|expected Tensor as element \d+ .{0,20}got NoneType")
def none_sample(log: Logged, found: Match[str]) -> Reading | None:
    if found[0].startswith("expected") and "collate" not in log.stack:  # a later sample, when the first is a tensor
        return None
    why = say("`__getitem__` lacks a `return` on some path, or a file could not be read.")
    return Reading(
        "none-sample",
        say("The dataset gives None for a sample, or for a part of one"),
        why,
        check="[i for i in range(len(dataset)) if dataset[i] is None]",
    )


@reads(r"^\d+\b")
def pandas_index(log: Logged, found: Match[str]) -> Reading | None:
    is_sample = any(frame.is_users and frame.function.endswith("__getitem__") for frame in log.frames)
    if log.type != "KeyError" or "pandas" not in log.stack or not is_sample:
        return None
    return Reading(
        "pandas-index",
        say("The pandas table has no row labelled {key}, hence the `KeyError`", key=found[0]),
        say("A split or a filter keeps the old index labels, with gaps, while a DataLoader counts from 0."),
        say("Use `.iloc`, or call `reset_index(drop=True)` after the split."),
        "$table.index[:10]",
    )


@reads(
    r"Length of all samples has to be greater than 0|sequence length to be larger than 0|Tensor holds no memory|"
    r"meta data must be valid|has a size of 0|to have non-zero size|tensor of 0 elements|numel\(\) == 0"
)
def empty(_: Logged, __: Match[str]) -> Reading:
    why = say("A sequence of length 0, a sample without targets, or a batch with no rows has reached it.")
    return Reading(
        "empty-sample",
        say("An operation is given an empty tensor"),
        why,
        say("Find the empty samples, and filter them out or give them a token."),
        "$x.shape",
    )
