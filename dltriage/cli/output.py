"""Print the report of a run."""

from __future__ import annotations

import copy
import difflib
import json
import os

from dltriage.render.card import printable
from dltriage.render.text import render_for_terminal
from dltriage.report import Edit, Origin, Report


def print_report(report: Report | None, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report and report.to_dict(), indent=2), flush=True)
    elif report and report.findings:
        print("\n" + card_text(report), flush=True)


def card_text(report: Report) -> str:
    """A patch to files follows the card as a unified diff, which `patch -p1` and `git apply` take."""
    report = copy.deepcopy(report)
    report.restart_needed = False  # that process is gone
    for finding in report.findings:
        places: list[Origin | Edit] = [*finding.origins, *(edit for patch in finding.patches for edit in patch.edits)]
        for place in places:
            place.path = place.path and short_path(place.path)
    edits = report._patches[0].edits if report._patches else []
    diffs = [_unified(edit) for edit in edits] if all(edit.path for edit in edits) else []
    if diffs:
        report._patches[0].edits = []
    return "\n\n".join(filter(None, [render_for_terminal(report), "\n".join(diffs)]))


def short_path(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _unified(edit: Edit) -> str:
    before, after = (_lines(text) for text in (edit.before, edit.after))
    name = str(edit.path).lstrip("/") + "\t" * (" " in str(edit.path))  # the tab ends a name that has spaces
    return printable("\n".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="")))


def _lines(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines
