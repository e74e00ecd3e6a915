"""Find the cause of a failed training cell. In a notebook: `%load_ext dltriage`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from dltriage.causes.rule import Rule
from dltriage.report import Report, renderers

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from dltriage.shell.extension import Extension

__all__ = ["Report", "Rule", "explain", "guard", "last", "triage"]


def last() -> Report | None:
    """The report on the latest card."""
    extension = _extension()
    return extension.cards.latest if extension else None


def triage(exception: BaseException) -> Report:
    """Diagnose a caught exception from its live frames. It shows nothing and runs nothing again."""
    from dltriage import workflow
    from dltriage.history.log import History
    from dltriage.probes.budget import leaving_no_cycles

    if not isinstance(exception, BaseException):
        raise TypeError(f"triage() takes an exception, not {type(exception).__name__}")
    extension = _extension()
    with leaving_no_cycles():
        return workflow.triage(exception, extension.recorder.history if extension else History(), None)


def explain(text: str) -> Report:
    """Diagnose the first real failure in a log, or in the JSON of a notebook. It needs no framework."""
    from dltriage.explaining.logs import explain_text
    from dltriage.messages import UserError

    if not isinstance(text, str):
        raise TypeError(f"explain() takes the text of a log, not {type(text).__name__}")
    try:
        return explain_text(text)
    except UserError as error:
        raise ValueError(str(error)) from None


def guard() -> AbstractContextManager[None]:
    """Within `with dltriage.guard():`, a bad index raises an ordinary error before it reaches the GPU."""
    from dltriage.guarding.switch import switch

    return switch.held_on()


def _markdown(report: Report) -> str:
    from dltriage.render.markdown import render_markdown

    return render_markdown(report)


renderers["markdown"] = _markdown


def _extension() -> Extension | None:
    magic = sys.modules.get("dltriage.shell.magic")
    return magic.active() if magic else None


def load_ipython_extension(shell: Any) -> None:
    from dltriage.shell.magic import load

    load(shell)


def unload_ipython_extension(shell: Any) -> None:
    from dltriage.shell.magic import unload

    unload(shell)
