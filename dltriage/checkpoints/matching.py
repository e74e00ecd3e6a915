"""Which tensor of one state dict is which of another: by prefix, by name, and by the alignment of their layers."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from dltriage.checkpoints.align import MOST_LAYERS, Layers, Shapes, align, layers_of, prefix_changes

MOST_PAIRS = 200_000  # of layers, as aligning is at least quadratic
_MOST_KEYS, _LONGEST_PREFIX = 1500, 4


@dataclass
class Match:
    keys: dict[str, str] = field(default_factory=dict)  # B's key for each of A's that has one
    prefixes: list[tuple[str, str]] = field(default_factory=list)  # the one used, and any that fit as well
    renames: dict[str, str] = field(default_factory=dict)  # of layers, once the prefix is changed
    doubtful: dict[str, list[str]] = field(default_factory=dict)  # B's layers that several of A's fit
    silent: list[str] = field(default_factory=list)  # B's layers that would load another's weights
    is_too_large: bool = False


def match(a: Shapes, b: Shapes, is_ordered: bool, most_pairs: int = MOST_PAIRS) -> Match:
    if a.keys() == b.keys():
        return Match({key: key for key in a})
    found = Match(prefixes=_prefixes(a, b))
    names = _with_prefix(a, b, *(found.prefixes or [("", "")])[0])
    file, model = layers_of({names[key]: shape for key, shape in a.items()}), layers_of(b)
    pairs = {name: name for name in model if name in file}
    if file.keys() != model.keys():
        pairs = _aligned(file, model, is_ordered, most_pairs, found) or pairs
    found.renames = {old: new for new, old in pairs.items() if old != new}
    found.silent = [name for name in model if file.get(name) == model[name] and pairs.get(name) != name]
    kept, free = set(pairs.values()), set(b)
    for key, name in names.items():
        layer, _, entry = name.rpartition(".")
        counterpart = f"{found.renames[layer]}.{entry}".removeprefix(".") if layer in found.renames else name
        if counterpart in free and (layer in kept or layer not in file):
            found.keys[key] = counterpart
            free.remove(counterpart)
    return found


def _with_prefix(a: Shapes, b: Shapes, old: str, new: str) -> dict[str, str]:
    """A head beside the wrapped network has the same key on both sides, and keeps it."""
    changed = {key: new + key[len(old) :] if key.startswith(old) else key for key in a}
    return {key: key if key in b and name not in b else name for key, name in changed.items()}


def _prefixes(a: Shapes, b: Shapes) -> list[tuple[str, str]]:
    def fit(change: tuple[str, str]) -> int:
        names = _with_prefix(a, b, *change)
        return len(b.keys() & names.values()) + len({name for key, name in names.items() if b.get(name) == a[key]})

    # The rule's search wants every key to fit. A prefix on most keys is tried too, for when layers changed as well.
    changes = [(old, new) for old in _usual_prefixes(a) for new in _usual_prefixes(b)]
    if len(a) + len(b) <= _MOST_KEYS:
        changes += [change for change in prefix_changes(a, b) if not re.search(r"\d_*\.$", change[0] or change[1])][:20]
    changes = [(old, new) for old, new in dict.fromkeys(changes) if _is_wrapper(old, new)]
    fits = {change: fit(change) for change in changes}
    best = max(fits.values(), default=0)
    if best <= fit(("", "")) or best < min(len(a), len(b)) / 2:
        return []
    return [change for change in changes if fits[change] == best]


def _is_wrapper(old: str, new: str) -> bool:
    """Not a change that a shorter one makes too, and not a change of number, which is for the alignment to judge."""
    return re.sub(r"\d+", "", old).split(".")[-2:] != re.sub(r"\d+", "", new).split(".")[-2:]


def _usual_prefixes(shapes: Shapes) -> list[str]:
    counts: Counter[str] = Counter()
    for key in shapes:
        parts = key.split(".", _LONGEST_PREFIX)[:-1]
        counts.update(".".join(parts[: at + 1]) + "." for at, part in enumerate(parts) if not part.isdigit())
    return ["", *(prefix for prefix, count in counts.items() if count * 2 > len(shapes))]


def _aligned(file: Layers, model: Layers, is_ordered: bool, most_pairs: int, found: Match) -> dict[str, str]:
    """A's layer for each of B's, or nothing if too few fit for an alignment to be believed."""
    # Layers that are numbered together shift together. Where none of them changed, there is nothing to align.
    changed = {_family(name) for name in file | model if file.get(name) != model.get(name)}
    olds, news = ({name: side[name] for name in side if _family(name) in changed} for side in (file, model))
    if len(olds) * len(news) > most_pairs or max(len(olds), len(news)) > MOST_LAYERS:
        found.is_too_large = True
        return {}
    alignment = align(olds, news)
    pairs = {name: name for name in model if name not in news} | alignment.pairs
    if len(pairs) * 2 < min(len(file), len(model)):
        return {}
    found.doubtful = alignment.doubtful
    pairs |= {name: name for name in alignment.new if name in alignment.dropped}
    if not is_ordered:  # sorted by name, a renamed layer can move past the others
        dropped = [name for name in alignment.dropped if pairs.get(name) != name]
        fitting = {new: [old for old in dropped if file[old] == model[new]] for new in news if new not in pairs}
        takers = Counter(old for options in fitting.values() for old in options)
        for new, options in fitting.items():
            if len(options) == 1 and takers[options[0]] == 1:
                pairs[new] = options[0]
            elif options:
                found.doubtful[new] = options
    return pairs


def _family(name: str) -> str:
    return re.sub(r"\d+", "", name)
