"""What the sections of one run share: its sizes, its failures and its Markdown."""

import contextlib
import textwrap
import traceback
from dataclasses import dataclass, field


@dataclass
class Run:
    quick: bool = False
    long: bool = False
    all_cases: bool = False
    failures: list = field(default_factory=list)

    def size(self, usual, *, quick, long=None):
        return quick if self.quick else long if self.long and long is not None else usual

    @contextlib.contextmanager
    def attempt(self, name):
        """Keeps a failure for the section's end, where it breaks no table, and goes on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"{name}: {type(error).__name__}: {textwrap.shorten(str(error), 300)}")


def paragraph(text):
    print("\n" + textwrap.fill(" ".join(text.split()), 120, break_on_hyphens=False), flush=True)


def table(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(number):
    """Three significant digits, or all of those before the point."""
    return f"{number:,.0f}" if abs(number) >= 99.95 else f"{number:#.3g}"


def duration(seconds):
    return f"{figure(seconds * 1000)} ms" if seconds < 1 else f"{figure(seconds)} s"
