"""A value lacks one step: a cast, an axis, a reduction, an index, or a wrapper."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.causes.repairs.forms import CHOOSING, forms_for
from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.surplus import MOVING_AN_AXIS
from dltriage.causes.repairs.suspects import Suspect
from dltriage.history import syntax
from dltriage.judge.repair import Repair
from dltriage.origin.makers import DECIDING
from dltriage.probes.summary import Summary

# Of a step that the failing call was tried with, on its own operands, and of one for another value.
FITS, DOES_NOT_FIT, FURTHER_BACK = 0.3, 2.0, 1.0
WASTES_OUTPUTS = 4.0
NEAR_LINES = 3
UNDOES = 0.9  # the step before it, which had better go


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    if not _takes_a_step(suspect):
        return
    scene, node, holder = suspect.scene, suspect.node, suspect.holder
    # A variable is mended where it is made, unless it has other uses.
    place = 0.25 * isinstance(node, ast.Name) + 0.2 * isinstance(holder, (ast.Attribute, ast.Subscript))
    may_undo = _has_moved_an_axis(suspect)
    for form in _steps_of_its_siblings(suspect) if suspect.seen.shape else ():
        yield suspect.wrapped(form, 1.0 + scene.cost_of_topic("shape", "dtype")).supported()
    fitting = scene.sightings.fitting.get(suspect.seen.outline)
    is_further_back = bool(scene.sightings.fitting) and suspect.seen.kind not in scene.classes_named
    for topic, form, cost in forms_for(suspect.seen):
        if not _can_be_written(suspect, form) or (topic == "scalar" != scene.leads.topic):
            continue
        is_key = suspect.seen.kind in ("int", "str")  # almost any line has those, so it has to fit the failing one
        if (is_key and form not in (fitting or ())) or (topic == "shape" and suspect.has_worked):
            continue
        topic = "shape" if "convert(" in form else topic
        is_shift = _shifts_as_needed(suspect, form)
        is_choice, is_usual = CHOOSING.match(form) is not None, _is_done_elsewhere(suspect, form)
        is_spoken_for = form.startswith("nn.") or f"['{form[4:-2]}']" in scene.leads.message
        if is_shift or is_spoken_for:
            cost = 1.0 - is_spoken_for * (1.0 if form.startswith("nn.") or isinstance(node, ast.Name) else 0.0)
        elif fitting and form in fitting:
            cost += scene.cost_of_topic(topic) * (0.6 if is_choice else 0.2) - FITS
        else:
            cost += scene.cost_of_topic(topic)
            cost += DOES_NOT_FIT if fitting is not None else FURTHER_BACK * is_further_back
        cost += UNDOES * (may_undo and topic == "shape")
        cost += WASTES_OUTPUTS * (is_choice and _merges_a_layers_outputs(suspect, form))
        repair = suspect.wrapped(form, cost + place - 0.7 * is_usual)
        is_known = is_usual or is_shift or is_spoken_for or form.endswith("[:, 1]")
        is_of_data = is_choice and not is_known and not suspect.seen.is_computed and topic != "scalar"
        repair.is_guess = is_of_data
        if not is_of_data or not suspect.seen.is_array or _keeps_the_meaning(suspect.seen, form):
            yield repair.supported(is_usual or is_spoken_for or is_key or (topic == "values" and bool(fitting)))


def _shifts_as_needed(suspect: Suspect, form: str) -> bool:
    """Whether it takes off the one step that the error has too many, at the other end than the other side does."""
    if not form.endswith(("[:, 1:]", "[:, :-1]")):
        return False
    steps, scene = suspect.seen.shape[1], suspect.scene
    other_end = ":-1" if form.endswith("1:]") else " 1:"
    return other_end in scene.on_the_trail and any(old * (steps - 1) == new * steps for old, new in scene.leads.clashes)


def _has_moved_an_axis(suspect: Suspect) -> bool:
    """With its last step, also where a variable holds the result."""
    makers = suspect.scene.makers_of(suspect.source, suspect.node)
    last = next((node for node in makers if not isinstance(node, ast.Name)), None)
    if isinstance(last, ast.Subscript):
        return syntax.number(last.slice) is not None and suspect.of(last.value).is_array
    return syntax.last_name(getattr(last, "func", last)) in MOVING_AN_AXIS


def _keeps_the_meaning(data: Summary, form: str) -> bool:
    """The class of a one-hot row does, and so do tokens that are shifted by one. Any other choice throws data away."""
    return "argmax" in form or (form.endswith(("[:, :-1]", "[:, 1:]")) and data.dtype == "int64")


def _merges_a_layers_outputs(suspect: Suspect, form: str) -> bool:
    """Whoever wanted fewer would have built it with fewer. Its highest score is another matter."""
    calls = (node for node in suspect.scene.makers_of(suspect.source, suspect.node) if isinstance(node, ast.Call))
    made_by = next(
        (call for call in calls if syntax.callee_name(call) not in DECIDING["shape"] | DECIDING["device"]), None
    )
    is_last_axis = len(suspect.seen.shape) == 2 or form.endswith("(-1)")
    return made_by is not None and suspect.of(made_by.func).kind == "layer" and is_last_axis and "argmax" not in form


def _takes_a_step(suspect: Suspect) -> bool:
    holder = suspect.holder
    asks_its_size = getattr(holder, "attr", "") in ("device", "dtype", "shape", "size")
    is_used = not isinstance(holder, ast.Expr) and not asks_its_size and syntax.callee_name(holder) != "len"
    return suspect.is_read and is_used and not suspect.is_called and not isinstance(suspect.node, ast.Constant)


def _steps_of_its_siblings(suspect: Suspect) -> Iterator[str]:
    """The last method of each other operand, and each index in the lines up to it: `scores[rows]` beside `labels`."""
    source, holder = suspect.source, suspect.holder
    is_operand = isinstance(holder, (ast.BinOp, ast.Call, ast.Compare, ast.List, ast.Tuple))
    methods = (
        [node for node in ast.iter_child_nodes(holder) if isinstance(node, ast.Call)] if holder and is_operand else []
    )
    statement = source.statement_of(suspect.node)
    indexed = [node for node in ast.walk(statement) if isinstance(node, ast.Subscript)]
    block = getattr(source.parent(statement), "body", [])
    for earlier in block[: block.index(statement)][-NEAR_LINES:] if statement in block else ():
        picks = (node for node in ast.walk(earlier) if isinstance(node, ast.Subscript))
        indexed += [node for node in picks if isinstance(node.slice, ast.Name) and suspect.of(node.slice).is_array]
    is_a_field = syntax.string(getattr(suspect.node, "slice", None)) is not None
    is_indexed = isinstance(holder, ast.Subscript) or (isinstance(suspect.node, ast.Subscript) and not is_a_field)
    is_a_list = suspect.seen.kind in ("dict", "list", "tuple")
    for other in (*methods, *(() if is_indexed or is_a_list else indexed)):
        inner = getattr(getattr(other, "func", other), "value", None)
        if inner and other is not suspect.node and suspect.of(inner).shape[:1] == suspect.seen.shape[:1]:
            step = source.text[source.offsets(inner)[1] : source.offsets(other)[1]].lstrip(")")
            if not suspect.text.endswith(step) and source.segment(inner) != suspect.text:
                yield "{}" + step


def _can_be_written(suspect: Suspect, form: str) -> bool:
    if form.startswith("*"):
        is_of_sizes = all(part.kind == "int" for part in suspect.seen.parts.values())  # they fill any parameters
        is_wanted = not is_of_sizes or "missing" in suspect.scene.leads.message
        return isinstance(suspect.holder, ast.Call) and suspect.node in suspect.holder.args and is_wanted
    beside = suspect.holder.args if isinstance(suspect.holder, ast.Call) else []
    if form.replace("{}", suspect.text) in map(suspect.source.segment, beside):
        return False  # its neighbour is just that
    if "bool" in form:  # it merges all but one value
        return "bool" in suspect.scene.leads.message.lower() and "convert" not in suspect.scene.leads.message
    if "(-1, 1, 1" in form:  # one number for each sample, to compute with
        return suspect.scene.leads.site is not None and suspect.scene.leads.site.kind == "BinOp"
    if form.endswith("[:, 1]"):
        return "softmax" in suspect.scene.on_the_trail
    if "> 0.5" in form:
        return "sigmoid" in suspect.scene.on_the_trail.lower() and "continuous" in suspect.scene.leads.message
    if form.startswith("len("):  # it leaves nothing of the values
        is_of_a_table = suspect.seen.kind == "column" and not isinstance(suspect.node, ast.Subscript)  # or of totals
        is_wanted = re.search(r"\bint(s|eger)?\b|invalid combination", suspect.scene.leads.message) is not None
        return is_wanted and not is_of_a_table and not suspect.is_indexed_elsewhere
    module = form.partition(".")[0]
    return module not in ("nn", "np", "torch") or module in suspect.scene.imported(suspect.source)


def _is_done_elsewhere(suspect: Suspect, form: str) -> bool:
    """To another result of the same function or method."""
    name, step = syntax.callee_name(suspect.node), form.removeprefix("{}")
    return bool(name) and any(text.startswith(step) for text in suspect.scene.steps_after[name])
