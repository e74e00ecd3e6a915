"""Align the layers of a file with those of a model, by name, shape and order."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

Shapes = dict[str, tuple[int, ...]]
Layers = dict[str, Shapes]  # by the layer's name, its own entries
# How alike a layer of the file and one of the model are, from 0 to 1, beyond what their shapes say.
Likeness = Callable[[str, str], float]
MOST_LAYERS = 1500


@dataclass
class Alignment:
    pairs: dict[str, str]  # the file's layer for each of the model's that has one
    dropped: list[str]  # in the file alone
    new: list[str]  # in the model alone
    doubtful: dict[str, list[str]] = field(default_factory=dict)  # model layers that several of the file's fit as well

    @property
    def renames(self) -> dict[str, str]:
        return {old: name for name, old in self.pairs.items() if old != name}


def layers_of(shapes: Shapes) -> Layers:
    layers: Layers = {}
    for key, shape in shapes.items():
        layer, _, entry = key.rpartition(".")
        if entry != "num_batches_tracked":  # older files lack it, and torch fills it in
            layers.setdefault(layer, {})[entry] = shape
    return layers


def prefix_change(file: Shapes, model: Shapes) -> tuple[str, str] | None:
    """The text to take off the file's keys and the text to put in its place, where that makes most of them match."""
    for first in list(model)[:1] + list(model)[-1:]:
        for key in file:
            parts, ours = key.split("."), first.split(".")
            while parts and ours and parts[-1] == ours[-1]:
                parts, ours = parts[:-1], ours[:-1]
            old, new = ("".join(f"{part}." for part in side) for side in (parts, ours))
            renamed = {new + name.removeprefix(old): shape for name, shape in file.items() if name.startswith(old)}
            is_whole = model.keys() <= renamed.keys() or (len(renamed) == len(file) and renamed.keys() <= model.keys())
            if old != new and is_whole and len(renamed.keys() & model.keys()) > len(file.keys() & model.keys()):
                return old, new
    return None


def align(file: Layers, model: Layers, likeness: Likeness = lambda *_: 0.0) -> Alignment:
    """The longest run of layers with equal shapes, in order. An equal name proves nothing among numbered layers."""
    olds, news = list(file)[:MOST_LAYERS], list(model)[:MOST_LAYERS]

    def worth(old: str, new: str) -> int:
        if file[old] != model[new]:
            return 0
        same_family = re.sub(r"\d+", "", old) == re.sub(r"\d+", "", new)
        return 10_000 + 1000 * same_family + round(100 * likeness(old, new))

    worths = [[worth(old, new) for new in news] for old in olds]
    before, after = _best(worths, len(news)), _best([row[::-1] for row in worths[::-1]], len(news))
    options: dict[str, list[str]] = {}
    for i, old in enumerate(olds):
        for j, new in enumerate(news):
            if (
                worths[i][j]
                and before[i][j] + worths[i][j] + after[len(olds) - i - 1][len(news) - j - 1] == before[-1][-1]
            ):
                options.setdefault(new, []).append(old)
    pairs: dict[str, str] = {}
    for new in (name for name in news if name in options):
        free = [old for old in options[new] if old not in pairs.values()]
        pairs |= {new: new if new in free else free[0]} if free else {}
    takers = [old for fitting in options.values() for old in fitting]
    doubtful = {new: fitting for new, fitting in options.items() if len(fitting) > 1 or takers.count(fitting[0]) > 1}
    return Alignment(
        pairs, [old for old in olds if old not in pairs.values()], [new for new in news if new not in pairs], doubtful
    )


def _best(worths: list[list[int]], columns: int) -> list[list[int]]:
    """`table[i][j]` is the most that the first i and j layers can be worth."""
    table = [[0] * (columns + 1)]
    for row in worths:
        line = [0]
        for j, worth in enumerate(row):
            line.append(max(line[j], table[-1][j + 1], table[-1][j] + worth))
        table.append(line)
    return table
