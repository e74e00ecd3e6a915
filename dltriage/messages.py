"""The one door through which sentences reach the user, so that they can be translated whole."""

from __future__ import annotations

from collections.abc import Iterable


def say(template: str, /, **slots: object) -> str:
    """Fill a message's named slots. The template is always a literal; code in it stands in backticks."""
    return template.format_map(slots)


def listing(items: Iterable[object], most: int = 6) -> str:
    """Items as prose: "3", "3 and 4", "3, 4, 5 and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        return say("{items} and {count} more", items=", ".join(words[:most]), count=len(words) - most)
    if len(words) > 1:
        return say("{items} and {last}", items=", ".join(words[:-1]), last=words[-1])
    return "".join(words)


def shorten(text: str, width: int = 60) -> str:
    """Text on one line of at most `width` characters."""
    text = " ".join(text[: width * 20].split())
    return text if len(text) <= width else text[: width - 1] + "…"


def size_in_words(count: float) -> str:
    for unit, name in ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")):
        if count >= unit:
            return f"{count / unit:.1f} {name}"
    return f"{int(count)} B"


class UserError(Exception):
    """A request that cannot be met. Its message names the cause, and is all that the user sees."""
