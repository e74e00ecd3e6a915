"""Of all the steps on a trail, the few that decide what the value is: one for each statement, with a weight."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.libraries.huggingface import is_tokenizer
from dltriage.messages import shorten
from dltriage.origin.alterations import picked_column
from dltriage.origin.steps import Step, unique
from dltriage.origin.tracer import Tracer
from dltriage.origin.writes import SAME_DATA
from dltriage.probes.objects import length
from dltriage.probes.tensors import is_module

PASSES, ARRANGES, CHOOSES, CHANGES = range(4)
LONGEST_CODE = 80
MOST_STEPS = 300
MOST_ASIDES = 6
STEPS_OF_AN_ASIDE = 12

_MOVES = frozenset("contiguous cpu cuda detach to".split())
_WRAPPERS = _MOVES | frozenset(
    "DataLoader Generator RandomState TensorDataset array as_tensor asarray clone copy default_rng deque enumerate "
    "from_numpy item items iter len list next numpy prepare range tensor to_numpy tolist tqdm tuple values zip".split()
)
_SOURCES = frozenset(
    "DataFrame Series arange date_range empty from_dict from_list full linspace load loadtxt ones open zeros".split()
)
# Calls that decide one thing about a value, and leave the rest as it is.
DECIDING = {
    "dtype": frozenset("astype bool double float half int long type".split()),
    "shape": frozenset(
        "cat column_stack concatenate expand flatten hstack permute repeat reshape squeeze stack t transpose "
        "unsqueeze view vstack".split()
    ),
    "device": frozenset({"cpu", "cuda", "to"}),
}


@dataclass(eq=False)
class Maker:
    step: Step  # the part of the statement that matters
    result: Step  # whose value that part has, once moved
    weight: int

    @property
    def code(self) -> str:
        """With the name that it is given."""
        write, text = self.result.write, self.step.text
        is_named = write and not write.select and isinstance(write.node, (ast.Assign, ast.AnnAssign))
        if write and write.target and is_named:
            text = f"{self.step.source.segment(write.target)} = {text}"
        return shorten(text, LONGEST_CODE)


def makers_of(tracer: Tracer, steps: list[Step], topic: str, most: int = 4) -> list[Maker]:
    """The weightiest first. `topic` says what is wrong with the value: its shape, dtype, device or values."""
    steps = steps[:MOST_STEPS]
    statements: dict[ast.AST, list[Step]] = {}
    for step in unique([*steps, *asides_of(tracer, steps)]):
        if isinstance(step.node, (ast.expr, ast.AugAssign)) and not isinstance(step.node, ast.Name):
            statements.setdefault(step.source.statement_of(step.node), []).append(step)
    makers = [maker for parts in statements.values() if (maker := _maker_among(parts, topic))]
    ranked = sorted(makers, key=lambda maker: -maker.weight)
    # Where the data came in is always worth a place.
    first = min(makers, key=lambda maker: (not _is_source(maker.step), when_it_ran(maker.step)), default=None)
    return [*ranked[: most - 1], first] if first and first in ranked[most:] else ranked[:most]


def when_it_ran(step: Step) -> tuple[tuple[float, float], bool, int]:
    """Sorts steps: those in a function come just before the top-level line that their value goes to."""
    route = list(step.route())
    top = next((found for found in route if found.scope.function is None and found.source.is_main), None)
    return top.order if top else (float("inf"), 0), top is step, -len(route)


def asides_of(tracer: Tracer, steps: list[Step]) -> Iterator[Step]:
    """A trail follows the values. These steps made what picks among them, masks them or is counted."""
    waiting = [(step, node) for step in steps for node in _steering(step)]
    for step, node in itertools.islice(waiting, MOST_ASIDES):
        found = list(itertools.islice(tracer.trace(step.to(node, ())), STEPS_OF_AN_ASIDE))
        waiting += [(inner, node) for inner in found for node in _steering(inner)]
        yield from found


def _steering(step: Step) -> list[ast.expr]:
    node = step.node
    if isinstance(node, ast.Compare):
        return [node.left]
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Name) and not is_repeated(step):
        return [node.slice] if length(step.scope.evaluate(node.slice)) else []
    if step.callee_name in ("join", "len", "masked_fill", "masked_fill_", "merge", "where") or is_tokenizer(
        step.callee
    ):
        return list(getattr(node, "args", [])[:1])
    return []


def is_repeated(step: Step) -> bool:
    return step.scope.function is not None or step.source.enclosing(step.node, syntax.LOOPS) is not None


def _maker_among(parts: list[Step], topic: str) -> Maker | None:
    """`parts` are the steps within one statement, outermost first."""
    weights = {step: weight for step in parts if (weight := _weight(step, topic))}
    if not weights:
        return None
    heaviest = max(weights, key=lambda step: weights[step])
    around = [step for step in heaviest.route() if step in weights and _holds(step, heaviest)][::-1]
    inside = [step for step in weights if _holds(heaviest, step)]
    shown = next((step for step in (*around, *inside) if len(step.text) <= LONGEST_CODE), heaviest)
    result = shown
    while result.write is None and (outer := result.parent) in parts and outer and outer.callee_name in _MOVES:
        result = outer
    return Maker(shown, result, weights[heaviest])


def _holds(outer: Step, inner: Step) -> bool:
    return outer is inner or outer.node in inner.source.ancestors(inner.node)


def _is_source(step: Step) -> bool:
    name = step.callee_name
    is_written_out = isinstance(step.node, (ast.List, ast.Dict)) and step.write is not None
    return is_written_out or name in _SOURCES or name.startswith(("load_", "make_", "read_")) or syntax.is_draw(name)


def _weight(step: Step, topic: str) -> int:
    node = step.node
    if _is_source(step):
        return CHOOSES
    if isinstance(node, ast.Call):
        return _weight_of_call(step, topic)
    if topic == "device":
        return PASSES
    if isinstance(node, (ast.AugAssign, ast.BinOp, ast.Compare)):
        return CHOOSES if topic == "shape" else CHANGES
    if isinstance(node, syntax.COMPREHENSIONS):
        return CHANGES if any(clause.ifs for clause in node.generators) else CHOOSES
    if isinstance(node, ast.Subscript):
        if isinstance(node.slice, (ast.Slice, ast.Tuple)) and picked_column(step) is None:
            return CHANGES if topic == "shape" else ARRANGES
        is_batching = isinstance(node.slice, ast.Name) and is_repeated(step)
        return PASSES if is_batching else CHOOSES
    if isinstance(node, ast.Attribute) and node.attr not in SAME_DATA - {"codes", "T"}:
        is_accessor = isinstance(node.value, ast.Attribute) and syntax.root_name(node) != "self"
        return CHANGES if is_accessor else ARRANGES if step.write else PASSES
    return CHOOSES if step.number is not None and step.write and topic == "values" else PASSES


def _weight_of_call(step: Step, topic: str) -> int:
    name = step.callee_name
    if name in DECIDING.get(topic, ()):
        return CHANGES
    if topic in ("device", "dtype") and name in ("as_tensor", "from_numpy", "tensor"):
        return CHOOSES
    if name in _WRAPPERS or topic == "device" or is_module(step.callee):
        return PASSES
    is_entered = any(inner.scope.call is step for inner in step.children)  # its own steps are on the trail
    return ARRANGES if is_entered or any(name in names for names in DECIDING.values()) else CHANGES
