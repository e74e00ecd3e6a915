"""Standard output as it is found: in any encoding, and perhaps with nobody reading."""

from __future__ import annotations

import codecs
import contextlib
import os
import sys
from collections.abc import Iterator

# Our own marks, for an encoding that lacks them.
_SIMPLER = {"…": "...", "–": "-", "→": "->", **dict(zip("▁▂▃▄▅▆▇█", "_.,:-=+#", strict=True))}


def tolerate_any_text() -> None:
    codecs.register_error("dltriage", _simplified)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="dltriage")


def _simplified(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_SIMPLER.get(character) or ascii(character)[1:-1] for character in lacking), error.end


def print_result(text: str) -> None:
    with _reader_may_leave():
        print(text, flush=True)


def write_result(content: bytes) -> None:
    with _reader_may_leave():
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


@contextlib.contextmanager
def _reader_may_leave() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as under `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show_progress(doing: str) -> None:
    """In a terminal only, on one line that the next call replaces."""
    from dltriage.render.card import one_line
    from dltriage.render.terminal import cut, terminal_width

    if sys.stderr.isatty():
        print(f"\r\x1b[K{cut(one_line(doing), terminal_width() - 1)}", end="", file=sys.stderr, flush=True)


def tell(message: str) -> None:
    """One line of our own on standard error."""
    from dltriage.render.card import one_line

    print(f"dltriage: {one_line(message)}", file=sys.stderr, flush=True)
