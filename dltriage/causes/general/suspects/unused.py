"""Something that the code has and does not use: a result, a saved entry, or a column that would fit."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

from dltriage.causes.general.sides import Sides
from dltriage.causes.general.suspects.suspicion import Suspicion
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, STEP, TELLTALE
from dltriage.messages import listing, say, shorten
from dltriage.mismatch.case import Case
from dltriage.mismatch.loading import Loading
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.samples import Samples
from dltriage.origin import relatives
from dltriage.origin.alterations import picked_column
from dltriage.origin.makers import DECIDING, makers_of
from dltriage.origin.steps import Step, Trail, select
from dltriage.probes.containers import named_entries
from dltriage.probes.evaluate import item
from dltriage.probes.objects import UNKNOWN, attribute, column_names, is_a, is_trusted, length
from dltriage.probes.tally import as_array, shape_of
from dltriage.probes.tensors import is_module
from dltriage.wording.phrases import place_in_words, span_in_words

MOST_FIELDS = 40
MOST_TABLES = 4
MOST_READ = 1 << 18
RARE_SIZE = 10  # that a column runs to exactly so large a size is no chance
# Methods that give a changed copy, by what they could have mended.
_COPYING = {
    "values": frozenset("clamp clip dropna fillna filter map query replace reset_index".split()),
    "shape": DECIDING["shape"] | frozenset("drop dropna filter map reindex remove_columns".split()),
    "dtype": DECIDING["dtype"] | {"to"},
    "type": DECIDING["dtype"] | frozenset("drop dropna fillna map remove_columns replace with_format".split()),
    "device": DECIDING["device"],
}


def dropped_result(case: Case, sides: Sides) -> Suspicion | None:
    """A statement that computes a changed copy of the value, between its making and its use, and keeps nothing."""
    for step in sides.steps[:200]:
        if not isinstance(step.node, ast.Name) or is_module(step.value):
            continue
        made = max((found.order for found in step.children if found.write and found.write.replaces), default=None)
        near = [step, *step.children[:1]]
        for place in {found.source: found for found in near}.values() if made else ():
            for statement in syntax.walk_scope(place.scope.function or place.source.tree):
                call = Step(statement.value, place.scope) if isinstance(statement, ast.Expr) else None
                if call is None or call.callee_name not in _COPYING.get(sides.topic, ()) or "inplace" in call.text:
                    continue
                if made and made < call.order < step.order and call.receiver and call.receiver.text == step.node.id:
                    slots = {"code": call.brief, "name": step.node.id, "place": place_in_words(call)}
                    is_displayed = statement is place.source.tree.body[-1]
                    return Suspicion(
                        say("The result of `{code}` is thrown away", **slots),
                        say("`{code}` in {place} gives a changed copy, and `{name}` stays as it was.", **slots),
                        say("Keep it: `{name} = {code}`.", **slots),
                        [call, step],
                        STEP | FITS.when(not is_displayed),
                    )
    return None


def saved_entry(case: Case, sides: Sides) -> Suspicion | None:
    """The checkpoint holds what gave the saved model its size, and the new one is sized by something else."""
    loading, setter = sides.mismatch, sides.limit.setter if sides.limit else None
    if not isinstance(loading, Loading) or setter is None:
        return None
    for step in (step for step in sides.steps if isinstance(step.node, ast.Name) and step.path):
        for key, entry in list(named_entries(step.value).items())[:MOST_FIELDS]:
            size = entry if type(entry) is int else None if entry is loading.content else length(entry)
            if size != sides.needed or type(entry) is str or relatives.is_field_read(case.tracer, Trail([step]), key):
                continue
            makers = makers_of(case.tracer, [setter], "values", 3)
            made = makers[0] if makers and setter.callee_name == "len" else None
            slots = {"entry": f'{step.text}["{key}"]', "size": size, "code": made.code if made else setter.brief}
            resized = [name for name, shape in loading.model.items() if loading.file.get(name, shape) != shape]
            is_only_head = resized[0] in list(loading.model)[-2:]  # a new task may well have other classes
            return Suspicion(
                say("The model is sized by `{code}`, and not by the saved `{entry}`", **slots),
                say("`{entry}` has the saved size, {size}, and is never read. `{code}` is used in its place.", **slots),
                say("Take it from the checkpoint: the saved weights belong to that one, in its order."),
                [made.step if made else None, setter, case.site],
                STEP | TELLTALE.when(made and not is_only_head),
            )
    return None


def fitting_neighbour(case: Case, sides: Sides) -> Suspicion | None:
    """Beside the column or field that was taken lies one that runs over exactly what is accepted."""
    mismatch, limit = sides.mismatch, sides.limit
    if not isinstance(mismatch, RangeMismatch) or limit is None or limit.size < 3:
        return None
    for step, holder, taken in list(_picks(sides.steps))[:MOST_TABLES]:
        fields = _fields_of(holder.value, taken)
        own = _whole_numbers(fields.get(taken, UNKNOWN))
        if own is not None and not set(own) & set(mismatch.tally.offenders):
            continue  # it went wrong later
        for name, data in fields.items():
            values = _whole_numbers(data) if name != taken else None
            if values != list(range(limit.size)):
                continue
            if len(mismatch.tally.offenders) == 1 and case.site and _field(holder, name) in case.site.text:
                continue  # both are in use, and one stray value is no sign that they are swapped
            is_unread = type(name) is str and not _is_mentioned(case, name)
            slots = {"field": _field(holder, name), "taken": _field(holder, taken), "limit": limit.name}
            slots["span"] = span_in_words(0, limit.size - 1)
            text = say("`{field}` runs from {span}, exactly what `{limit}` accepts: the two may be swapped.", **slots)
            if is_unread:
                text = say("`{field}` runs from {span}, exactly what `{limit}` accepts, and is never read.", **slots)
            return Suspicion(
                say("`{taken}` is used where `{field}` would fit", **slots),
                say("The values come from `{taken}`.", **slots) + " " + text,
                say("Check which is meant, and the order in which they were put together."),
                [_where_named(sides.steps, taken), step],
                STEP | FITS.when(is_unread or limit.size >= RARE_SIZE) | TELLTALE.when(not mismatch.data.accepted),
            )
    return None


def _picks(steps: list[Step]) -> Iterator[tuple[Step, Step, str | int]]:
    """Each live table or record on a trail, and the column that is followed in it."""
    for step in steps[:200]:
        if (at := picked_column(step)) is not None and isinstance(step.node, ast.Subscript):
            if len(shape_of((holder := Step(step.node.value, step.scope)).value) or ()) == 2:
                yield step, holder, at
        elif isinstance(step.node, ast.Name) and (taken := next((p for p in step.path if type(p) is str), None)):
            if taken in _names_in(step.value):
                yield step, step, taken


def _names_in(value: Any) -> list[Any]:
    if is_a(value, "datasets.Dataset") and is_trusted(value):
        return list(attribute(value, "column_names"))
    fields = attribute(value, "_fields") if issubclass(type(value), tuple) else None
    return list(fields) if type(fields) is tuple else column_names(value) or list(named_entries(value))


def _fields_of(value: Any, taken: str | int) -> dict[Any, Any]:
    if type(taken) is int:
        return {at: item(value, (slice(None), at)) for at in range(min((shape_of(value) or (0, 0))[1], MOST_FIELDS))}
    is_small = (length(value) or 0) <= MOST_READ
    return {name: select(value, (name,)) for name in _names_in(value)[:MOST_FIELDS] if type(name) is str and is_small}


def _whole_numbers(data: Any) -> list[int] | None:
    import numpy

    array = as_array(data) if math.prod(shape_of(data) or ()) <= MOST_READ else None
    return numpy.unique(array).tolist() if array is not None and array.dtype.kind in "iu" else None


def _field(holder: Step, name: str | int) -> str:
    if type(name) is int:
        return f"{holder.brief}[:, {name}]"
    return f"{holder.brief}.{name}" if issubclass(type(holder.value), tuple) else f'{holder.brief}["{name}"]'


def _is_mentioned(case: Case, name: str) -> bool:
    """Anywhere but where it is made."""
    for step in relatives.expressions(case.tracer, name):
        outer = step.source.parent(step.node)
        is_made = step.node in getattr(outer, "keys", ()) or isinstance(getattr(outer, "ctx", None), ast.Store)
        if name in (syntax.string(step.node), getattr(step.node, "attr", None)) and not is_made:
            return True
    return False


def _where_named(steps: list[Step], name: str | int) -> Step | None:
    return next((step for step in steps if any(syntax.string(given.node) == name for given in step.arguments)), None)


def separating_field(case: Case, sides: Sides) -> Suspicion | None:
    """A field of the records that is never read, and has one value for each shape that the samples come in."""
    samples = sides.mismatch
    if not isinstance(samples, Samples):
        return None
    shapes = {row: extent.shape for row, extent in next(iter(samples.differing().values())).items() if type(row) is int}
    if len(set(shapes.values())) == len(shapes):
        return None  # any id would go with them
    for step in sides.steps[:100]:
        records = step.value
        if type(records) is not list or not shapes or len(records) <= max(shapes):
            continue
        for key in list(named_entries(records[0]))[:MOST_FIELDS]:
            values = {row: item(records[row], key) for row in shapes}
            if not all(type(value) in (int, float, str) for value in values.values()):
                continue
            pairs = {(shapes[row], value) for row, value in values.items()}
            if len(pairs) == len(set(shapes.values())) == len(set(values.values())) and not _is_mentioned(case, key):
                told = (
                    say("{shape} where it is {value}", shape=shape, value=shorten(repr(value), 24))
                    for shape, value in sorted(pairs, key=lambda pair: pair[0])
                )
                slots = {"name": sides.name, "field": key, "pairs": listing(told, 3)}
                return Suspicion(
                    say("The shape of `{name}` goes with `{field}`, which is never read", **slots),
                    say("The field `{field}` is never read, and `{name}` is {pairs}.", **slots),
                    say("Bring the samples to one `{field}`. Padding or cutting would leave them unlike.", **slots),
                    [step],
                    STEP | FITS,
                )
    return None
