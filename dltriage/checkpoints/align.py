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


def prefix_changes(file: Shapes, model: Shapes) -> list[tuple[str, str]]:
    """Each text to take off the file's keys, with the text to put in its place, that makes most of them match."""
    tried: dict[tuple[str, str], bool] = {}
    for first in list(model)[:1] + list(model)[-1:]:
        for key in file:
            parts, ours = key.split("."), first.split(".")
            while parts and ours and parts[-1] == ours[-1]:
                parts, ours = parts[:-1], ours[:-1]
            old, new = ("".join(f"{part}." for part in side) for side in (parts, ours))
            if old == new or (old, new) in tried or len(ours) == first.count(".") + 1:
                continue
            renamed = {new + name.removeprefix(old) for name in file if name.startswith(old)}
            is_whole = model.keys() <= renamed or (len(renamed) == len(file) and renamed <= model.keys())
            tried[old, new] = is_whole and len(renamed & model.keys()) > len(file.keys() & model.keys())
    return [change for change, fits in tried.items() if fits]


def prefix_change(file: Shapes, model: Shapes) -> tuple[str, str] | None:
    return next(iter(prefix_changes(file, model)), None)


def words_in(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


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
    doubtful |= _crossed(pairs, file)
    return Alignment(
        pairs, [old for old in olds if old not in pairs.values()], [new for new in news if new not in pairs], doubtful
    )


def _crossed(pairs: dict[str, str], file: Layers) -> dict[str, list[str]]:
    """Order does not decide where a renamed layer's name is more like that of another one with the same shapes."""
    found = {}
    for new, old in ((new, old) for new, old in pairs.items() if words_in(new) != words_in(old)):
        shared = {name: len(words_in(name) & words_in(new)) for name in file if file[name] == file[old]}
        if rivals := [name for name, count in shared.items() if count > shared[old]]:
            found[new] = [old, *rivals]
    return found


def _best(worths: list[list[int]], columns: int) -> list[list[int]]:
    """`table[i][j]` is the most that the first i and j layers can be worth."""
    table = [[0] * (columns + 1)]
    for row in worths:
        line = [0]
        for j, worth in enumerate(row):
            line.append(max(line[j], table[-1][j + 1], table[-1][j] + worth))
        table.append(line)
    return table
