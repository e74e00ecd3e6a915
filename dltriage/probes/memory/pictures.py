"""Whether one of PIL's pictures has pixels of its own.

One that borrows a writable buffer need not be marked `readonly`. Its C object tells, by the function that will free it.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from dltriage.probes.memory.native import capsule_pointer, words

_WORDS = 14


def owns_its_pixels(picture: Any) -> bool:
    if picture.readonly:  # it borrows them, or has yet to load them
        return False
    try:
        return _signs_of_borrowing().isdisjoint(enumerate(_words_of(picture)))
    except (AssertionError, AttributeError, ValueError):  # it is closed, or has none
        return False


def _words_of(picture: Any) -> list[int]:
    return words(capsule_pointer(picture.im.ptr), _WORDS)


@functools.cache
def _signs_of_borrowing() -> frozenset[tuple[int, int]]:
    """The words that two unlike borrowers share, and that a picture of the same form with its own pixels lacks."""
    module = sys.modules["PIL.Image"]
    forms = (("L", (3, 2)), ("RGBA", (5, 7)))
    samples = [module.frombuffer(mode, size, bytearray(200), "raw", mode, 0, 1) for mode, size in forms]
    one, other, own = (frozenset(enumerate(_words_of(sample))) for sample in (*samples, module.new(*forms[0])))
    return frozenset((at, word) for at, word in (one & other) - own if word)
