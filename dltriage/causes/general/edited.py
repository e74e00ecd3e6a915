"""The cell worked until an edit.

The card names the edit that the failing statement depends on. An edit is made for a reason, so a patch that completes
it, by changing the other place that needs the new size, comes before the one that undoes it.
"""

from __future__ import annotations

import re

from dltriage.causes.general.sides import sides_in
from dltriage.causes.rule import CAUSE, Rule
from dltriage.edits.changes import Change, make_patch
from dltriage.history.revisions import Revision, revisions_in
from dltriage.judge.hypothesis import FITS, STEP, hypothesis
from dltriage.messages import say, sentences, shorten
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case
from dltriage.mismatch.refusal import is_refusal
from dltriage.report import Evidence, Finding, Origin

MOST_SHOWN = 2
_LITERAL = re.compile(r""""([^"]*)"|'([^']*)'|(#.*|\d{6,})""")
_PLAIN_WORD = re.compile(r"[a-z_]{0,20}|.{0,3}")  # such as a column or an option
_ABOUT_A_LOGIN = re.compile(r"(?i)auth|connect|cred|key\b|log_?in|pass|pw|secret|token\b")


class EditBrokeIt(Rule):
    name = "edited-since-it-worked"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        if case.failure.is_device_assert or not (edits := edits_behind(case)):
            return None
        if (sides := sides_in(case)) is None and not is_refusal(call_mismatch_in(case)):
            return None
        slots = {"place": _place(edits[0]), "cell": edits[0].worked.name}
        if call_mismatch_in(case).topic == "device":
            case.rerun_device = "cuda"
        undoing = undo(case, edits[:1])
        return hypothesis(
            self.name,
            say("This cell worked until the edit of {place}", **slots),
            say("{summary}.", summary=sides.summary if sides else shorten(case.failure.error.message, 200).rstrip(".")),
            say("Complete the edit in the places that depend on it, or undo it."),
            sides.evidence() if sides else [],
            [*map(origin_of, edits[:MOST_SHOWN]), *([case.site.origin] if case.site else [])],
            [undoing and make_patch(*undoing, say("you can do without what the edit was for"))],
            side="upstream",
            grounds=STEP | FITS.when(not edits[0].only_resizes),
            question=say("Did you mean the edit of {place}?", **slots),
        )


def edits_behind(case: Case) -> list[Revision]:
    """Those on the way of either side first."""
    found = case.memo.get("edits")
    if not isinstance(found, list):
        history = case.failure.history
        found = revisions_in(history, case.failure.is_device_assert) if history.executions else []
        sides = sides_in(case) if found else None
        steps = [case.site, *(sides.steps if sides else ()), *(sides.limit.trail if sides and sides.limit else ())]
        found.sort(key=lambda edit: not any(edit.touches(step.source, step.node) for step in steps if step))
        case.memo["edits"] = found
    return found


def has_resized_the_value(case: Case) -> bool:
    """Whether the user has just given the value another size, which says that the size is meant."""
    edits = [edit for edit in edits_behind(case) if edit.only_resizes]
    sides = sides_in(case) if edits else None
    return any(edit.touches(step.source, step.node) for edit in edits for step in (sides.steps if sides else ()))


def origin_of(edit: Revision) -> Origin:
    source, at = edit.source, min(edit.lines.start, len(edit.source.lines) - 1)
    return Origin(source.cell, source.cell_id, source.path, at + 1, source.lines[at])


def edited_rows(case: Case) -> list[Evidence]:
    return [
        Evidence(
            say("Edited"),
            sentences(_in_words(case, edit), None if at else say("It worked as `{cell}`.", cell=edit.worked.name)),
        )
        for at, edit in enumerate(edits_behind(case)[:MOST_SHOWN])
    ]


def undo(case: Case, edits: list[Revision]) -> tuple[str, list[Change]] | None:
    """A patch's title and changes."""
    if not all(_may_be_quoted(case, edit) for edit in edits):
        return None
    title = say("Undo the edit of {place}", place=_place(edits[0])) if len(edits) == 1 else say("Undo the edits")
    return title, [*map(_undo, edits)]


def _undo(edit: Revision) -> Change:
    text = edit.source.text
    start, end = (sum(len(line) + 1 for line in edit.source.lines[:at]) for at in (edit.lines.start, edit.lines.stop))
    if len(edit.old) == len(edit.lines) == 1:  # no more than differs, as another edit may share the line
        old, new = edit.old[0], edit.new[0]
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        return Change(edit.source, start + head, start + len(new) - tail, old[head : len(old) - tail])
    if end <= len(text):
        return Change(edit.source, start, end, "".join(f"{line}\n" for line in edit.old))
    # The last line has no end of its own.
    return Change(edit.source, max(start - 1, 0), len(text), "".join(f"\n{line}" for line in edit.old)[not start :])


def _may_be_quoted(case: Case, edit: Revision) -> bool:
    """A card is saved with the notebook, and must not bring back a secret that the edit took out."""
    cells = {run.source.cell_id: run.source.text for run in case.failure.history.executions}
    if any(re.match(r"\s*(\w+ *= *)?[!%]", line) for line in edit.old) or re.match(
        r"\s*%%(bash|sh|script|writefile (?!.*\.py\b))", edit.source.text
    ):
        return False  # a shell's words need no quotes
    found = ((line, "".join(groups)) for line in edit.old for groups in _LITERAL.findall(line))
    words = (word for line, word in found if _ABOUT_A_LOGIN.search(line) or not _PLAIN_WORD.fullmatch(word))
    return all(any(word in text for text in cells.values()) for word in words)


def _place(edit: Revision) -> str:
    return say("{place} line {line}", place=edit.source.name, line=origin_of(edit).line)


def _in_words(case: Case, edit: Revision) -> str:
    old, new = _differing(" ".join(map(str.strip, edit.old)), " ".join(map(str.strip, edit.new)))
    slots = {"place": _place(edit), "old": old, "new": new}
    if not _may_be_quoted(case, edit):
        return say("{place} was changed.", **slots)
    if old and new:
        return say("{place}: `{old}` became `{new}`.", **slots)
    return say("{place}: `{new}` was added.", **slots) if new else say("{place}: `{old}` was deleted.", **slots)


def _differing(old: str, new: str, width: int = 70) -> tuple[str, str]:
    """Long lines from shortly before where they part."""
    start = max(0, _shared_start(old, new) - width // 2)
    start = start if max(len(old), len(new)) > width else 0
    first, second = (shorten("…" * bool(start) + text[start:], width) for text in (old, new))
    return first, second


def _shared_start(old: str, new: str) -> int:
    return next(
        (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
