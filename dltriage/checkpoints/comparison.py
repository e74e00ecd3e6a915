"""Compare two checkpoints: choose the state dicts that belong together, and list what differs."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from dltriage.checkpoints.align import Shapes
from dltriage.checkpoints.contents import Checkpoint, Place, Tensor, Tensors, by_name
from dltriage.checkpoints.matching import MOST_PAIRS, Match, match

_MOST_CANDIDATES = 12


@dataclass(frozen=True)
class Entry:
    under: Place
    name: str
    tensor: Tensor


@dataclass(frozen=True)
class Change:
    kind: str  # removed, added, resized, doubtful, renamed or retyped: the first that applies
    a: Entry | None
    b: Entry | None


@dataclass
class Difference:
    """Between one state dict of each side."""

    places: tuple[Place, Place]
    match: Match
    changes: list[Change]
    rivals: list[Place] = field(default_factory=list)  # other state dicts of A that fit as well


def compare(a: Checkpoint, b: Checkpoint) -> list[Difference]:
    """The state dicts that fit best come first. If they have the same place, all others are compared by theirs."""
    first, second, rivals = _best_places(a, b)
    places = [(first, second)]
    if first == second and (len(a.parts) > 1) == (len(b.parts) > 1):
        places += [(place, place) for place in a.parts | b.parts if place != first]
    differences = [_difference(a, b, pair, MOST_PAIRS // (at + 1) ** 2) for at, pair in enumerate(places)]
    differences[0].rivals = rivals if first != second else []
    return differences


def _best_places(a: Checkpoint, b: Checkpoint) -> tuple[Place, Place, list[Place]]:
    ours, theirs = _traits(a), _traits(b)
    fits = {(first, second): (ours[first] & theirs[second]).total() for first in ours for second in theirs}
    first, second = max(fits, key=lambda pair: (fits[pair], pair[0] == pair[1]))
    return first, second, [place for place in ours if place != first and fits[place, second] == fits[first, second]]


def _traits(checkpoint: Checkpoint) -> dict[Place, Counter[object]]:
    """The shapes and the ends of the names, which a prefix leaves alone, of the largest state dicts."""
    parts = checkpoint.parts
    return {
        place: Counter(
            trait for name, tensor in parts[place].items() for trait in (tensor.shape, tuple(name.split(".")[-2:]))
        )
        for place in sorted(parts, key=lambda place: -len(parts[place]))[:_MOST_CANDIDATES]
    }


def _difference(a: Checkpoint, b: Checkpoint, places: tuple[Place, Place], most_pairs: int) -> Difference:
    olds, news = a.parts.get(places[0], {}), b.parts.get(places[1], {})
    is_ordered = a.is_ordered and b.is_ordered
    if not is_ordered:
        olds, news = by_name(olds), by_name(news)
    before, after = (_shapes(side, a.has_shapes and b.has_shapes) for side in (olds, news))
    found = match(before, after, is_ordered, most_pairs)
    changes = []
    for key, tensor in olds.items():
        old, counterpart = Entry(places[0], key, tensor), found.keys.get(key)
        if counterpart is None:
            changes.append(Change("removed", old, None))
            continue
        new = Entry(places[1], counterpart, news[counterpart])
        if before[key] != after[counterpart]:
            changes.append(Change("resized", old, new))
        elif counterpart.rpartition(".")[0] in found.doubtful:
            changes.append(Change("doubtful", old, new))
        elif key != counterpart:
            changes.append(Change("renamed", old, new))
        elif tensor.dtype and new.tensor.dtype and tensor.dtype != new.tensor.dtype:
            changes.append(Change("retyped", old, new))
    taken = set(found.keys.values())
    changes += [
        Change("added", None, Entry(places[1], key, tensor)) for key, tensor in news.items() if key not in taken
    ]
    return Difference(places, found, changes)


def _shapes(tensors: Tensors, has_shapes: bool) -> Shapes:
    return {name: tensor.shape if has_shapes else (math.prod(tensor.shape),) for name, tensor in tensors.items()}
