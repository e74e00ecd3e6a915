"""A call on the value's way that disagrees with the other calls of the same function or class."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.general.sides import Sides
from dltriage.causes.general.suspects.suspicion import Suspicion
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, STEP, TELLTALE
from dltriage.libraries.huggingface import is_tokenizer
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case
from dltriage.origin import relatives
from dltriage.origin.makers import asides_of
from dltriage.origin.steps import Step, Trail, unique
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.tensors import is_module, is_tensor
from dltriage.wording.phrases import place_in_words

MOST_CALLS = 8
# What they give for one value depends on which others they were shown.
_LEARNERS = ("factorize", "fit_transform", "get_dummies")
_LIBRARY_HOOKS = ("collate_fn", "target_transform", "transform", "transforms")


def missing_argument(case: Case, sides: Sides) -> Suspicion | None:
    """The other call is given a function, a mapping or a fitted object, and this one goes without."""
    read = {syntax.last_name(node) for step in sides.steps for node in _own_nodes(step)}
    entered = {step.scope.call.node: step.scope.function for step in sides.steps if step.scope.call}
    calls = (step for step in sides.steps if step.node in entered or _prepares_data(step))
    for call in unique(step for step in calls if not is_module(step.callee))[:MOST_CALLS]:
        function = entered.get(call.node)
        parameters = [name for name in syntax.positional_parameters(function) if name != "self"] if function else []
        own = _arguments(call, parameters)
        for other in _other_calls(case, sides, call):
            for name, given in _arguments(other, parameters).items():
                is_used = name in read and _is_a_tool(given) if function else name in _LIBRARY_HOOKS
                is_setting = is_tokenizer(call.callee) and name in ("max_length", "padding", "truncation")
                if name in own or None in own or not (is_used or is_setting):
                    continue
                slots = {"callee": call.callee_name, "given": f"{name}={given.brief}", "name": name, "code": call.brief}
                return Suspicion(
                    say("`{code}` lacks the `{name}` that the other call of `{callee}` has", **slots),
                    say(
                        "`{callee}` is given `{given}` in {place}, and `{code}` goes without it.",
                        place=place_in_words(other),
                        **slots,
                    ),
                    say("Prepare both alike, unless they are meant to differ."),
                    [call, other],
                    STEP | TELLTALE.when(function and sides.topic != "values"),
                )
    return None


def own_numbering(case: Case, sides: Sides) -> Suspicion | None:
    """It learns a mapping from its own data, while the size that it has to fit came from the other call's."""
    if sides.topic not in ("shape", "values"):
        return None
    sized = list(sides.limit.trail) if sides.limit else []
    sizing = {step.node for step in (*sized, *asides_of(case.tracer, sized))}
    for learner in unique(filter(_learns, sides.steps))[:MOST_CALLS]:
        call = learner.scope.call or learner
        if call.node in sizing or is_module(call.callee) or not isinstance(call.node, ast.Call):
            continue
        for other in _other_calls(case, sides, call):
            is_sizing = other.node in sizing
            if is_sizing or relatives.same_but_split(call.node, other.node):
                slots = {"code": call.brief, "other": other.brief, "step": shorten(learner.origin.source, 60)}
                text = say("`{code}` learns its own mapping, separate from that of `{other}`.", **slots)
                if call is not learner:
                    text = say("`{code}` builds its own mapping in `{step}`, separate from that of `{other}`.", **slots)
                return Suspicion(
                    say("`{code}` does not encode its data as `{other}` does", **slots),
                    text,
                    say("Build the mapping once, from the training data, and use the same one for the rest."),
                    [call, learner, other],
                    STEP | FITS.when(is_sizing),
                )
    return None


def _learns(step: Step) -> bool:
    node = step.node
    if step.callee_name in _LEARNERS:
        return True
    if step.scope.call is None or step.write is None:
        return False
    if isinstance(node, ast.DictComp):
        return syntax.callee_name(node.generators[0].iter) == "enumerate"
    is_local = step.write.name not in step.scope.globals and step.write.name != "self"
    return step.callee_name == "len" and step.write.name in syntax.names_in(node) and is_local


def _prepares_data(step: Step) -> bool:
    return step.callee_name.endswith(("DataLoader", "Dataset", "Folder")) or is_tokenizer(step.callee)


def _own_nodes(step: Step) -> Iterator[ast.AST]:
    """Without the other fields of a sample that the step packs."""
    is_own = isinstance(step.node, (ast.Call, ast.IfExp, ast.Subscript)) and step.scope.function is not None
    return ast.walk(step.node) if is_own and not step.path else iter(())


def _other_calls(case: Case, sides: Sides, call: Step) -> list[Step]:
    """On other data: an earlier version of the same line is no sibling."""
    own, first = {step.node for step in sides.steps}, [given.text for given in call.arguments[:1]]
    others = relatives.calls_like(case.tracer, Trail([call]), call)
    return [other for other in others if other.node not in own and [it.text for it in other.arguments[:1]] != first]


def _arguments(call: Step, parameters: list[str]) -> dict[str | None, Step]:
    named = {word.arg: Step(word.value, call.scope) for word in getattr(call.node, "keywords", [])}
    return {**dict(zip(parameters, call.arguments, strict=False)), **named}


def _is_a_tool(given: Step) -> bool:
    value = given.value
    if value is UNKNOWN:
        return isinstance(given.node, (ast.Attribute, ast.Call, ast.Lambda, ast.Name))
    return type(value) not in (bool, float, int, str, type(None)) and not is_tensor(value)
