"""The wrong item of a batch or column of a table is used.

A batch is unpacked in another order than the dataset returns it, or the loss is given a column that is not the label.
This can look like labels that start at 1, but shifting them would train on the wrong thing. The rule fires only when
another field would fit the limit, and either its name or the code that sized the limit points to it.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.messages import say
from dltriage.origin.steps import Step, Trail
from dltriage.patch import changes
from dltriage.patch.changes import Change
from dltriage.probes.evaluate import item
from dltriage.probes.objects import is_a
from dltriage.probes.tally import Tally, shape_of, tally_of
from dltriage.report import Evidence, Finding
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation
from dltriage.rules.inquiry.words import names_on, place_in_words, role_of, span_in_words


@dataclass
class Alternative:
    taken: Step  # where the field in use is picked
    used_as: str
    taken_names: list[str]
    other_names: list[str]
    other_words: set[str]  # every name in the code that made the other field
    tally: Tally
    changes: list[Change]


class WrongField(RangeRule):
    name = "wrong-field"
    families = ("embedding", "label", "index")
    rank = 90

    def explain(self, violation: Violation) -> Finding | None:
        for found in (*_unpacked(violation), *_keyed(violation)):
            if _is_better(violation, found):
                return self._describe(violation, found)
        return None

    def _describe(self, violation: Violation, found: Alternative) -> Finding:
        taken, other = _telling(found.taken_names, found.used_as), _telling(found.other_names, found.used_as)
        fits = say(
            "`{other}` holds {span}, which fits.", other=other, span=span_in_words(found.tally.low, found.tally.high)
        )
        title = say("Use `{other}` instead of `{taken}`", other=other, taken=taken)
        return self.finding(
            violation,
            say("`{name}` holds `{taken}` instead of `{other}`", name=violation.name, taken=taken, other=other),
            say(
                "{place} takes the wrong field of the data, so its order or key does not match what the data holds.",
                place=place_in_words(found.taken),
            ),
            say("Use the right field. Shifting these values or growing the layer would only hide the mistake."),
            origins=[found.taken],
            patches=[changes.make_patch(title, found.changes, say("`{other}` is what is meant here", other=other))],
            evidence=[Evidence(say("Other field"), fits)],
            certain=False,
        )


def _telling(names: list[str], used_as: str) -> str:
    """The name that says most about what a field is: the deepest that is not a container's."""
    return next((name for name in reversed(names) if name != used_as), names[0] if names else "?")


def _leaf_names(trail_steps: list[Step]) -> list[str]:
    return names_on(step for step in trail_steps if not step.path)


def _words(trail: Trail | list[Step]) -> set[str]:
    nodes = (inner for step in trail if not step.path and step.source.is_users for inner in ast.walk(step.node))
    return {syntax.string(node) or (node.id if isinstance(node, ast.Name) else "") for node in nodes} - {""}


def _fitting(violation: Violation, value: object, like: object) -> Tally | None:
    tally = tally_of(value, violation.bounds)
    same_shape = shape_of(value) == shape_of(like)
    return tally if tally and same_shape and not tally.bad and not tally.fractional else None


def _unpacked(violation: Violation) -> Iterator[Alternative]:
    for step in violation.trail:
        target = step.write.target if step.write else None
        targets = step.source.parent(target) if target else None
        if not (
            step.write
            and step.write.select
            and step.parent
            and isinstance(targets, ast.Tuple)
            and isinstance(target, ast.Name)
        ):
            continue
        live = step.scope.locals or step.scope.globals
        for at, other in enumerate(targets.elts):
            if other is target or not isinstance(other, ast.Name):
                continue
            if tally := _fitting(violation, live.get(other.id), live.get(target.id)):
                trail = violation.tracer.trace_near(step, step.node, (*step.write.select[:-1], at))
                swap = [changes.replace(step.source, target, other.id), changes.replace(step.source, other, target.id)]
                taken = Step(target, step.scope, (), step.parent, children=step.children)
                yield Alternative(
                    taken,
                    target.id,
                    _leaf_names(list(step.upstream())),
                    _leaf_names(trail.steps),
                    _words(trail),
                    tally,
                    swap,
                )


def _keyed(violation: Violation) -> Iterator[Alternative]:
    for step in violation.trail:
        node = step.node
        if not isinstance(node, ast.Subscript) or (key := syntax.string(node.slice)) is None:
            continue
        table = step.scope.evaluate(node.value)
        keys = list(table.columns) if is_a(table, "pandas.DataFrame") else list(table) if type(table) is dict else []
        for other in keys[:200]:
            if type(other) is str and other != key and (tally := _fitting(violation, item(table, other), step.value)):
                change = changes.replace(step.source, node.slice, step.source.segment(node.slice).replace(key, other))
                yield Alternative(step, "", [key], [other], {other}, tally, [change])


def _is_better(violation: Violation, found: Alternative) -> bool:
    if not found.taken_names or not found.other_names:
        return False
    setter = violation.limit.setter
    sized_by = _words([setter]) - {"len"} if setter else set()
    taken_words = _words(list(found.taken.upstream())[1:] if found.used_as else []) | set(found.taken_names)
    if sized_by & found.other_words - taken_words and len(found.tally.values) > 1:
        return True
    wanted = role_of(found.used_as) if found.used_as else "label" if violation.family == "label" else None
    taken_roles = {role_of(name) for name in found.taken_names}
    return wanted is not None and wanted not in taken_roles and wanted in {role_of(name) for name in found.other_names}
