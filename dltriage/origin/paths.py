"""A path says which part of a container is being followed.

A string is a key, column or attribute; a number is a position; ELEMENT is any element. The empty path is everything.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import EllipsisType

Selector = str | int | EllipsisType
Path = tuple[Selector, ...]
ELEMENT = ...

# transformers' collators rename these to one another.
_LABEL_KEYS = frozenset({"label", "labels", "label_ids"})


def same_field(first: Selector, second: Selector) -> bool:
    return first == second or {first, second} <= _LABEL_KEYS


def first_field(path: Path) -> str | None:
    return next((selector for selector in path if isinstance(selector, str)), None)


def last_field(path: Path) -> str | None:
    return first_field(path[::-1])


def without_field(path: Path, name: str) -> Path:
    at = path.index(name)
    return path[:at] + path[at + 1 :]


def inside(path: Path) -> Path:
    """The path within one element of a sequence."""
    return path[1:] if path and not isinstance(path[0], str) else path


def any_position(path: Path) -> Path:
    """For where sequences are joined or repeated, so that a position no longer says which part is meant."""
    return (ELEMENT, *path[1:]) if path and isinstance(path[0], int) else path


def enter(into: Path, path: Path) -> Path | None:
    """What is left of `path` within the part `into`; None where the two lead to different parts.

    Tables are read by row or by column in either order, so a field is matched past any positions before it.
    """
    for selector in into:
        if isinstance(selector, str):
            if (wanted := first_field(path)) is not None:
                if not same_field(wanted, selector):
                    return None
                path = without_field(path, wanted)
        elif path[:1] and isinstance(path[0], int) and isinstance(selector, int) and path[0] != selector:
            return None
        else:
            path = inside(path)
    return path


def path_to_layer(names: Iterable[str]) -> Path:
    """From the names that torch gives the modules on the way."""
    return tuple(int(name) if name.isdigit() else name for name in names)


def as_written(path: Path) -> str:
    """`.blocks[0].fc`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
