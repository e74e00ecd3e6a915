"""After a script's first card: the rerun, the verification and the export that were asked for."""

from __future__ import annotations

import sys

from dltriage.cli.request import RunRequest
from dltriage.messages import UserError, say, sentences
from dltriage.render.card import device_in_words, one_line
from dltriage.render.terminal import cut, terminal_width
from dltriage.rerun.runner import Limits
from dltriage.workflow import Investigation

RERUN_SECONDS = 300.0


def follow_up(found: Investigation, request: RunRequest) -> None:
    report, limits = found.report, Limits(RERUN_SECONDS, full=request.full)
    try:
        if request.rerun and report.suggested_rerun:
            device = device_in_words(report.suggested_rerun)
            print(say("Rerunning on the {device}…", device=device), file=sys.stderr, flush=True)
            found.rerun(None, limits, _show_progress, lambda: None)
        if request.fix and report._patches and report._patches[0].verified is None:
            print(say("Trying the patch…"), file=sys.stderr, flush=True)
            found.verify(1, limits, _show_progress)
        if request.repro and report.findings:
            exported = found.export(request.wish, limits, _show_progress)
            report.notes.append(
                sentences(say("Wrote {path}. Read it before you share it.", path=exported.path), *exported.told)
            )
    except UserError as obstacle:
        report.notes.append(str(obstacle))
    finally:
        _show_progress("")


def _show_progress(doing: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{cut(one_line(doing), terminal_width() - 1)}", end="", file=sys.stderr, flush=True)
