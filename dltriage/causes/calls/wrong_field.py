"""The wrong item of a batch or column of a table is used.

A batch or a table is unpacked in another order than it has, or the loss is given a column that is not the label.
This can look like labels that start at 1, but shifting them would train on the wrong thing. The rule fires only when
another field would fit the limit, and either its name or the code that sized the limit points to it.
"""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.survey import holds_offenders
from dltriage.origin import relatives
from dltriage.origin.alterations import picked_column
from dltriage.origin.steps import Step, Trail
from dltriage.origin.words import names_on, packs, role_of
from dltriage.probes.evaluate import item
from dltriage.probes.objects import attribute, column_names, is_a, own_attributes
from dltriage.probes.tally import Tally, shape_of, tally_of
from dltriage.report import Evidence, Finding
from dltriage.wording.phrases import place_in_words, span_in_words


@dataclass
class Alternative:
    taken: Step  # where the field in use is picked
    used_as: str
    taken_text: str  # the two fields, as the code that packs the batch calls them
    other_text: str
    taken_names: list[str]
    other_names: list[str]
    other_words: set[str]  # every name in the code that made the other field
    tally: Tally
    changes: list[Change]
    is_singled_out: bool = False  # nothing else uses it, or every other field has its place


class WrongField(RangeRule):
    name = "wrong-field"
    families = ("embedding", "label", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        for found in (
            found for way in (_variables, _unpacked, _keyed, _numbered, _spread, _attributes) for found in way(mismatch)
        ):
            if _is_better(mismatch, found):
                return self._describe(mismatch, found)
        return None

    def _describe(self, mismatch: RangeMismatch, found: Alternative) -> Finding:
        taken, other = found.taken_text, found.other_text
        fits = say(
            "`{other}` holds {span}, which fits.", other=other, span=span_in_words(found.tally.low, found.tally.high)
        )
        title = say("Use `{other}` instead of `{taken}`", other=other, taken=taken)
        return self.finding(
            mismatch,
            say(
                "`{checker}` is given `{taken}` instead of `{other}`",
                checker=mismatch.checker,
                taken=taken,
                other=other,
            ),
            say(
                "{place} picks the wrong tensor or column: its name, key or order of unpacking does not match the "
                "data.",
                place=place_in_words(found.taken),
            ),
            say("Use the right field. Shifting these values or growing the layer would only hide the mistake."),
            origins=[found.taken],
            patches=[changes.make_patch(title, found.changes, say("`{other}` is what is meant here", other=other))],
            evidence=[Evidence(say("Other field"), fits)],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _packed(steps: list[Step]) -> str:
    """The expression that puts a field into the samples: the deepest item of a tuple or a dataset."""
    items = [step for step in steps if not step.path and step.parent and step.parent.path and step.source.is_users]
    packed = [step for step in items if packs(step.source.parent(step.node))]
    return (packed or items or steps)[-1 if packed else 0].brief


def _leaf_names(trail_steps: list[Step]) -> list[str]:
    return names_on(step for step in trail_steps if not step.path)


def _words(trail: Trail | list[Step]) -> set[str]:
    nodes = (inner for step in trail if not step.path and step.source.is_users for inner in ast.walk(step.node))
    return {syntax.string(node) or (node.id if isinstance(node, ast.Name) else "") for node in nodes} - {""}


def _fitting(mismatch: RangeMismatch, value: object, like: object) -> Tally | None:
    tally = tally_of(value, mismatch.bounds)
    same_shape = shape_of(value) == shape_of(like)
    return tally if tally and same_shape and not tally.bad and not tally.fractional else None


def _unpacked(mismatch: RangeMismatch) -> Iterator[Alternative]:
    for step in mismatch.trail:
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
        live = step.scope.variables
        for at, other in enumerate(targets.elts):
            if other is target or not isinstance(other, ast.Name):
                continue
            if tally := _fitting(mismatch, live.get(other.id), live.get(target.id)):
                trail = mismatch.tracer.trace_near(step, step.node, (*step.write.select[:-1], at))
                swap = [changes.replace(step.source, target, other.id), changes.replace(step.source, other, target.id)]
                taken = Step(target, step.scope, (), step.parent, children=step.children)
                yield Alternative(
                    taken,
                    target.id,
                    _packed(list(step.upstream())),
                    _packed(trail.steps),
                    _leaf_names(list(step.upstream())),
                    _leaf_names(trail.steps),
                    _words(trail),
                    tally,
                    swap,
                )


def _variables(mismatch: RangeMismatch) -> Iterator[Alternative]:
    """Another variable of the same shape lies beside the one that is passed."""
    first = mismatch.trail.first
    for step in mismatch.trail:
        node = step.node
        is_live = first is not None and step.scope is first.scope and step.scope.frame is not None
        if not isinstance(node, ast.Name) or step.path or not is_live:
            continue
        unpacked = [
            step.source.parent(found.write.target)
            for found in step.upstream()
            if found.write and found.write.target and found.source is step.source
        ]
        for name in sorted(
            {name for targets in unpacked if isinstance(targets, ast.Tuple) for name in syntax.names_in(targets)}
            - {node.id, "_"}
        ):
            value = step.scope.variables.get(name)
            if (tally := _fitting(mismatch, value, step.value)) and relatives.times_read(step, node.id) > 1:
                change, unused = (
                    changes.replace(step.source, node, name),
                    not relatives.times_read(step, name) and not name.startswith("_"),
                )
                yield Alternative(step, "", node.id, name, [node.id], [name], set(), tally, [change], unused)
        return


def _keyed(mismatch: RangeMismatch) -> Iterator[Alternative]:
    for step in mismatch.trail:
        node = step.node
        if not isinstance(node, ast.Subscript) or (key := syntax.string(node.slice)) is None:
            continue
        table = step.scope.evaluate(node.value)
        for other in itertools.islice(table if type(table) is dict else column_names(table), 200):
            if type(other) is str and other != key and (tally := _fitting(mismatch, item(table, other), step.value)):
                change = changes.replace(step.source, node.slice, step.source.segment(node.slice).replace(key, other))
                yield Alternative(step, "", key, other, [key], [other], {other}, tally, [change])


def _numbered(mismatch: RangeMismatch) -> Iterator[Alternative]:
    """A column that is picked by its position is another one as soon as a column is added."""
    for step in mismatch.trail:
        parts = getattr(getattr(step.node, "slice", None), "elts", [])
        at = picked_column(step) if len(parts) == 2 else None
        tables = (found for found in step.upstream() if column_names(found.value))
        table = next(tables, None) if at is not None else None
        if table is None or at is None:
            continue
        columns = column_names(table.value)
        key = columns[at] if -len(columns) <= at < len(columns) else None
        taken = tally_of(item(table.value, key), mismatch.bounds) if type(key) is str else None
        for other in columns[:200] if taken and holds_offenders(taken, mismatch.tally) else ():
            if type(other) is str and (tally := _fitting(mismatch, item(table.value, other), item(table.value, key))):
                change = changes.replace(step.source, parts[1], str(columns.index(other)))
                if step.text.startswith(f"{table.text}.iloc[:"):
                    change = builders.rewritten(step, f"{table.text}[{builders.quoted(other)}]")
                yield Alternative(step, "", str(key), other, [str(key)], [other], {other}, tally, [change])


def _spread(mismatch: RangeMismatch) -> Iterator[Alternative]:
    """A table's columns lose their names in `to_numpy()`, and are then handed out by position."""
    for step in mismatch.trail:
        at, names = step.path[-1] if step.path else None, _receivers(step)
        tables = (found for found in step.upstream() if column_names(found.value))
        table = next(tables, None) if names and isinstance(at, int) else None
        columns = column_names(table.value) if table else []
        if not table or not isinstance(at, int) or len(names) != len(columns) or {*map(type, columns)} != {str}:
            continue
        named = [[text for text in columns if role_of(text).startswith(role_of(name))] for name in names]
        order = [options[0] for options in named if len(options) == 1]
        is_named = sorted(order) == sorted(columns)
        order, key = order if is_named else columns[::-1] * (len(columns) == 2), columns[at]
        if order and (tally := _fitting(mismatch, item(table.value, order[at]), item(table.value, key))):
            # Without a copy, the reversed view would be no tensor.
            mend = [builders.appended(table, f"[[{', '.join(map(builders.quoted, order))}]].copy()")]
            yield Alternative(table, "", key, order[at], [key], [order[at]], {order[at]}, tally, mend, is_named)


def _receivers(step: Step) -> list[str]:
    """The variables or parameters that a value is spread over."""
    targets = step.source.parent(step.target) if step.target else None
    if isinstance(targets, ast.Tuple):
        return [syntax.last_name(node) for node in targets.elts]
    scope = step.parent.scope if step.parent and isinstance(step.parent.node, ast.arg) else None
    if scope and scope.function and isinstance(step.source.parent(step.node), ast.Starred):
        return syntax.positional_parameters(scope.function)[scope.is_method :]
    return []


def _attributes(mismatch: RangeMismatch) -> Iterator[Alternative]:
    """A field of a named tuple or dataclass that nothing reads, and that uses exactly the classes there are."""
    for step in mismatch.trail:
        node, size = step.node, mismatch.limit.size
        if not isinstance(node, ast.Attribute) or step.path or mismatch.values[-1] - mismatch.values[0] < size:
            continue
        record = step.scope.evaluate(node.value)
        fields = attribute(type(record), "_fields")
        for other in fields if type(fields) is tuple else own_attributes(record):
            tally = _fitting(mismatch, attribute(record, other), step.value)
            if (
                tally
                and len(tally.values) == size
                and not relatives.is_field_read(mismatch.tracer, mismatch.trail, other)
            ):
                change = changes.replace(step.source, node, f"{step.source.segment(node.value)}.{other}")
                yield Alternative(
                    step, "", node.attr, other, [node.attr], [other], set(), tally, [change], is_singled_out=True
                )


def _is_better(mismatch: RangeMismatch, found: Alternative) -> bool:
    if not found.taken_names or not found.other_names:
        return False
    if found.is_singled_out:
        return True
    setter = mismatch.limit.setter
    named = _words([setter]) - {"len"} if setter else set()
    sized_by = {name for name in named if setter and not is_a(setter.scope.globals.get(name), "builtins.module")}
    taken_words = _words(list(found.taken.upstream())[1:] if found.used_as else []) | set(found.taken_names)
    if sized_by & found.other_words - taken_words and len(found.tally.values) > 1:
        return True
    # Names are all that is left. The other field's values fit, and the library's word for the operand counts first.
    theirs = {getattr(step.node, "arg", "") for step in mismatch.trail.steps if not step.source.is_users}
    wanted = (
        "label" if mismatch.family == "label" else "segment" if "token_type_ids" in theirs else role_of(found.used_as)
    )
    if not wanted or (wanted == "label" and len(found.tally.values) < 2 < found.tally.size):
        return False
    taken_roles = {role_of(name) for name in found.taken_names}
    return wanted not in taken_roles and wanted in {role_of(name) for name in found.other_names}
