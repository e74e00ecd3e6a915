"""What `backward` refuses."""

from __future__ import annotations

from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say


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
