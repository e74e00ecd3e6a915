"""A size or an axis is wrong. Where something in scope has the size that is needed, that is what is written."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Suspect
from dltriage.history import syntax
from dltriage.judge.repair import Repair
from dltriage.messages import say
from dltriage.wording.excerpts import around_the_difference

_ALONG_AN_AXIS = frozenset(
    "all amax amin any argmax argmin cat concat concatenate cumsum flatten log_softmax logsumexp max mean min norm "
    "permute prod size softmax squeeze stack std sum swapaxes transpose unsqueeze var".split()
)
_TAKING_SIZES = frozenset("arange expand eye full ones rand randint randn repeat reshape view zeros".split())
_OF_STEPS = ("batch_size", "manual_seed", "num_workers", "random_state", "seed")
_AXES = (1, -1, 0, 2)
SMALL = 8
PUTS_TO_USE = 1.0  # below this cost, the size is one that the user had and did not use


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    value, cost = suspect.seen.number, suspect.scene.cost_of_topic("shape", "values")
    if value is None or not suspect.is_read or syntax.number(suspect.holder) is not None:
        return
    is_literal = syntax.number(suspect.node) is not None
    if is_literal and _is_an_axis(suspect):
        cost += 1.2 * _has_one_axis(suspect)  # more often an axis was lost before
        for axis in (axis for axis in _AXES if axis != value):
            is_usual = axis in _axes_beside(suspect)
            repair = _within_its_call(suspect, str(axis), cost + 0.8 + 0.2 * (abs(axis - value) != 1) - 0.4 * is_usual)
            repair.supported(is_usual)
            repair.only_points = _is_computed_with(suspect) and not suspect.shapes_a_model
            if isinstance(suspect.holder, ast.keyword):  # to turn the data in its place would turn the result too
                repair.moment = -1
            yield repair
        return
    yield from _measured(suspect, scopes, value, cost)
    found = list(_solved(suspect, scopes, value, is_literal))
    nearby = (value + 1, value - 1) if value < SMALL else (value * 2, value // 2)
    found += [(str(other), 2.3) for other in nearby if is_literal and other >= 0 and not _counts_steps(suspect)]
    found += [("-1", 0.5)] * (is_literal and value < -1 and syntax.callee_name(suspect.holder) in _TAKING_SIZES)
    is_a_count = syntax.callee_name(suspect.node) == "len" and not isinstance(suspect.holder, ast.BinOp)
    found += [(f"{suspect.text} + 1", 1.7)] * (is_a_count and suspect.shapes_a_model)  # for a blank or for padding
    for text, own in found:
        repair = _within_its_call(suspect, text, cost + own)
        repair.makes_room = own >= PUTS_TO_USE
        repair.only_points = repair.makes_room and not suspect.shapes_a_model
        yield repair.supported(not repair.makes_room)


def _measured(suspect: Suspect, scopes: Scopes, value: int, cost: float) -> Iterator[Repair]:
    """A fixed size stands for that of the batch at hand, which is usually, and not always, the same."""
    is_fixed = isinstance(suspect.node, (ast.Attribute, ast.Constant, ast.Name))
    holder = suspect.source.parent(suspect.holder) if isinstance(suspect.holder, ast.Tuple) else suspect.holder
    if not is_fixed or syntax.callee_name(holder) not in _TAKING_SIZES:
        return
    tensors = {name: found for name, found in scopes.at(suspect).items() if found.seen.kind == "tensor"}
    for name, variable in sorted(tensors.items(), key=lambda pair: (not pair[1].is_local, pair[1].age)):
        for axis, size in enumerate(variable.seen.shape[:2]):
            if size != value and value in suspect.scene.sightings.first_shapes.get(name, ())[axis : axis + 1]:
                yield _within_its_call(suspect, f"{name}.size({axis})", cost + 0.5).supported()
                return


def _is_an_axis(suspect: Suspect) -> bool:
    holder = suspect.holder
    if isinstance(holder, ast.keyword):
        return holder.arg in ("axis", "dim", "start_dim")
    holder = suspect.source.parent(holder) if isinstance(holder, ast.Tuple) else holder
    return isinstance(holder, ast.Subscript) or syntax.callee_name(holder) in _ALONG_AN_AXIS


def _axes_beside(suspect: Suspect) -> set[object]:
    """Those that the statement gives to other methods of the same value: `x.mean(0), x.std(1)`."""
    source = suspect.source
    own = getattr(getattr(call := source.enclosing(suspect.node, ast.Call), "func", None), "value", None)
    if own is None or not suspect.of(own).is_array:
        return set()
    return {
        syntax.number(syntax.argument(other, 0, "dim", "axis"))
        for other in ast.walk(source.statement_of(suspect.node))
        if isinstance(other, ast.Call) and other is not call and syntax.callee_name(other) in _ALONG_AN_AXIS - {"size"}
        if isinstance(other.func, ast.Attribute) and source.segment(other.func.value) == source.segment(own)
    }


def _has_one_axis(suspect: Suspect) -> bool:
    call = suspect.source.enclosing(suspect.node, ast.Call)
    given = (getattr(call.func, "value", call.func), *call.args[:1]) if isinstance(call, ast.Call) else ()
    is_reduced = syntax.callee_name(call) not in ("cat", "permute", "stack", "unsqueeze")
    return is_reduced and [len(seen.shape) for seen in map(suspect.of, given) if seen.is_array][:1] == [1]


def _is_computed_with(suspect: Suspect) -> bool:
    """Whether it picks a size that goes into arithmetic, which any other size would get through too."""
    size = suspect.holder
    return size is not None and suspect.of(size).kind == "int" and isinstance(suspect.source.parent(size), ast.BinOp)


def _counts_steps(suspect: Suspect) -> bool:
    """Fewer steps, or another seed or batch size, may only pass the fault by."""
    holder = suspect.holder
    named = holder.arg if isinstance(holder, ast.keyword) else syntax.callee_name(holder)
    return named in _OF_STEPS


def _within_its_call(suspect: Suspect, text: str, cost: float) -> Repair:
    """A number alone says little, so the card quotes the call around it."""
    repair = suspect.becoming(text, cost, is_loose=" " in text)
    if call := suspect.source.enclosing(suspect.node, (ast.Call, ast.Subscript, ast.stmt)):
        (start, end), change = suspect.source.offsets(call), repair.changes[0]
        whole = suspect.source.text[start : change.start] + change.text + suspect.source.text[change.end : end]
        old, new = around_the_difference(suspect.source.segment(call), whole)
        if isinstance(call, ast.FunctionDef) and suspect.node in call.args.defaults:
            name = call.args.args[call.args.defaults.index(suspect.node) - len(call.args.defaults)].arg
            old, new = f"{name}={suspect.text}", f"{name}={text}"
        repair.title = say("Write `{new}` in the place of `{old}`", old=old, new=new)
        repair.claim = say("`{old}` stands where `{new}` belongs", old=old, new=new)
    return repair


def _solved(suspect: Suspect, scopes: Scopes, value: int, is_literal: bool) -> Iterator[tuple[str, float]]:
    clashes, holder = suspect.scene.leads.clashes, suspect.holder
    if value < 1 or _counts_steps(suspect) or isinstance(holder, (ast.Compare, ast.Subscript)):
        return
    doubt, quantities = 0.2 * min(3, len(clashes) // 2 - 1), _quantities(suspect, scopes)
    around = {suspect.of(node).number for node in suspect.source.ancestors(suspect.node)}
    for old, new in clashes:
        factor = new // old if new % old == 0 else None
        wanted = value * new // old if value * new % old == 0 else None
        for text, (number, cost) in quantities.items():
            if number == wanted and text != suspect.text:
                yield text, doubt + cost + (1.1 if value == old else 2.2)
            elif value == old and not is_literal and number in (factor, new - old):
                yield f"{suspect.operand} {'*' if number == factor else '+'} {text}", doubt + cost + 1.8
        if is_literal:
            if wanted:
                yield str(wanted), doubt + (1.3 if value == old else 1.6 if old in around else 2.0)
            if value != old and value + new - old > 0:
                yield str(value + new - old), doubt + (1.6 if old in around else 2.2)
        elif not _is_a_settings_only_use(suspect, scopes):
            is_whole = value == old or isinstance(suspect.node, ast.BinOp)
            is_product = isinstance(getattr(suspect.node, "op", None), ast.Mult)
            for term in _terms(suspect, value, old, new):
                yield f"{suspect.text if is_product else suspect.operand} {term}", doubt + (1.4 if is_whole else 2.0)


def _is_a_settings_only_use(suspect: Suspect, scopes: Scopes) -> bool:
    """It is then changed where it is set."""
    variable = scopes.at(suspect).get(suspect.text)
    is_written_out = any(syntax.number(node) for node in suspect.scene.makers_of(suspect.source, suspect.node))
    return variable is not None and scopes.reads[suspect.text] == 1 and (is_written_out or not variable.is_local)


def _terms(suspect: Suspect, value: int, old: int, new: int) -> Iterator[str]:
    """What turns `old` into `new`, where this value is that size, or a term or a factor of it."""
    is_shape = suspect.scene.leads.topic == "shape"
    for step in dict.fromkeys((new - old, value * new / old - value) if is_shape else (new - old,)):
        if abs(step) in (1, 1 + is_shape) and (is_shape or value == old or isinstance(suspect.node, ast.BinOp)):
            yield f"{'+' if step > 0 else '-'} {abs(step):.0f}"
    if is_shape and (old % value == 0 or isinstance(suspect.node, ast.BinOp)):
        yield from [f"* {new // old}"] * (new % old == 0) + [f"// {old // new}"] * (old % new == 0)


def _quantities(suspect: Suspect, scopes: Scopes) -> dict[str, tuple[int, float]]:
    """The code of each whole number that is at hand, with its value, and a cost that is lower if nothing uses it."""
    found = {}
    for name, variable in scopes.at(suspect).items():
        seen = variable.seen
        if seen.number is not None and seen.number > 1:
            found[name] = seen.number, -0.9 if variable.is_unused else 0.0
        elif seen.kind in ("list", "dict") and seen.shape:
            found[f"len({name})"] = seen.shape[0], 0.1
        fields = {f"{name}.{key}": (key, part) for key, part in seen.attributes.items()}
        fields |= {f'{name}["{key}"]': (key, part) for key, part in seen.parts.items() if type(key) is str}
        for text, (key, part) in fields.items():
            if (
                part.number is not None
                and part.number > 1
                and (seen.kind != "layer" or name == "self")
                and key not in _OF_STEPS
            ):
                found[text] = part.number, 0.1 if scopes.reads[key] or key not in suspect.scene.words else -0.3
    return found
