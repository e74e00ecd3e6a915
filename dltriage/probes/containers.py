"""What lists and dicts hold, read without calling any method that a subclass could have replaced."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any


def is_dict(value: object) -> bool:
    """`isinstance` would ask the value for its `__class__`."""
    return issubclass(type(value), dict)


def named_entries(value: Any) -> dict[str, Any]:
    """Those of a dict's entries that have a string as their key. Empty for anything else."""
    return {key: part for key, part in dict.items(value) if type(key) is str} if is_dict(value) else {}


def parts_of(value: Any, most: int = 1000) -> Iterator[Any]:
    """The first values of a dict, or items of a list or a tuple. Nothing for anything else."""
    if is_dict(value):
        return itertools.islice(dict.values(value), most)
    base = next((base for base in (list, tuple) if issubclass(type(value), base)), None)
    return itertools.islice(base.__iter__(value), most) if base else iter(())
