"""Cells that run in the test's own process, for what needs neither a kernel nor a rerun."""

from dltriage.capture.failure import capture
from dltriage.engine import diagnose
from dltriage.history.log import Execution, History, replay_filename
from dltriage.history.source import Source
from dltriage.render.text import render_text


def failure_of(*cells):
    """The failure of the last cell. The others have to succeed."""
    history, namespace = History(), {"__name__": "__main__"}
    for at, cell in enumerate(cells):
        history.executions.append(Execution(Source(cell, cell=at + 1)))
        try:
            exec(compile(cell, replay_filename(at), "exec"), namespace)
        except Exception as error:
            if at + 1 < len(cells):
                raise
            error.__traceback__ = error.__traceback__.tb_next
            failure = capture(error, history, namespace)
            history.executions[-1].stopped_at = failure.frames[0].span[:2]
            return failure
    raise AssertionError("the last cell has to fail")


def card_of(*cells):
    """The first finding, and the text of the card."""
    report = diagnose(failure_of(*cells))
    return next(iter(report.findings), None), render_text(report, width=10_000)
