"""Where an assistant's edit and words go on a card. Its words never become ours."""

from __future__ import annotations

from dataclasses import replace

from dltriage.judge.verdict import Judgement
from dltriage.messages import say, sentences
from dltriage.report import Evidence, Finding, Origin, Patch

RULE = "assistant-edit"
MOST_LINES = 4


def with_outside_edit(findings: list[Finding], patch: Patch, judgement: Judgement) -> list[Finding]:
    """A confirmed cause keeps the lead, and a patch that mends keeps it against one that may not."""
    leader, question = findings[0], judgement.reasons[0] if judgement.is_doubt else ""
    own = [other for other in leader.patches if other.edits != patch.edits]
    if judgement.verdict != "mends" and any(other.verified for other in leader.patches):
        return [replace(leader, patches=[*own, patch]), *findings[1:]]
    if leader.confidence == "confirmed" or leader.rule == RULE:
        return [replace(leader, patches=[patch, *own], question=question), *findings[1:]]
    changed = [
        Origin(edit.cell, edit.cell_id, edit.path, hunk.line, hunk.removed[0])
        for edit in patch.edits
        for hunk in edit._changes.hunks
        if hunk.removed
    ]
    lines = {(line.cell, line.path, line.line): line for line in (*changed[:2], *leader.origins)}
    found = Finding(
        RULE,
        "likely" if judgement.verdict == "mends" else "possible",
        say("The assistant's edit mends the failure")
        if judgement.verdict == "mends"
        else say("The assistant has an edit that the trial could not settle"),
        evidence=[
            Evidence(say("Before"), sentences(say("{headline}.", headline=leader.headline), leader.explanation)),
            *leader.evidence,
        ],
        origins=list(lines.values())[:MOST_LINES],
        patches=[patch, *(other for finding in findings for other in finding.patches if other.edits != patch.edits)],
        question=question,
        ruled_out=leader.ruled_out,
    )
    return [found]


def with_outside_words(finding: Finding, words: str, refused: list[str]) -> None:
    rows = [row for row in finding.evidence if row.label != say("Assistant")]
    told = [Evidence(say("Assistant"), say('Its own words, unchecked: "{words}"', words=words))] * bool(words)
    finding.evidence = [*told, *rows]
    finding.ruled_out = list(dict.fromkeys([*finding.ruled_out, *refused]))
