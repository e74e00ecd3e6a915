"""Whether a cast, or a copy without its gradient, loses something that the user meant to keep."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from dltriage.causes.intent.facts import Doubt, intent_of, prepared_differently
from dltriage.history import syntax
from dltriage.judge.hypothesis import Intent
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tokenizing import tokenizer_calls
from dltriage.probes.objects import is_a
from dltriage.probes.tally import as_array
from dltriage.wording.phrases import place_in_words
from dltriage.wording.shapes import running_layers

EXACT_IN_FLOAT32 = 2**24
MOST_VALUES = 200_000
_RETURN_A_LOSS = ("training_step", "forward", "loss")


def cast_for(mismatch: CallMismatch, odd: Operand, trail: Trail, want: str) -> Intent:
    """The dtype may be the only trace of a step that was left out, such as scaling or an embedding."""
    doubts = [prepared_differently(mismatch.tracer, trail)]
    if odd.dtype == "uint8":
        doubts.append(_scaled_elsewhere(mismatch, trail))
    elif "int" in odd.dtype and mismatch.weight:
        doubts.append(_ids_as_numbers(mismatch, odd, trail))
    if want == "float32" and odd.given and is_too_fine(odd.value):
        doubts.append(Doubt(too_fine_in_words(odd.given), [odd.given]))
    return intent_of(odd.dtype != "int16", *doubts)  # as raw audio is, which has to be scaled


def is_too_fine(value: object) -> bool:
    """Whether float32 would make different values equal, as it does with timestamps."""
    array = as_array(value)
    if array is None or array.dtype.itemsize < 8:
        return False
    values = array.flat[:MOST_VALUES]
    large = values[abs(values) > EXACT_IN_FLOAT32]
    return len(set(large.astype("float32").tolist())) < len(set(large.tolist())) * 0.95


def too_fine_in_words(step: Step) -> str:
    return say(
        "The values of `{name}` are too large for the precision of float32, which would round different ones to the "
        "same. Convert them only after an offset is taken off.",
        name=step.brief,
    )


def _scaled_elsewhere(mismatch: CallMismatch, trail: Trail) -> Doubt | None:
    on_its_way = {(step.source.text, step.origin.line) for step in trail}
    for step in relatives.expressions(mismatch.tracer):
        node = step.node
        divides = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        scales = step.callee_name == "Normalize" or (
            divides and syntax.number(getattr(node, "right", None)) in (255, 127.5)
        )
        if scales and (step.source.text, step.origin.line) not in on_its_way:
            text = say(
                "`{code}` in {place} scales pictures, and these did not go through it.",
                code=step.brief,
                place=place_in_words(step),
            )
            return Doubt(text)
    return None


def _ids_as_numbers(mismatch: CallMismatch, odd: Operand, trail: Trail) -> Doubt | None:
    tables = (path for path, layer in running_layers(mismatch) if is_a(layer, "torch.Embedding"))
    if next(tables, None) is None and not tokenizer_calls(trail):
        return None
    text = say(
        "`{name}` may hold ids, which need an embedding: as floats they would be read as amounts.", name=odd.name
    )
    return Doubt(text, [odd.given])


def detaching_for(running: Iterable[Step]) -> Intent:
    """`running` are the user's calls that were under way, outermost first."""
    for step in reversed(list(running)):
        end = _end_of(step)
        if end is None:
            break
        name = getattr(step.scope.function, "name", "")
        if not isinstance(end, ast.Return) or name.endswith(_RETURN_A_LOSS):
            text = say(
                "`{code}` goes into the loss. Through NumPy it would be a constant, with no gradient: compute it with "
                "torch instead.",
                code=step.brief,
            )
            return intent_of(True, Doubt(text))
    return intent_of(True)


def _end_of(step: Step) -> ast.AST | None:
    """The `backward` call or the `return` that the step's value flows into, by way of the variables of its scope."""
    names: set[str] = set()

    def carries(node: ast.AST | None) -> bool:
        if isinstance(node, ast.Dict):  # the other entries are only reported
            return any(
                syntax.string(key) == "loss" and carries(part) for key, part in zip(node.keys, node.values, strict=True)
            )
        inner = ast.walk(node) if node else ()
        return any(part is step.node or getattr(part, "id", None) in names for part in inner)

    first = step.source.statement_of(step.node).lineno
    for node in (later.node for later in relatives.around(step) if getattr(later.node, "lineno", 0) >= first):
        if isinstance(node, (ast.Assign, ast.AugAssign)) and carries(node.value):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names.update(name for target in targets for name in syntax.names_in(target) if name != "self")
        elif (isinstance(node, ast.Return) and carries(node.value)) or (
            syntax.callee_name(node).endswith("backward") and carries(node)
        ):
            return node
    return None
