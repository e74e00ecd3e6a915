"""After a script's first card: the rerun, the verification and the export that were asked for."""

from __future__ import annotations

import sys

from dltriage.cli.fixing import first_patch
from dltriage.cli.request import RunRequest
from dltriage.cli.streams import show_progress
from dltriage.messages import UserError, say, sentences
from dltriage.render.card import device_in_words
from dltriage.report import Patch
from dltriage.rerun.runner import Limits
from dltriage.workflow import Investigation

RERUN_SECONDS = 300.0


def follow_up(found: Investigation, request: RunRequest) -> None:
    report, limits = found.report, Limits(RERUN_SECONDS, full=request.full)
    try:
        if request.rerun and report.suggested_rerun:
            device = device_in_words(report.suggested_rerun)
            print(say("Rerunning on the {device}…", device=device), file=sys.stderr, flush=True)
            found.rerun(None, limits, show_progress, lambda: None)
        if request.fix:
            _try_patches(found, limits)
        if request.repro and report.findings:
            exported = found.export(request.wish, limits, show_progress)
            report.notes.append(
                sentences(say("Wrote {path}. Read it before you share it.", path=exported.path), *exported.told)
            )
    except UserError as obstacle:
        report.notes.append(str(obstacle))
    finally:
        show_progress("")


def _try_patches(found: Investigation, limits: Limits) -> None:
    """A patch that hides or fails leaves the card, and the next one takes its place."""
    tried: list[Patch] = []
    while (patch := first_patch(found.report)) and not patch.verified and not any(patch is one for one in tried):
        print(say("Trying the patch…"), file=sys.stderr, flush=True)
        tried.append(patch)
        found.verify(1, limits, show_progress)
