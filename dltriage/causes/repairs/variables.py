"""One variable, layer or key stands where another was meant, or a result goes nowhere."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes, Variable, likeness_of
from dltriage.causes.repairs.suspects import Suspect
from dltriage.edits.changes import replace
from dltriage.history import syntax
from dltriage.history.spots import spot_of, unit_of
from dltriage.judge.repair import Repair
from dltriage.messages import say, shorten
from dltriage.probes.summary import Summary

MOST_OTHERS = 4  # for one place
FITS = 1.9  # the cost of a variable that the failing call takes: more than that of a step which it takes
_FIXED = ("", "class", "function", "module", "bool", "float")


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    is_wrong_float = suspect.seen.kind == "float" and "float" in suspect.scene.leads.message
    is_written_to = isinstance(getattr(suspect.holder, "ctx", None), ast.Store) and suspect.seen.kind != "int"
    if suspect.is_read and not is_written_to and (suspect.seen.kind not in _FIXED or is_wrong_float):
        yield from sorted(_others(suspect, scopes), key=lambda repair: repair.cost)[:MOST_OTHERS]
    if suspect.is_read and suspect.seen.kind not in _FIXED and not isinstance(suspect.holder, ast.Attribute):
        yield from _through_what_nothing_calls(suspect, scopes)
        yield from _through_what_its_like_goes_through(suspect)
    if isinstance(suspect.holder, ast.Expr) and suspect.seen.kind not in ("", "NoneType"):
        yield from _kept(suspect, scopes)


def _others(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    name, choices = _choices(suspect, scopes)
    is_operand = isinstance(suspect.holder, (ast.BinOp, ast.Call, ast.Compare, ast.List, ast.Tuple))
    beside = ast.iter_child_nodes(suspect.holder) if suspect.holder and is_operand else ()
    neighbours = [suspect.source.segment(node) for node in beside if isinstance(node, ast.expr)]
    is_its_only_use = scopes.reads[name] <= 1 or (name in choices and choices[name][1].is_read_once)
    is_its_only_use &= not (name in choices and choices[name][1].is_a_counter)
    fitting = suspect.scene.sightings.fitting_variables.get(spot_of(suspect.source, suspect.node), set())
    for other, (text, variable) in choices.items():
        is_fixed = variable.seen.kind in _FIXED[1:] and not (variable.is_unused and variable.is_local)
        if other == name or is_fixed or (text in neighbours and suspect.seen.kind != "int"):
            continue
        cost = _unlikeness(suspect, variable.seen) + 2.0 * is_its_only_use
        likeness = likeness_of(name, other) * (name.isupper() == other.isupper())  # a constant is like no variable
        if other in fitting and other == _parameter_of(suspect):
            repair = suspect.becoming(text, 0.6).supported()
        elif other in fitting and not variable.is_unused and not _is_its_twin(suspect, name, other, variable):
            is_beside = other in syntax.names_in(suspect.source.statement_of(suspect.node))
            doubt = min(1.0, (len(fitting) - 1) / 4) * (not is_beside) + 2.0 * is_its_only_use
            repair = suspect.becoming(text, FITS + doubt - likeness / 2 - suspect.cost / 2)
            repair.is_guess, repair.makes_room = True, variable.seen.kind == "int"
            repair.only_points = repair.makes_room and not suspect.shapes_a_model
        elif variable.is_unused:
            claim = say("`{old}` stands where `{new}` belongs, which nothing uses", old=suspect.text, new=text)
            cost += (
                0.4 - likeness / 2
                if variable.is_local
                else 2.8 - max(likeness * 1.5, isinstance(suspect.node, ast.Subscript))
            )
            repair = suspect.becoming(text, cost, claim=claim)
            is_kin = not set(name.lower().split("_")).isdisjoint(other.lower().split("_")) or likeness > 0.5
            is_meant = variable.is_local or (is_kin and suspect.scene.clash_between(suspect.seen, variable.seen))
            repair.is_guess, repair.only_points = not is_meant, not (variable.is_local or is_kin)
            repair.supported(variable.is_local and scopes.reads[name] > 1)
        else:
            is_twin = _is_its_twin(suspect, name, other, variable)
            repair = suspect.becoming(text, cost + (1.0 if is_twin else 2.4 + min(1.0, variable.age / 10) - likeness))
            repair.is_guess, repair.makes_room = not is_twin, suspect.seen.kind == "int"
            repair.only_points = (repair.makes_room and not suspect.shapes_a_model) or not variable.seen.kind
        repair.only_points |= _sizes_made_up_data(suspect)
        repair.measured = {suspect.text: suspect.seen, text: variable.seen} | repair.measured
        yield repair


def _parameter_of(suspect: Suspect) -> str | None:
    """The name that the callee has for this argument."""
    if isinstance(holder := suspect.holder, ast.keyword):
        return holder.arg
    if not isinstance(holder, ast.Call):
        return None
    parameters = suspect.scene.sightings.parameters.get(spot_of(suspect.source, holder.func), {})
    return dict(zip(holder.args, parameters, strict=False)).get(suspect.node)


def _sizes_made_up_data(suspect: Suspect) -> bool:
    """As in `randn(len(x))`, where another size fits the data to the fault."""
    calls = [syntax.callee_name(node) for node in suspect.source.ancestors(suspect.node)]
    return calls[:2] in (["len", "rand"], ["len", "randn"])


def _is_its_twin(suspect: Suspect, name: str, other: str, variable: Variable) -> bool:
    """Like `x_scaler` and `y_scaler`: one word apart, of one class, and the failing line has the one."""
    words = [text.split("_") for text in (name, other)]
    is_one_apart = len(words[0]) == len(words[1]) > 1 and sum(a != b for a, b in zip(*words, strict=True)) == 1
    site = suspect.scene.leads.site
    is_failing = (
        site is not None
        and site.span[0] <= suspect.node.lineno <= site.span[2]
        and site.unit == unit_of(suspect.source)
    )
    return is_one_apart and is_failing and variable.seen.kind == suspect.seen.kind and suspect.seen.kind[:1].isupper()


def _choices(suspect: Suspect, scopes: Scopes) -> tuple[str, dict[str, tuple[str, Variable]]]:
    """Its own name, and for each other the code that reads it."""
    node = suspect.node
    if isinstance(node, ast.Name) and node.id != "self":
        return node.id, {name: (name, found) for name, found in scopes.at(suspect).items() if name != "self"}
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return "", {}
    owner, code = suspect.of(node.value), suspect.source.segment(node.value)
    if isinstance(node, ast.Attribute):
        name, parts = node.attr, {key: (f"{code}.{key}", part) for key, part in owner.attributes.items()}
    elif name := syntax.string(node.slice) or "":
        written = suspect.source.segment(node.slice)
        parts = {
            str(key): (f"{code}[{written.replace(name, str(key))}]", part)
            for key, part in (owner.parts or owner.attributes).items()
        }
    else:
        return "", {}
    is_dict, uses = owner.kind == "dict", suspect.scene.uses
    read = {key for key in parts if any(isinstance(use, ast.Subscript) or not is_dict for _, use in uses[key])}
    return name, {
        key: (
            text,
            Variable(part, key not in read, code == "self" or (is_dict and key in suspect.scene.words), 0),
        )
        for key, (text, part) in parts.items()
        if name in parts and key != "training"
    }


def _unlikeness(suspect: Suspect, other: Summary) -> float:
    """What it costs to try. One that is just like the suspect cannot mend a shape, and one of another kind rarely."""
    own, scene = suspect.seen, suspect.scene
    if other.kind and other.kind != own.kind:
        return scene.cost_of_topic("type") * 2 + 0.3
    if scene.clash_between(own, other):
        return -0.6
    if own.kind == "int":
        return 9.0 if own.number == other.number else 0.8
    if own.is_array and (own.shape, own.dtype) == (other.shape, other.dtype):
        return scene.cost_of_topic("values", "device")
    return 0.0


def _through_what_nothing_calls(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    own, kind = scopes.at(suspect).get("self"), suspect.seen.kind
    for name, member in own.seen.attributes.items() if own else ():
        is_for_it = kind == "tensor" if member.kind == "layer" else member.kind in ("function", "Compose")
        if is_for_it and not scopes.reads[name] and kind != "layer":
            yield suspect.wrapped(f"self.{name}({{}})", 0.7 + 0.3 * isinstance(suspect.holder, ast.Assign)).supported()
    for name, variable in scopes.at(suspect).items() if kind == "tensor" and suspect.seen.is_float else ():
        uses = suspect.scene.uses[name]
        is_called = any(getattr(source.parent(use), "func", None) is use for source, use in uses)
        if variable.seen.kind == "layer" and name != "self" and not is_called and not suspect.seen.is_computed:
            yield suspect.wrapped(f"{name}({{}})", 1.4)
    around = list(suspect.source.ancestors(suspect.node))
    for function in scopes.functions_of_one if kind not in ("int", "layer") else ():  # a later cell may yet call it
        if not scopes.reads[function.name] and function not in around:
            yield suspect.wrapped(f"{function.name}({{}})", 1.8)


def _through_what_its_like_goes_through(suspect: Suspect) -> Iterator[Repair]:
    """The error names its class, which a function of the user's turns into a tensor elsewhere."""
    scene, own = suspect.scene, suspect.seen
    if scene.leads.topic != "type" or own.kind == "tensor":
        return
    for source, call in scene.nodes:
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and len(call.args) == 1 and not call.keywords:
            given = scene.seen(source, call.args[0])
            is_like = (given.kind, given.shape[1:], given.dtype) == (own.kind, own.shape[1:], own.dtype)
            if is_like and scene.seen(source, call).kind == "tensor" and call is not suspect.holder:
                yield suspect.wrapped(f"{call.func.id}({{}})", 0.8).supported()


def _kept(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    """The statement computes a value from a variable, and leaves that as it was."""
    variables, node = scopes.at(suspect), suspect.node
    if isinstance(node, ast.Call) and (syntax.changes_in_place(node) or suspect.seen.kind == "layer"):
        return
    is_at_top = suspect.source.function_of(node) is None
    for part in ast.walk(node):
        is_place = isinstance(part, ast.Name) and part.id in variables and part.id != "self"
        is_place = is_place and (is_at_top or variables[syntax.last_name(part)].is_local)
        is_place |= isinstance(part, ast.Subscript) and bool(syntax.string(part.slice))
        is_place |= isinstance(part, ast.Attribute) and syntax.last_name(part.value) == "self"
        if is_place and suspect.of(part).kind not in (*_FIXED, "layer"):
            slots = {"name": suspect.source.segment(part), "code": shorten(suspect.text, 44)}
            is_alike = suspect.of(part).kind == suspect.seen.kind
            yield suspect.repair(
                [replace(suspect.source, node, f"{slots['name']} = {suspect.text}")],
                say("Keep the result in `{name}`", **slots),
                say("The result of `{code}` is thrown away", **slots),
                (0.1 if is_alike else 0.8) - suspect.cost / 2,
                f"{slots['name']} =",
            ).supported()
