"""A card is saved with the notebook, so it must not carry a secret there from a module, a file or an edited cell."""

from __future__ import annotations

import difflib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from dltriage.render.card import changed_lines
from dltriage.report import MARK, WITHHELD, Edit, Patch, Report

# The entries that hold code or prose. Paths, ids and digests have to stay as they are.
_CODE = frozenset("added after before removed source".split())
_TEXTS = _CODE | frozenset(
    "advice assumption explanation headline message name notes question rows ruled_out title traceback value "
    "verification".split()
)
# The scanner takes longer than all the rest of a card, and most cards have nothing for it to look at.
_HINT = re.compile(
    r"(?i)pass|pwd|pw\b|mysql|secret|cred|auth|log_?in|sign_?in|connect|client|cookie|token(?!i|s)|key\b|\bpin|://|密|"
    r"ftp|smtp|imap|zip |rar |7z|\bsk\b|(?=[a-z]*\d)[a-z\d]{16}"
)
_STRING = re.compile(r"""["'][^"'\s]{4,}["']""")
_LONG_WORD = re.compile(r"""["']([A-Za-z0-9]{20,2000})=*["']""")  # a key, whatever it is given to


def without_secrets(report: Report) -> Report:
    """The report itself if it has none."""
    data = report.to_dict()
    found: dict[bool, list[str]] = {True: [], False: []}
    _changed(data, "", lambda key, text: found[key in _CODE].append(text) or text)  # type: ignore[func-returns-value]
    if not any(_HINT.search(text) for texts in (*found.values(), _cells_that_use(found[True])) for text in texts):
        return report
    from dltriage.render.privacy import masked, secrets_for
    from dltriage.render.secret_forms import looks_random

    secrets = secrets_for(found[True], found[False], doubts=False)
    secrets |= {word for text in found[True] for word in _LONG_WORD.findall(text) if looks_random(word)}
    cleaned = _changed(data, "", lambda _, text: masked(text, secrets))
    for whole, stored in zip(_edits_in(data), _edits_in(cleaned), strict=True):
        if whole.get("after") and _taken_out(whole["after"], stored["after"]) != _taken_out(
            whole["before"], stored["before"]
        ):
            stored["after"] = stored["after"].replace(MARK, WITHHELD)
        for hunk, kept in zip(*(edit.get("difference", {}).get("hunks", []) for edit in (whole, stored)), strict=True):
            old, new = (_taken_out("\n".join(hunk[side]), "\n".join(kept[side])) for side in ("removed", "added"))
            if new != old[: len(new)]:
                kept["added"] = [line.replace(MARK, WITHHELD) for line in kept["added"]]
    return report if cleaned == data else Report.from_dict(cleaned)


def _cells_that_use(code: list[str]) -> list[str]:
    """A string may get its telling name only in another cell."""
    has_a_string = "IPython" in sys.modules and any(_STRING.search(text) for text in code)
    shell = sys.modules["IPython"].get_ipython() if has_a_string else None
    return list(shell.history_manager.input_hist_raw) if shell else []


def data_to_save(report: Report) -> dict[str, Any]:
    """Nobody sees the lines that a patch leaves alone, so a doubt is enough there. Apply takes them from the cell."""
    from dltriage.render.privacy import code_of_this_process, masked
    from dltriage.render.secret_doubts import doubtful_in

    data = report.to_dict()
    for edit in (edit for edit in _edits_in(data) if not edit["path"]):
        if doubtful := doubtful_in(edit["before"], code_of_this_process()):
            old, new = edit["before"].split("\n"), edit["after"].split("\n")
            for start, new_start, count in difflib.SequenceMatcher(None, old, new, False).get_matching_blocks():
                kept = [masked(line, {*doubtful, MARK}) for line in old[start : start + count]]
                old[start : start + count] = new[new_start : new_start + count] = kept
            edit["before"], edit["after"] = "\n".join(old), "\n".join(new)
    return data


def with_cells_of(report: Report, saved: dict[str, Any]) -> Report:
    """The report, with each cell's text as it is saved."""
    texts = iter(edit.get("after") for edit in _edits_in(saved))

    def as_saved(patch: Patch) -> Patch:
        pairs = [(edit, next(texts)) for edit in patch.edits]
        return replace(patch, edits=[edit if edit.path else replace(edit, after=text) for edit, text in pairs])

    findings = [replace(finding, patches=[*map(as_saved, finding.patches)]) for finding in report.findings]
    return replace(report, findings=findings)


def is_cut(text: str) -> bool:
    return MARK in text or WITHHELD in text


def texts_to_copy(patch: Patch) -> Iterator[tuple[Edit, bool, str]]:
    """With whether each is whole. Of a file, or of a cell that holds a secret, it is only the lines that change."""
    from dltriage.render.privacy import masked, secrets_for

    edits = [edit for edit in patch.edits if not edit.follows_cell]
    secrets = secrets_for([text for edit in edits for text in (edit.before, edit.after) if text], [], doubts=False)
    for edit in edits:
        is_whole = not edit.path and masked(edit.after or "", secrets) == edit.after
        yield edit, is_whole, edit.after or "" if is_whole else masked(changed_lines(edit), secrets)


def _edits_in(data: dict[str, Any]) -> list[dict[str, Any]]:
    return [edit for finding in data["findings"] for patch in finding["patches"] for edit in patch["edits"]]


def _taken_out(whole: str, stored: str) -> tuple[str, ...]:
    """Apply puts them back in this order."""
    found = re.fullmatch("(.+?)".join(map(re.escape, stored.split(MARK))), whole)
    return found.groups() if found else ()


def _changed(data: Any, key: str, change: Callable[[str, str], str]) -> Any:
    if isinstance(data, dict):
        return {name: _changed(part, name, change) for name, part in data.items()}
    if isinstance(data, list):
        return [_changed(part, key, change) for part in data]
    return change(key, data) if isinstance(data, str) and key in _TEXTS else data
