"""Two neighbours are in each other's place: arguments, a sample's parts, the names that unpack it, or statements."""

from __future__ import annotations

import ast
import itertools
import sys
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Suspect
from dltriage.edits.changes import replace
from dltriage.history import syntax
from dltriage.history.spots import spot_of
from dltriage.judge.repair import Repair
from dltriage.messages import say, shorten
from dltriage.probes.summary import Summary

# Their order changes nothing, or leaves nothing to loop over.
_IN_ANY_ORDER = frozenset("max min print range swapaxes transpose".split())

_SIDES = {"resize": ["w_width", "h_height"], "interpolate": ["h_height", "w_width"]}  # PIL and OpenCV differ from torch


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    yield from _of_statements(suspect)
    yield from _the_other_way(suspect)
    source, parts = suspect.source, _ordered_parts(suspect.node)
    for at, (first, second) in enumerate(itertools.pairwise(parts)):
        texts = source.segment(first), source.segment(second)
        if texts[0] == texts[1] or isinstance(first, ast.Starred) or isinstance(second, ast.Starred):
            continue
        seen = _seen(suspect, first), _seen(suspect, second)
        is_alike = seen[0].outline == seen[1].outline and seen[0].number == seen[1].number
        is_alike &= seen[0].kind not in ("", "layer")  # no outline tells two layers apart
        agreement, is_the_clash = _agreement(suspect, parts, at), False
        cost = 1.1 + bool(is_alike) * suspect.scene.cost_of_topic("values") - 0.6 * agreement
        cost -= 0.4 * (seen[0].kind != seen[1].kind and suspect.scene.leads.topic == "type")
        if suspect.scene.leads.clashes and all(side.number is not None for side in seen):
            is_named = any(side.number == size for side in seen for size, _ in suspect.scene.leads.clashes)
            is_the_clash = suspect.scene.clash_between(*seen)
            cost += -1.0 if is_the_clash else 0.0 if is_named else 0.7
        is_of_ids = suspect.scene.leads.topic == "values" and all(side.dtype == "int64" and side.shape for side in seen)
        is_of_ids &= len(suspect.scene.leads.offenders) > 1  # one stray value fits almost any other table
        is_of_ids &= "mask" not in "".join(texts).lower()  # and any ids pass for a mask
        slots = {"first": shorten(texts[0], 30), "second": shorten(texts[1], 30)}
        repair = suspect.repair(
            [replace(source, first, texts[1]), replace(source, second, texts[0])],
            say("Swap `{first}` and `{second}`", **slots),
            say("`{first}` and `{second}` are in the wrong order", **slots),
            cost,
            "swap " + " ".join(sorted(texts)),
        )
        if (callee := _callee_of_sides(suspect)) in _SIDES:
            repair.claim = say("`{first}` and `{second}` are in the wrong order for `{code}`", code=callee, **slots)
        repair.moment = sys.maxsize  # a swap gains nothing by being further back, where it changes other uses too
        values = _ordered_parts(getattr(suspect.holder, "value", first)) if not suspect.is_read else parts
        is_of_numbers = bool(values) and all(isinstance(part, ast.Constant) for part in values[at : at + 2])
        is_of_numbers &= suspect.is_read or suspect.scene.leads.topic == "values"
        repair.only_points = (is_of_numbers and not suspect.shapes_a_model) or _shelves_a_value(suspect, scopes, at)
        yield repair.supported(agreement > 0 or is_the_clash or is_of_ids)


def _the_other_way(suspect: Suspect) -> Iterator[Repair]:
    """A permutation is often mixed up with the one that undoes it."""
    call = suspect.node
    if isinstance(call, ast.Call) and syntax.callee_name(call) in ("permute", "transpose"):
        axes = _ordered_parts(call.args[0]) if len(call.args) == 1 else call.args
        order = [syntax.number(axis) for axis in axes]
        if len(order) > 2 and set(order) == set(range(len(order))):
            inverse = ", ".join(str(order.index(axis)) for axis in range(len(order)))
            start, end = suspect.source.offsets(axes[0])[0], suspect.source.offsets(axes[-1])[1]
            text, at = suspect.text, suspect.source.offsets(call)[0]
            if (new := text[: start - at] + inverse + text[end - at :]) != text:
                yield suspect.becoming(new, 0.6 + suspect.scene.cost_of_topic("shape")).supported()


def _of_statements(suspect: Suspect) -> Iterator[Repair]:
    """This one changes a variable that the one before it has just used."""
    source, first, second = suspect.source, suspect.statement_before, suspect.holder
    if not isinstance(first, (ast.Assign, ast.Expr)) or not isinstance(second, ast.Assign):
        return
    changed, made = (set().union(*map(syntax.names_in, getattr(node, "targets", ()))) for node in (second, first))
    is_in_a_row = bool(changed) and changed <= syntax.names_in(first.value) & syntax.names_in(second.value)
    if is_in_a_row and (made == changed or made.isdisjoint(syntax.names_in(second))):
        texts = source.segment(first), source.segment(second)
        slots = {"first": shorten(texts[0], 40), "second": shorten(texts[1], 40)}
        yield suspect.repair(
            [replace(source, first, texts[1]), replace(source, second, texts[0])],
            say("Swap `{first}` and `{second}`", **slots),
            say("`{first}` and `{second}` are in the wrong order", **slots),
            1.0,
            "swap " + " ".join(sorted(texts)),
        )


def _shelves_a_value(suspect: Suspect, scopes: Scopes, at: int) -> bool:
    """Whether one of two values that are written out would go to a name that nothing reads."""
    match suspect.holder:
        case ast.Assign([ast.Tuple(names)], ast.Tuple()):
            return any(not scopes.reads[syntax.last_name(name)] for name in names[at : at + 2])
    return False


def _seen(suspect: Suspect, part: ast.expr) -> Summary:
    """A name that unpacks is known by what it is given."""
    whole = getattr(suspect.holder, "value", None) if not suspect.is_read else None
    return (
        suspect.of(whole).parts.get(_ordered_parts(suspect.node).index(part), Summary(""))
        if whole
        else suspect.of(part)
    )


def _ordered_parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return [] if syntax.callee_name(node) in _IN_ANY_ORDER else node.args
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        return [node.left, node.right]
    is_names = isinstance(node, ast.List) and all(map(syntax.string, node.elts))
    return node.elts if isinstance(node, (ast.Tuple, ast.List)) and not is_names and len(node.elts) < 8 else []


def _agreement(suspect: Suspect, parts: list[ast.expr], at: int) -> int:
    """1 where the user's code, or the callee's parameters, have the two names the other way round, and -1 where not."""
    pair = [
        _words(syntax.root_name(part) if isinstance(part, ast.Call) else syntax.last_name(part))
        for part in parts[at:][:2]
    ]
    own = pair[0] - pair[1], pair[1] - pair[0]  # `y_valid` and `x_valid` are then as `y_train` and `x_train`
    node, scene = suspect.node, suspect.scene
    orders = [[syntax.last_name(part) for part in _ordered_parts(other)] for other in _like(suspect)]
    if isinstance(node, ast.Call):
        orders.append(list(scene.sightings.parameters.get(spot_of(suspect.source, node.func), ())))
    orders = [_SIDES[name]] if (name := _callee_of_sides(suspect)) in _SIDES else orders
    votes = 0
    for order in orders if all(own) else ():
        first, second = ([place for place, name in enumerate(order) if words <= _words(name)] for words in own)
        votes += (first[0] > second[0]) - (first[0] < second[0]) if first and second else 0
    return (votes > 0) - (votes < 0)


def _callee_of_sides(suspect: Suspect) -> str:
    is_a_pair = isinstance(suspect.node, (ast.List, ast.Tuple))
    return syntax.callee_name(suspect.source.enclosing(suspect.node, ast.Call)) if is_a_pair else ""


def _words(name: str) -> set[str]:
    return set(filter(None, name.lower().split("_")))


def _like(suspect: Suspect) -> Iterator[ast.expr]:
    kinds = (ast.Tuple, ast.Call)
    return (node for _, node in suspect.scene.nodes if isinstance(node, kinds) and node is not suspect.node)
