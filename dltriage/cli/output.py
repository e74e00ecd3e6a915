"""Print the report of a run."""

from __future__ import annotations

import copy
import difflib
import json
import os

from dltriage.cli.streams import print_result
from dltriage.render.card import printable
from dltriage.render.text import render_for_terminal
from dltriage.report import Edit, Origin, Report


def print_report(report: Report | None, as_json: bool) -> None:
    if as_json:
        print_result(json.dumps(report and report.to_dict(), indent=2))
    elif report and report.findings:
        print_result("\n" + card_text(report))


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
    before, after = (_lines(text or "") for text in (edit.before, edit.after))
    old, new = (_as_git_writes(f"{side}/{str(edit.path).lstrip('/')}") for side in "ab")
    return printable("\n".join(difflib.unified_diff(before, after, old, new, lineterm="")))


def _as_git_writes(name: str) -> str:
    if name.isprintable():
        return name + "\t" * (" " in name)  # the tab ends a name that has spaces
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in os.fsencode(name))
    return f'"{"".join(spelled)}"'


def _lines(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines
