"""The gradient reaches what should learn, and the optimizer moves it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Weight
from dltriage.messages import listing, say


def objections(runs: Comparison) -> Iterator[Objection]:
    before, after = runs.before, runs.after
    if after.ends_without_gradients and not before.ends_without_gradients:
        yield Objection(say("It turns gradients off for everything that follows."))
    if after.is_scan:
        return
    failed_in_backward = before.failed is not None and before.failed.name == "backward"
    if failed_in_backward and not after.backwards:
        yield Objection(say("It no longer computes any gradient."))
    if after.idle_optimizers > before.idle_optimizers or (failed_in_backward and after.dead_backwards):
        yield Objection(say("With it, no gradient reaches the weights that the optimizer holds, so they never learn."))
    if after.reuses_graph and failed_in_backward:
        yield Objection(
            say("With it, every step goes back through the graph of earlier steps, whose weights have changed.")
        )
    yield from _cuts(runs)
    known = [(name, weight, before.weights.get(name)) for name, weight in after.weights.items()]
    starved = [name for name, weight, old in known if old and old.gets_gradient and _is_starved(weight)]
    if starved and failed_in_backward and not after.cuts:
        yield Objection(say("With it, no gradient reaches {names} any more.", names=_names(starved)))
    if mixed := [name for name, weight, old in known if old and 0 < old.losses < weight.losses]:
        yield Objection(
            say("With it, the step of {names} also follows the gradient of another loss.", names=_names(mixed[:1]))
        )
    for conversion, _, seen in runs.converted() if not failed_in_backward else ():
        if seen[0][1].is_weight and not (seen[0][0].is_weight or seen[0][0].is_computed):
            yield Objection(
                say("`{code}` makes a weight of what was a constant, so training changes it.", code=conversion.code)
            )
    suspects = before.failed.weights if before.failed else frozenset()
    idle = [
        name
        for name, weight in after.weights.items()
        if weight.gets_gradient
        and ((name in suspects and not weight.is_registered) or (weight.layer not in before.layers and runs.resized))
        and not weight.is_stepped
    ]
    if idle and (after.steps or not after.weights[idle[0]].is_registered):
        yield Objection(say("With it, {names} is in no optimizer, and is never trained.", names=_names(idle[:1])))


def _is_starved(weight: Weight) -> bool:
    return weight.is_stepped and not weight.gets_gradient


def _cuts(runs: Comparison) -> Iterator[Objection]:
    starved = {name for name, weight in runs.after.weights.items() if weight.is_stepped and not weight.is_moved}
    for cut in runs.after.cuts:
        slots = {"code": cut.code, "names": _names(sorted(cut.weights & starved or cut.weights))}
        if cut.weights & starved:
            yield Objection(say("`{code}` cuts the graph, so that {names} never learns.", **slots))
        elif cut.kind == "stale":
            yield Objection(say("`{code}` keeps a value from the first weights for every later step.", **slots))
        elif cut.kind == "fresh":
            yield Objection(say("`{code}` cuts the graph, so that the gradient of {names} is wrong.", **slots))
        elif cut.kind == "weighting":
            yield Objection(
                say("Is `{code}` meant as a constant, through which {names} does not learn?", **slots), is_doubt=True
            )


def _names(names: Iterable[str]) -> str:
    return listing((f"`{name}`" for name in names), 1)
