"""The shapes that a tensor went through, read from its autograd graph. No saved tensor is unpacked."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from dltriage.probes.tensors import framework_of, is_tensor, quietly, stored

MOST_STAGES = 200


@dataclass(frozen=True)
class Stage:
    """One operation on the way to a tensor."""

    operation: str
    shape: tuple[int, ...]  # of its result
    weights: tuple[int, ...] = ()  # the ids of the parameters that it used


def has_graph(value: Any) -> bool:
    """Whether a tensor was computed from something that requires a gradient."""
    return needs_gradient(value) and not stored(value, "is_leaf")


def needs_gradient(value: Any) -> bool:
    return is_tensor(value) and bool(stored(value, "requires_grad"))


def stages_before(tensor: Any) -> list[Stage]:
    """Nearest first, along the first operand that is not a weight. Empty where no gradient was recorded."""
    stages: list[Stage] = []
    try:
        with quietly():
            node, output = (
                (stored(tensor, "grad_fn"), stored(tensor, "output_nr"))
                if has_graph(tensor) and framework_of(tensor) == "torch"
                else (None, 0)
            )
        while node is not None and len(stages) < MOST_STAGES:
            edges = [(earlier, at, _weight_behind(earlier)) for earlier, at in node.next_functions if earlier]
            weights = tuple(id(weight) for _, _, weight in edges if weight is not None)
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.sub(r"(WithIndices)?Backward\d*$", "", type(node).__name__))
            stages.append(Stage(name.lower(), tuple(node._input_metadata[output].shape), weights))
            node, output = next(((earlier, at) for earlier, at, weight in edges if weight is None), (None, 0))
    except (AttributeError, RuntimeError):  # an older torch, or a view that autograd refuses to describe
        pass
    return stages


def _weight_behind(node: Any) -> Any:
    """The parameter that a branch of the graph only transposes or casts."""
    while type(node).__name__.startswith(("TBackward", "ToCopyBackward")):
        node = node.next_functions[0][0]
    return node.variable if type(node).__name__ == "AccumulateGrad" else None
