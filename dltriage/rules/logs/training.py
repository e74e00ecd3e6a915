"""Autograd, data loading and transformers."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.messages import say
from dltriage.rules.logs.reading import Reading, reads
from dltriage.rules.transformers.renamed_keyword import RENAMED


@reads(r"modified by an inplace operation(?:: \[\S+ (\[[\d, ]*\])\](?:, which is output \d+ of (\w+))?)?")
def in_place(log: Logged, found: Match[str]) -> Reading:
    maker = (found[2] or "").partition("Backward")[0]
    slots = {"shape": found[1] or "", "maker": maker}
    check = "torch.autograd.set_detect_anomaly(True)"
    if maker in ("AsStrided", "T"):
        headline = say("A weight of shape {shape} was changed in place before its `backward`", **slots)
        why = say("An `optimizer.step()` probably lies between the forward pass and this backward pass.")
        return Reading(
            "stepped-before-backward",
            headline,
            why,
            say("Call every `backward` before the step, or compute the loss again after it."),
            check,
        )
    return Reading(
        "changed-in-place",
        say("The output of `{maker}` {shape} was changed in place before `backward`", **slots)
        if maker
        else say("A tensor that `backward` needs was changed in place"),
        say("Look for `+=`, `x[i] = `, a method that ends in `_`, `inplace=True` or an optimizer step after it."),
        say("Write that operation out of place, as `x = x + y`, or `clone()` first."),
        check,
        log.lines_with(r"inplace=True"),
    )


@reads(r"backward through the graph a second time")
def twice(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "backward-twice",
        say("`backward` runs a second time through a graph that was already freed"),
        say("A hidden state, a cached output or a running total carries its graph into the next step."),
        say("`detach()` it between the steps. `retain_graph=True` usually only hides this."),
        "state.grad_fn",
    )


@reads(r"does not require grad and does not have a grad_fn")
def no_gradient(log: Logged, _: Match[str]) -> Reading:
    return Reading(
        "graph-cut",
        say("The loss has no gradient"),
        say(
            "`argmax`, `.item()`, `.detach()`, `torch.tensor(...)` or `no_grad` cut the graph, or every weight is "
            "frozen."
        ),
        say("Compute the loss from the model's outputs themselves. `requires_grad_()` on it would train nothing."),
        "output.grad_fn, any(weight.requires_grad for weight in model.parameters())",
        log.lines_with(r"argmax|\.detach\(|requires_grad = False"),
    )


@reads(r"each tensor to be equal size, but got \[([\d, ]*)\] at entry (\d+) and \[([\d, ]*)\] at entry (\d+)")
def ragged(_: Logged, found: Match[str]) -> Reading:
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
    r"expected sequence of length (\d+) at dim \d+ \(got (\d+)\)|Unable to create tensor, you should",
    45,
)
def uneven(log: Logged, found: Match[str]) -> Reading:
    headline = say("The samples of a batch differ in length")
    if found[1]:
        headline = say("The samples of a batch differ in length: {first} and {second}", first=found[1], second=found[2])
    if "transformers" in log.stack:
        why = say(
            "A column is not padded, or holds text. `DataCollatorWithPadding` pads the inputs, and not the labels."
        )
        return Reading(
            "collator-column",
            headline,
            why,
            say("Use the collator for your task, and remove the text columns."),
            "dataset[0], dataset[1]",
        )
    return Reading(
        "ragged-samples",
        headline,
        say("They are batched as they are."),
        say("Pad them in a `collate_fn`, or resize them."),
        "dataset[0], dataset[1]",
    )


@reads(r"batch must contain tensors.*found <class '(NoneType)'>")
def none_sample(_: Logged, __: Match[str]) -> Reading:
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
        "table.index[:10]",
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
        "x.shape",
    )


@reads(r"did not return a loss from the inputs")
def no_loss(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "trainer-no-loss",
        say("No `labels` reach the model, so it returns no loss"),
        say("The Trainer removes a label column with another name, a collator makes none, or the model has no head."),
        say("Rename the column to `labels`. For a language model, use `DataCollatorForLanguageModeling`."),
        "next(iter(trainer.get_train_dataloader())).keys()",
    )


@reads(r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'")
def keyword(log: Logged, found: Match[str]) -> Reading | None:
    if not re.search(r"Train|compute_loss|forward|from_pretrained|LR|Adam|transformers|torch", found[1] + log.stack):
        return None
    other = next((other for pair in RENAMED for this, other in (pair, pair[::-1]) if this == found[2]), None)
    name = found[1].removesuffix(".__init__")
    return Reading(
        "renamed-keyword",
        say("`{function}` has no keyword `{name}` in the installed version", function=name, name=found[2]),
        say("Other versions call it `{other}`: it was renamed.", other=other)
        if other
        else say("It was renamed or removed, is not there yet, or is misspelt."),
        say("Use the installed version's name, or install the version that the code was written for."),
        f"inspect.signature({name})",
    )


@reads(r"cannot import name '(\w+)' from '((?:transformers|torch|datasets|accelerate|peft|lightning)[\w.]*)'")
def removed(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "removed-name",
        say("The installed `{package}` has no `{name}`", package=found[2], name=found[1]),
        say("It was removed or moved, or the version is too old to have it."),
        say("Use `torch.optim.AdamW`.") if found[1] == "AdamW" else "",
        f"{found[2].partition('.')[0]}.__version__",
    )


@reads(
    r"must be Tensor, not (str|tuple|\w+Output\w*)|'(tuple|\w+Output\w*)' object has no attribute '(?:size|shape|"
    r"view|dim|float|log_softmax)'"
)
def not_a_tensor(_: Logged, found: Match[str]) -> Reading:
    kind = found[1] or found[2]
    headline = say("A `{kind}` is used as a tensor", kind=kind)
    if kind == "tuple":
        why = say("An LSTM or a GRU returns its output together with its state, and attention with its weights.")
        return Reading("rnn-tuple", headline, why, say("Unpack it: `output, _ = layer(x)`."), "type(output)")
    why = say("A transformers model returns a `ModelOutput`, and unpacking one gives its keys, which are strings.")
    return Reading(
        "model-output",
        headline,
        why,
        say("Read a field such as `.logits`, or pass `return_dict=False`."),
        "type(output)",
    )
