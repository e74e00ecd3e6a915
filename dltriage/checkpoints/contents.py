"""What every reader returns."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from dltriage.checkpoints.source import Unreadable, damaged
from dltriage.messages import say

Place = tuple[str | int, ...]  # the keys that lead to a state dict
MOST_AXES, MOST_VALUES, LONGEST_NAME, MOST_TENSORS = 64, 2**63, 1024, 250_000


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str | None


Tensors = dict[str, Tensor]


@dataclass
class Checkpoint:
    format: str
    parts: dict[Place, Tensors]
    notes: list[str] = field(default_factory=list)
    is_ordered: bool = True  # whether the tensors come in the order in which the model made them
    has_shapes: bool = True  # otherwise each shape is only a count of values
    auto_names: dict[str, str] = field(default_factory=dict)  # Paddle's own name for each key


def checked_shape(sizes: object) -> tuple[int, ...]:
    if (
        not isinstance(sizes, (list, tuple))
        or len(sizes) > MOST_AXES
        or not all(type(size) is int and 0 <= size < MOST_VALUES for size in sizes)
        or math.prod(sizes) >= MOST_VALUES
    ):
        raise damaged(say("a tensor has an impossible shape"))
    return tuple(sizes)


def check_room(name: str, count: int) -> None:
    """Comparing takes longer than reading, so what is read has to stay modest."""
    if len(name) > LONGEST_NAME:
        raise Unreadable(say("A tensor's name is longer than {most:,} characters.", most=LONGEST_NAME))
    if count > MOST_TENSORS:
        raise Unreadable(say("It holds more than {most:,} tensors.", most=MOST_TENSORS))


def by_name(tensors: Tensors) -> Tensors:
    """Sorted so that `fc_2` comes before `fc_10`."""
    return {name: tensors[name] for name in sorted(tensors, key=_padded)}


def _padded(name: str) -> str:
    return re.sub(r"[0-9]+", lambda number: number.group().zfill(8), name)


def place_in_words(place: Place) -> str:
    return "".join(f'["{key}"]' if isinstance(key, str) else f"[{key}]" for key in place)
