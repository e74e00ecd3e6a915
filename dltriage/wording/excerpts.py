"""Two versions of some code, short enough for a headline."""

import itertools
import re

from dltriage.messages import shorten

WIDTH = 44


def around_the_difference(old: str, new: str) -> tuple[str, str]:
    """Both are cut in the same places, between words. What leads up to the difference counts for more."""
    first, second = (re.findall(r"\w+|.", shorten(code, 400)) for code in (old, new))
    before = _shared(first, second)
    after = _shared(first[len(before) :][::-1], second[len(before) :][::-1])[::-1]
    middles = ["".join(words[len(before) : len(words) - len(after)]) for words in (first, second)]
    room = max(WIDTH - max(map(len, middles)), WIDTH // 3)
    start = next(text for at in range(len(before) + 1) if len(text := "".join(before[at:])) <= room)
    end = next(text for at in range(len(after), -1, -1) if len(text := "".join(after[:at])) <= room - len(start) + 1)
    start, end = "…" * (start != "".join(before)) + start, end + "…" * (end != "".join(after))
    old, new = (middle if len(middle) <= WIDTH else f"{middle[: WIDTH - 1]}…" for middle in middles)
    return f"{start}{old}{end}", f"{start}{new}{end}"


def _shared(first: list[str], second: list[str]) -> list[str]:
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return [word for word, _ in pairs]
