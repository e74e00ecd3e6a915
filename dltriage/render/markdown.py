"""The card as Markdown, for an issue or a chat."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dltriage.messages import say
from dltriage.render import card
from dltriage.render.text import drawn_lines
from dltriage.report import Finding, Report


def render_markdown(report: Report) -> str:
    blocks = [_fenced(f"{report.error.type}: {report.error.message}", "text")]
    blocks += [block for finding in report.findings for block in _finding(finding)]
    blocks += [_prose(" ".join([card.rerun_in_words(rerun), *rerun.notes])) for rerun in report.reruns[-1:]]
    blocks += map(_prose, (*report.notes, card.restart_in_words(report)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _finding(finding: Finding) -> Iterator[str]:
    yield f"### {_prose(finding.headline)} ({card.confidence_in_words(finding.confidence)})"
    yield _prose(finding.explanation)
    yield "\n".join(f"- **{_prose(evidence.label)}:** {_prose(evidence.value)}" for evidence in finding.evidence)
    yield from (_fenced("\n".join(drawn), "text") for row in finding.evidence if (drawn := drawn_lines(row)))
    for origin in finding.origins[: card.SHOWN_ORIGINS]:
        yield f"{_prose(card.line_of(origin))}:\n{_fenced(origin.source.strip(), 'python')}"
    yield _prose(finding.advice)
    for patch in finding.patches:
        yield f"**{_prose(say('Patch: {title}', title=patch.title))}** ({card.verdict_in_words(patch)})"
        for edit in patch.edits:
            lines = (f"{line.sign} {line.text}" for line in card.diff_of(edit))
            yield _fenced("\n".join([f"@@ {card.place_of(edit)} @@", *lines]), "diff")
        yield _prose(" ".join(filter(None, (card.safety_in_words(patch), patch.verification))))


def _prose(text: str) -> str:
    pieces = card.split_code(" ".join(text.split()))
    return "".join(
        f"`{piece}`" if is_code else re.sub(r"([\\`*_\[\]<>&#|$~@!])", r"\\\1", piece) for piece, is_code in pieces
    )


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", text)), 0)
    return f"{fence}{language}\n{card.printable(text)}\n{fence}"
