"""The tools that are compared: how each is turned on, and what it shows for a failing cell."""

import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.kernel import REPORT

COLUMNS = 100  # the width at which both the card and rich wrap themselves
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
PLACEHOLDER = re.compile(r"<IPython\.[\w.]+ object>")
WIDGET = "application/vnd.jupyter.widget-view+json"
# A cell's own output, such as a progress bar, is no tool's. This shows where it ends, alike for every tool.
MARK = "application/x-end-of-the-cell"
MARKING = f"""
get_ipython().showtraceback = (
    lambda show: lambda *args, **kwargs: (display({{{MARK!r}: ""}}, raw=True), show(*args, **kwargs))
)(get_ipython().showtraceback)
"""


def everything(bundle):
    return True


def is_card(bundle):
    return REPORT in bundle


def is_unfolded(bundle):
    return not re.match(r"\s*<div[^>]*display:\s*none", bundle.get("text/html", ""))


@dataclass(frozen=True)
class Tool:
    name: str
    turn_on: str
    package: str
    views: tuple[tuple[str, Callable], ...] = (("", everything),)

    def healthy(self, cell):
        return cell

    def fail(self, kernel, cell):
        return kernel.run(cell)


class TensorSensor(Tool):
    def healthy(self, cell):
        # Fonts that come with matplotlib: where its own choices are missing, hundreds of warnings would slow it.
        fonts = "fontname='DejaVu Sans Mono', dimfontname='DejaVu Sans'"
        return f"with tsensor.clarify({fonts}):\n" + textwrap.indent(cell, "    ")

    def fail(self, kernel, cell):
        # It reads the line that the user's frame is at. In the frame of the `with` that is the `with` line itself on
        # Python 3.11, and it prints "Can't parse". So the cell gets a frame of its own.
        kernel.run(f"compiled_cell = compile({cell!r}, get_ipython().compile.cache({cell!r}), 'exec')")
        return kernel.run(self.healthy("exec(compiled_cell)"))


DEFAULT = Tool("IPython's default", "%xmode Context", "IPython")
SENSOR = TensorSensor("TensorSensor", "import tsensor", "tensor-sensor")
TOOLS = (
    DEFAULT,
    Tool("IPython's verbose", "%xmode Verbose", "IPython"),
    Tool("rich", "from rich.traceback import install; install()", "rich"),
    Tool(
        "friendly",
        "from friendly.jupyter import *",
        "friendly",
        ((", as first shown", is_unfolded), (", every panel open", everything)),
    ),
    SENSOR,
    Tool(
        "dltriage",
        "%load_ext dltriage",
        "dltriage",
        ((", the card alone", is_card), (", with the traceback", everything)),
    ),
)


def bundle_of(message):
    content = message["content"]
    if message["msg_type"] in ("display_data", "update_display_data"):
        return content["data"]
    return {"text/plain": "\n".join(content.get("traceback", [])) + content.get("text", "")}


def text_of(result, is_shown):
    """All that follows the mark, as plain text, without buttons."""
    bundles = [bundle_of(message) for message in result.messages]
    bundles = bundles[[MARK in bundle for bundle in bundles].index(True) :]
    texts = [bundle.get("text/plain", "") for bundle in bundles if is_shown(bundle) and WIDGET not in bundle]
    return PLACEHOLDER.sub("", COLOURS.sub("", "\n".join(texts)))


def has_picture(result):
    return any("image/svg+xml" in bundle for bundle in result.bundles)


def lines_in(text):
    return sum(math.ceil(len(line.rstrip()) / COLUMNS) for line in text.split("\n"))


def words_of(text):
    """So that neither a frame nor a wrapped line hides a match."""
    return " ".join(text.replace("│", " ").split())


def has_facts(text, case):
    return all(re.search(fact, words_of(text), re.IGNORECASE) for fact in case["facts"])


def has_blame(text, case):
    return any(words_of(blame) in words_of(text) for blame in case["blame"])
