"""What all the checks of intent share: their result, and the facts that speak against any value."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dltriage.history import syntax
from dltriage.judge.hypothesis import Hypothesis, Intent
from dltriage.messages import say
from dltriage.mismatch.case import origins_of
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tracer import Tracer
from dltriage.probes.objects import class_name
from dltriage.probes.tensors import is_module
from dltriage.report import Finding


@dataclass
class Doubt:
    """A fact that speaks for the requirement as it stands, and so against the value."""

    text: str
    steps: list[Step | None] = field(default_factory=list)


def intent_of(has_sign: object, *doubts: Doubt | None) -> Intent:
    found = [doubt for doubt in doubts if doubt]
    lines = origins_of(step for doubt in found for step in doubt.steps)
    return Intent(bool(has_sign), [doubt.text for doubt in found], lines)


def accommodating(finding: Finding, intent: Intent | None) -> Finding:
    """Says of a finding that its remedy only makes room for the value as it came. None says that it does more."""
    assert isinstance(finding, Hypothesis)
    finding.intent = intent
    return finding


def prepared_differently(tracer: Tracer, steps: Iterable[Step]) -> Doubt | None:
    """A dataset on the value's way that is not given a transform, where another of its class is."""
    trail = Trail(list(steps))
    calls = {
        node: Step(node, step.scope)
        for step in trail
        if isinstance(step.node, ast.Call)
        for node in ast.walk(step.node)
        if isinstance(node, ast.Call) and _is_dataset_class(step.scope.evaluate(node.func))
    }
    for call in calls.values():
        for other in relatives.calls_like(tracer, trail, call):
            if len(given := _transforms(other)) > len(_transforms(call)):
                text = say(
                    "`{code}` is not given `{transform}`, as `{other}` is, so the splits are prepared differently.",
                    code=call.brief,
                    transform=given[-1].brief,
                    other=other.brief,
                )
                return Doubt(text, [call, other])
    return None


def _is_dataset_class(value: Any) -> bool:
    return class_name(value) in ("type", "ABCMeta") and any(
        "__getitem__" in vars(base) and base.__module__ != "builtins" for base in type.mro(value)
    )


def _transforms(call: Step) -> list[Step]:
    """The arguments that are functions. One that a rerun has left out is known by its keyword."""
    assert isinstance(call.node, ast.Call)
    given = [(Step(node, call.scope), "") for node in call.node.args]
    given += [(Step(word.value, call.scope), word.arg or "") for word in call.node.keywords]
    return [
        step
        for step, keyword in given
        if not isinstance(step.node, ast.Constant)
        and (
            "transform" in keyword
            or class_name(step.value) in ("function", "Compose")
            or is_module(step.value)
            or isinstance(step.node, ast.Lambda)
            or syntax.callee_name(step.node) == "Compose"
        )
    ]
