"""How a value was made, as one row: the user's own code, with what can still be measured at each step."""

from __future__ import annotations

import ast

from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case
from dltriage.mismatch.survey import data_at
from dltriage.origin.makers import Maker, when_it_ran
from dltriage.origin.paths import last_field
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, column_names
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module, is_tensor
from dltriage.wording.measures import value_in_words

LONGEST_MEASURE = 150


def making_in_words(case: Case, makers: list[Maker], steps: list[Step]) -> str:
    """In the order in which they ran. `steps` is the whole trail."""
    parts, told = [], {""}
    changes = [step for step in steps if step.write and (not step.write.replaces or step.write.into)]
    for maker in sorted(makers, key=lambda maker: when_it_ran(maker.step)):
        measure = _measure(case, maker, changes)
        parts.append(f"`{maker.code}`" + f" ({measure})" * (measure not in told and len(measure) <= LONGEST_MEASURE))
        told.add(measure)
    return " → ".join(dict.fromkeys(parts))


def _measure(case: Case, maker: Maker, changes: list[Step]) -> str:
    """Of what the step gave, or else of the table that it was given."""
    step = maker.result
    if isinstance(step.node, (ast.AugAssign, ast.Constant)) or step.number is not None:
        return ""
    if any(_changes_later(change, step) for change in changes):
        return ""  # what is in memory is no longer what this step gave
    if text := measured(case, step):
        return text
    tables = (found for found in step.upstream() if found.origin.line == step.origin.line and found is not step)
    for table in tables:
        if isinstance(table.node, ast.Name) and table.source is step.source and column_names(table.value):
            measure = measured(case, table)
            is_named = not measure or measure.startswith("`")
            return measure if is_named else say("`{name}`: {measure}", name=table.text, measure=measure)
    return ""


def _changes_later(change: Step, step: Step) -> bool:
    assert change.write is not None
    route = list(step.route())
    is_on_its_way = change.parent in route and change not in route and when_it_ran(change) >= when_it_ran(step)
    is_own_column = step.write is not None and change.write.name != step.write.name and change.write.replaces
    return is_on_its_way and not is_own_column


def measured(case: Case, step: Step) -> str:
    """The part of a step's value that its trail follows, or else all of it."""
    data, field = data_at(step), last_field(step.path)
    if data is UNKNOWN or (step.path and not field and shape_of(step.value)):  # a part that has no name
        data, field = step.value, None
    text = value_in_words(data, _has_the_users_values(case, step, data))
    return say("`{name}`: {measure}", name=shorten(field, 24), measure=text) if field and text else text


def _has_the_users_values(case: Case, step: Step, data: object) -> bool:
    """A rerun has weights and random numbers of its own."""
    observer = case.failure.observer
    if observer is None:
        return True
    if is_tensor(data) and observer.is_made_up(data):
        return False
    steps = [*step.upstream(), *([step.parent] if step.parent else [])]
    return not any(is_module(at.callee) or getattr(at.node, "id", "") in observer.unfaithful_names for at in steps)
