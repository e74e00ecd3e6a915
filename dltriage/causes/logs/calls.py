"""Calls that do not fit their function or its version, and results that are taken for tensors."""

from __future__ import annotations

import ast
import re
from re import Match

from dltriage.capture.logs.logged import Logged, LoggedFrame
from dltriage.causes.logs.embeddings import LOOKUP
from dltriage.causes.logs.names import calls_in
from dltriage.causes.logs.ranges import LABEL
from dltriage.causes.logs.reading import Reading, reads
from dltriage.causes.transformers.renamed_keyword import RENAMED
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, STEP, TELLTALE
from dltriage.messages import listing, say
from dltriage.origin.words import role_of, spoken_name


@reads(f"{LOOKUP}|{LABEL}|device-side assert")
def swapped(log: Logged, _: Match[str]) -> Reading | None:
    for at, frame in enumerate(log.frames):
        later = (one for one in log.frames[at + 1 :] if not any("*" in name for name in one.parameters[:2]))
        if frame.is_users and (callee := next(later, None)):
            readings = (_swapped_in(call, frame, callee, log) for call in calls_in(frame.code))
            if reading := next(filter(None, readings), None):
                return reading
    return None


def _swapped_in(call: ast.Call, frame: LoggedFrame, callee: LoggedFrame, log: Logged) -> Reading | None:
    names, called = [name for name in callee.parameters if name.isidentifier()], syntax.callee_name(call)
    given, is_forward = [spoken_name(node) for node in call.args], callee.function.endswith("forward")
    wrong = [(name, taken) for name, taken in zip(given, names, strict=False) if _belongs_elsewhere(name, taken, names)]
    if len(names) < 2 or not wrong or not called or not (is_forward or called in callee.function):
        return None
    name, taken = next((pair for pair in wrong if pair[1] in log.stack.rpartition(callee.code or "\n")[2]), wrong[0])
    return Reading(
        "arguments-swapped",
        say("`{given}` is passed as `{taken}`: the arguments are in the wrong order", given=name, taken=taken),
        say(
            "The call passes {given} by position, and the `{function}` that receives them takes {names}.",
            given=listing(f"`{name}`" for name in given),
            function=callee.function,
            names=listing(f"`{name}`" for name in names[: len(given)]),
        ),
        say("Pass each tensor by its keyword."),
        f"inspect.signature({called}{'.forward' * is_forward})",
        [frame.origin],
        grounds=FITS | TELLTALE | STEP,
    )


def _belongs_elsewhere(name: str, taken: str, parameters: list[str]) -> bool:
    if not name or name == taken:
        return False
    role = role_of(name)
    fits_another = role in ("mask", "segment") and role != role_of(taken) and role in map(role_of, parameters)
    return name in parameters or fits_another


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


@reads(r"did not return a loss from the inputs")
def no_loss(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "trainer-no-loss",
        say("No `labels` reach the model, so it returns no loss"),
        say("The Trainer removes a label column with another name, a collator makes none, or the model has no head."),
        say("Rename the column to `labels`. For a language model, use `DataCollatorForLanguageModeling`."),
        "next(iter(trainer.get_train_dataloader())).keys()",
    )
