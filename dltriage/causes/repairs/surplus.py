"""Something is there once too often: a step, an index, a pair of brackets or a whole statement."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Suspect
from dltriage.edits.changes import operand, remove_lines
from dltriage.history import syntax
from dltriage.judge.repair import Repair
from dltriage.messages import say, shorten
from dltriage.origin.makers import DECIDING

_METHODS = {
    "shape": DECIDING["shape"] | {"T", "argmax", "mean", "sum"},
    "dtype": DECIDING["dtype"] | {"argmax"},
    "type": {"item", "numpy", "tolist"},
    "other": {"detach"},
}
MOVING_AN_AXIS = ("T", "squeeze", "t", "unsqueeze")
_WRAPPERS = frozenset("array asarray float len list str tuple".split())


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    yield from _without_a_repeat(suspect)
    targets = [suspect.source.segment(target) for target in getattr(suspect.holder, "targets", ())]
    for inner, step, cost in _insides(suspect) if suspect.is_read else ():
        if suspect.source.segment(inner) not in targets or cost < 1.0:  # else the whole statement would be gone
            claim = say("`{step}` is one step too many", step=shorten(step, 44))
            yield suspect.becoming(operand(suspect.source, inner), cost, f"without {step}", claim).supported(cost < 1.0)


def _insides(suspect: Suspect) -> Iterator[tuple[ast.expr, str, float]]:
    """What could stand in the suspect's place, with the step that is then gone, and the cost."""
    source, cost_of = suspect.source, suspect.scene.cost_of_topic
    missing = suspect.scene.sightings.nearest

    def behind(inner: ast.expr) -> str:
        return suspect.text[len(operand(source, inner)) :]

    match suspect.node:
        case ast.Call(function, [ast.Call(again) as inner], []) if ast.dump(function) == ast.dump(again):
            yield inner, f"{source.segment(function)}(…)", 0.8
        case ast.Call(ast.Attribute(inner, name)) | ast.Attribute(inner, "T" as name) if name in missing:
            yield from ((inner, behind(inner), 1.9) for names in _METHODS.values() if name in names)
        case ast.Call(ast.Attribute(inner, name)) | ast.Attribute(inner, "T" as name) if suspect.of(inner).is_array:
            own = 1.5 if name in MOVING_AN_AXIS else 1.9
            yield from ((inner, behind(inner), own + cost_of(topic)) for topic in _METHODS if name in _METHODS[topic])
        case ast.Call(function, [inner], []) if syntax.last_name(function) in _WRAPPERS and suspect.of(inner).is_array:
            yield inner, f"{source.segment(function)}(…)", 1.9 + cost_of("type")
        case ast.Subscript(inner, index) if suspect.of(inner).is_array and not syntax.names_in(index):
            yield inner, behind(inner), 1.5 + cost_of("shape")
        case ast.List([inner]) if suspect.of(inner).shape:
            yield inner, "[…]", 1.9 + cost_of("shape", "type")


def _without_a_repeat(suspect: Suspect) -> Iterator[Repair]:
    statement, earlier = suspect.holder, suspect.statement_before
    if statement and earlier and ast.dump(earlier) == ast.dump(statement):
        code = shorten(suspect.source.segment(statement), 44)
        yield suspect.repair(
            [remove_lines(suspect.source, statement)],
            say("Remove the second `{code}`", code=code),
            say("`{code}` is there twice", code=code),
            0.3,
            f"without {code}",
        ).supported()
