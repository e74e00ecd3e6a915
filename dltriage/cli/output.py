"""Print the report of a run."""

from __future__ import annotations

import copy
import json
import os
import sys
from pathlib import Path

from dltriage.cli.streams import print_result, write_result
from dltriage.edits.diffs import Diff, unified_diff
from dltriage.messages import say
from dltriage.render.card import one_line, printable
from dltriage.render.privacy import masked, secrets_for
from dltriage.render.saved_card import without_secrets
from dltriage.render.text import render_for_terminal
from dltriage.report import CHECK, MARK, Edit, Origin, Report

BRIEF = "brief.md"


def print_report(report: Report | None, as_json: bool) -> None:
    """A pipe or a file gets the diff byte for byte. A terminal gets it to read."""
    if as_json:
        print_result(json.dumps(report and without_secrets(report).to_dict(), indent=2))
    elif report and (report.findings or report.error.type == CHECK):
        if not sys.stdout.isatty() and (diff := first_diff(report)):
            print_result(f"\n{_card(report, diff)}\n")
            write_result(diff.content)
        else:
            print_result("\n" + card_text(report))


def print_brief(report: Report | None, file: str, folder: str) -> None:
    """The process that failed has left one in `folder`, unless it died or knew of no cause."""
    from dltriage.assistant.brief import Facts, brief_on
    from dltriage.assistant.hiding import Hidden

    if (saved := Path(folder, BRIEF)).exists():
        print_result(saved.read_text("utf-8").rstrip())
    elif report:
        print_result(brief_on(Facts(report), Hidden(), for_agent=file).text.rstrip())
    else:
        print_result(say("{path} has raised no error.", path=file))


def card_text(report: Report) -> str:
    """A patch to files follows the card as a unified diff."""
    diff = first_diff(report)
    return _card(report, diff) + ("\n\n" + printable(diff.text).removesuffix("\n") if diff else "")


def first_diff(report: Report) -> Diff | None:
    """With fewer of the lines around a change, if one of those holds a secret: it may well go to a log."""
    edits = report._patches[0].edits if report._patches else []
    diffs = [diff for context in (3, 2, 1, 0) if (diff := unified_diff(edits, context))]
    secrets = secrets_for((edit.before or "" for edit in edits), [], doubts=False) if diffs else ()
    return min(diffs, key=lambda diff: masked(diff.text, secrets).count(MARK), default=None)


def is_printed_exactly(diff: Diff, as_json: bool) -> bool:
    """Text that is copied from a terminal has lost its tabs, its line endings and its encoding."""
    copied = printable(diff.text).expandtabs().encode()
    return not as_json and (not sys.stdout.isatty() or copied == diff.content)


def short_path(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _card(report: Report, diff: Diff | None) -> str:
    report = copy.deepcopy(report)
    report.restart_needed = False  # that process is gone
    for finding in report.findings:
        places: list[Origin | Edit] = [*finding.origins, *(edit for patch in finding.patches for edit in patch.edits)]
        for place in places:
            place.path = place.path and short_path(place.path)
    if diff:
        report._patches[0].edits = []
        if diff.folder != os.path.realpath(os.curdir):
            report.notes.append(say("The paths in the diff start at {folder}.", folder=one_line(diff.folder)))
    return render_for_terminal(without_secrets(report))
