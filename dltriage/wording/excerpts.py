"""Two versions of some code, short enough for a headline."""

import os
import re

from dltriage.messages import shorten

WIDTH = 44


def around_the_difference(old: str, new: str) -> tuple[str, str]:
    """Both are cut in the same places, between words. What leads up to the difference counts for more."""
    first, second = (re.findall(r"\w+|.", shorten(code, 400)) for code in (old, new))
    before = list(os.path.commonprefix([first, second]))
    after = list(os.path.commonprefix([words[len(before) :][::-1] for words in (first, second)]))[::-1]
    middles = ["".join(words[len(before) : len(words) - len(after)]) for words in (first, second)]
    room = max(WIDTH - max(map(len, middles)), WIDTH // 3)
    start = next(text for at in range(len(before) + 1) if len(text := "".join(before[at:])) <= room)
    end = next(text for at in range(len(after), -1, -1) if len(text := "".join(after[:at])) <= room - len(start) + 1)
    start, end = "…" * (start != "".join(before)) + start, end + "…" * (end != "".join(after))
    return f"{start}{shorten(middles[0], WIDTH)}{end}", f"{start}{shorten(middles[1], WIDTH)}{end}"
