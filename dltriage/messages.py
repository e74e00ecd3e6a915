"""The one door through which sentences reach the user, so that they can be translated whole."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
from collections.abc import Iterable, Iterator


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


@contextlib.contextmanager
def harmless() -> Iterator[None]:
    """A bug of ours costs one line, and never the user's traceback."""
    try:
        yield
    except KeyboardInterrupt:
        pass
    except Exception as error:
        if os.environ.get("DLTRIAGE_DEBUG"):
            raise
        logging.getLogger("dltriage").debug("internal error", exc_info=True)
        line = say(
            "dltriage could not finish: {type} in its own code. Set DLTRIAGE_DEBUG=1 to see more.",
            type=type(error).__name__,
        )
        print(line, file=sys.stderr)
