"""What a comparison means, and what to do so that the model behind B can load A."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from dltriage.checkpoints.comparison import Difference
from dltriage.checkpoints.contents import Checkpoint, Place, place_in_words
from dltriage.checkpoints.matching import Match
from dltriage.messages import listing, say, shorten


def advice(a: Checkpoint, b: Checkpoint, differences: list[Difference]) -> list[str]:
    notes = list(_nesting(differences[0]))
    for difference in differences:
        sentences = [*_prefix(difference.match), *_layers(difference), *_tensors(difference), *_steps(a, difference)]
        if len(differences) > 1 and difference.places[0]:
            place = _place(difference.places[0])
            sentences = [say("Under {place}: {sentence}", place=place, sentence=sentence) for sentence in sentences]
        notes += sentences
    if not any(difference.changes for difference in differences):
        notes.append(say("The names, sizes and dtypes agree. The values were not read."))
    return [*notes, *_auto_names(a, b)]


def _place(place: Place) -> str:
    return f"`{shorten(place_in_words(place), 100)}`" if place else say("the top level")


def _names(names: Iterable[str]) -> str:
    return listing(f"`{shorten(name, 100)}`" for name in names)


def _layer(name: str) -> str:
    """Paddle v2 wraps the name of an unnamed layer in underscores."""
    return shorten(re.sub(r"^___(\w+)__$", r"\1", name), 100) or "."


def _nesting(difference: Difference) -> Iterator[str]:
    first, second = difference.places
    if first and first != second:
        yield say("A's weights are nested, under {place}. Load that entry.", place=_place(first))
    if second and first != second:
        yield say("B's weights are nested, under {place}.", place=_place(second))
    if difference.rivals:
        places = listing(map(_place, [first, *difference.rivals]))
        yield say("Only you can decide which to load: {places} all fit.", places=places)


def _prefix(found: Match) -> Iterator[str]:
    if not found.prefixes:
        return
    old, new = (shorten(prefix, 100) for prefix in found.prefixes[0])
    if old and new:
        yield say("A's keys have the prefix `{old}` where B's have `{new}`. Replace it.", old=old, new=new)
    elif old:
        yield say("A's keys have the prefix `{old}`, which B's lack. Take it off.", old=old)
    else:
        yield say("B's keys have the prefix `{new}`, which A's lack. Add it.", new=new)
    if "module." in (old, new):
        yield say("`DataParallel` and `DistributedDataParallel` add that prefix.")
    if "_orig_mod." in old + new:
        yield say("`torch.compile` adds `_orig_mod.`.")
    if len(found.prefixes) > 1:
        options = listing(f"`{shorten(old)}` → `{shorten(new)}`" for old, new in found.prefixes)
        yield say("Only you can decide which prefix is meant: {options} all fit.", options=options)


def _layers(difference: Difference) -> Iterator[str]:
    found = difference.match
    if certain := {old: new for old, new in found.renames.items() if new not in found.doubtful}:
        renames = (
            say("layer `{old}` became `{new}`", old=_layer(old), new=_layer(new)) for old, new in certain.items()
        )
        yield say("By shape and order, {renames}.", renames=listing(renames))
    if found.doubtful:
        first, options = next(iter(found.doubtful.items()))
        if len(options) > 1:
            yield say(
                "Only you can decide: B's `{layer}` could be any of A's {options}, which have the same shapes.",
                layer=_layer(first),
                options=_names(map(_layer, options)),
            )
        else:
            yield say(
                "Only you can decide: A's `{layer}` could be any of B's {options}, which have the same shapes.",
                layer=_layer(options[0]),
                options=_names(_layer(new) for new, fitting in found.doubtful.items() if options[0] in fitting),
            )
        if len(found.doubtful) > 1:
            yield say("In doubt in B: {layers}.", layers=_names(map(_layer, found.doubtful)))
    if found.silent:
        yield say(
            "Warning: {layers} would silently load another layer's weights, because the shapes agree.",
            layers=_names(map(_layer, found.silent)),
        )
    if found.is_too_large:
        yield say("There are too many layers to align, so they are compared by name alone.")


def _tensors(difference: Difference) -> Iterator[str]:
    changes = difference.changes
    if resized := [change.b.name for change in changes if change.kind == "resized" and change.b]:
        yield say(
            "The size of {names} changed, which no renaming mends. Build the model with A's sizes, or leave these "
            "out and train them again.",
            names=_names(resized),
        )
    if added := [change.b.name for change in changes if change.kind == "added" and change.b]:
        yield say("A has no weights for {names}.", names=_names(added))


def _steps(a: Checkpoint, difference: Difference) -> Iterator[str]:
    """Deleting comes first, as a renamed layer may take the name of a removed one."""
    found = difference.match
    if not found.doubtful.keys().isdisjoint(found.renames.values()) or len(found.prefixes) > 1:
        return
    removed = [change.a.name for change in difference.changes if change.kind == "removed" and change.a]
    renames = {old: new for old, new in found.keys.items() if old != new}
    if found.doubtful and (removed or found.renames):
        yield say("What follows assumes that the layers in doubt kept their names.")
    if not a.format.startswith("paddle-"):
        if removed:
            yield say("Delete these keys from A's state dict: {names}.", names=_names(removed))
        if found.renames:
            yield say("Rename the keys as listed. Otherwise these layers stay untrained, or load the wrong weights.")
        return
    steps = [say("delete {name}", name=name) for name in removed]
    steps += [say("rename {old} to {new}", old=old, new=new) for old, new in in_safe_order(renames)]
    if steps:
        yield say("In a copy of A, in this order:\n{steps}", steps="\n".join(f"  {_line(step)}" for step in steps))
    if steps and a.format == "paddle-v2-tar" and a.has_shapes:
        yield say("Do the same to each `.protobuf` member. Paddle reads the name inside it, so rewrite that too.")


def _line(text: str) -> str:
    return text.replace("\n", "\\n")


def in_safe_order(renames: dict[str, str]) -> list[tuple[str, str]]:
    """So that no file is renamed over one that still has to move."""
    waiting, steps = dict(renames), []
    for start in renames:
        chain, name = [], start
        while name in waiting:
            chain.append((name, waiting.pop(name)))
            name = chain[-1][1]
        if chain and name == start:  # a ring needs a spare name
            spare = f"{start}.moved"
            chain = [(spare, chain[0][1]), *chain[1:], (start, spare)]
        steps += chain[::-1]
    return steps


def _auto_names(a: Checkpoint, b: Checkpoint) -> Iterator[str]:
    for key, old in a.auto_names.items():
        if (new := b.auto_names.get(key, old)) != old:
            yield say(
                "Paddle's automatic names differ: `{old}` became `{new}`. That breaks an optimizer's state, and "
                "loading with `use_structured_name=False`. Call `paddle.utils.unique_name.switch()` before you build "
                "the model again.",
                old=shorten(old),
                new=shorten(new),
            )
            return
