"""The card as Markdown, for an issue or a chat."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any

from dltriage.history.source import file_source, is_user_file
from dltriage.messages import in_every_language, listing, say, sentences
from dltriage.render import card
from dltriage.render.privacy import scrubbed, secrets_for
from dltriage.render.secret_code import without_comments
from dltriage.render.text import drawn_lines
from dltriage.report import Evidence, Finding, Patch, Report, build_from_json

# No escape keeps MathJax from a dollar sign, or GitHub from notifying `@name`. Both leave code alone.
_LIVE_WORD = re.compile(r"(?<![!-_a-~])((?=[!-_a-~]*?(?:[$\\@]|://|www\.|#\d))[!-_a-~]+)")


def render_markdown(report: Report) -> str:
    report = without_secrets(_without_output(report))
    lines = [*map(_uncommented, report.traceback), f"{report.error.type}: {report.error.message}"]
    blocks = [fenced("\n".join(map(card.clipped, lines)), "text")]
    blocks += _findings(report)
    blocks += [prose(sentences(card.rerun_in_words(rerun), *rerun.notes)) for rerun in report.reruns[-1:]]
    blocks += map(prose, (*report.notes, card.restart_in_words(report)))
    blocks += [prose(say("Versions: {versions}.", versions=listing(report.versions, 20)))] * bool(report.versions)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _without_output(report: Report) -> Report:
    """What a process last printed may hold a secret that it was given at a prompt, and that died with it."""
    if report.error.type not in ("KernelDied", "ProcessDied"):
        return report
    labels = in_every_language("Output")  # a card keeps the language that it was made in
    findings = [
        replace(finding, evidence=[row for row in finding.evidence if row.label not in labels])
        for finding in report.findings
    ]
    return replace(report, findings=findings)


def without_secrets(report: Report, known: Collection[str] = ()) -> Report:
    """This comes before any cut, and before Markdown's escapes, which would hide a secret's form."""
    data = report._to_whole_dict()
    code: list[str] = []
    words: list[str] = []
    for key, text in _texts(data, ""):
        if key == "path" and is_user_file(text) and (source := file_source(text)):
            code.append(source.text)
        if key == "traceback":
            code.append(re.sub(r"^.*?:\d+ in \S+: ", "", text))
        else:
            (code if key in ("source", "before", "after", "removed", "added") else words).append(text)
    cleaned: Report = build_from_json(Report, _cleaned(data, {*known, *secrets_for(code, words)}), "")
    return cleaned


def _texts(data: Any, key: str) -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, (dict, list)):
        for inner, item in data.items() if isinstance(data, dict) else ((key, item) for item in data):
            yield from _texts(item, inner)


def _cleaned(data: Any, secrets: Collection[str]) -> Any:
    if isinstance(data, dict):
        fixed = ("confidence", "outcome", "safety", "verdict", "side")
        return {key: value if key in fixed else _cleaned(value, secrets) for key, value in data.items()}
    if isinstance(data, list):
        return [_cleaned(item, secrets) for item in data]
    return scrubbed(data, secrets) if isinstance(data, str) else data


def _uncommented(line: str) -> str:
    return without_comments(line).rstrip()


def _findings(report: Report) -> Iterator[str]:
    if choice := card.choice_in(report):
        yield f"### {prose(card.choice_in_words())}"
        yield from _evidence(choice.shared)
        yield _question(choice.question)
        for word, finding in choice.options:
            yield from _finding(f"#### {word}:", finding, choice.question)
    else:
        yield from (block for finding in report.findings for block in _finding("###", finding, finding.question))


def _question(question: str) -> str:
    return question and f"> **{say('Question')}:** {prose(question)}"


def _evidence(rows: list[Evidence]) -> Iterator[str]:
    yield "\n".join(f"- **{prose(row.label)}:** {prose(row.value)}" for row in rows)
    yield from (fenced("\n".join(drawn), "text") for row in rows if (drawn := drawn_lines(row)))


def _finding(lead: str, finding: Finding, question: str) -> Iterator[str]:
    yield f"{lead} {prose(finding.headline)} ({card.confidence_in_words(finding.confidence)})"
    yield prose(finding.explanation)
    yield from _evidence(finding.evidence)
    for origin in finding.origins[: card.SHOWN_ORIGINS]:
        yield f"{prose(card.line_of(origin))}:\n{fenced(card.clipped(_uncommented(origin.source).strip()), 'python')}"
    yield _question(finding.question)
    yield prose(finding.advice)
    for patch in finding.patches:
        yield from patch_blocks(patch, question)
    yield from (f"**{say('Ruled out')}:** {prose(line)}" for line in finding.ruled_out)


def patch_blocks(patch: Patch, question: str = "") -> Iterator[str]:
    yield f"**{prose(say('Patch: {title}', title=patch.title))}** ({card.verdict_in_words(patch)})"
    for edit in patch.edits:
        lines = (f"{line.sign} {_uncommented(line.text)}" for line in card.diff_of(edit))
        yield fenced("\n".join([f"@@ {card.place_of(edit)} @@", *lines]), "diff")
    yield prose(card.notes_on(patch, question))


def prose(text: str) -> str:
    """One paragraph, in which only backticks mean anything."""
    pieces = [
        (part, is_code or at % 2 == 1)
        for piece, is_code in card.split_code(re.sub(r"[ \t\n]+", " ", text).strip())
        for at, part in enumerate([piece] if is_code else _LIVE_WORD.split(piece))
        if part
    ]
    runs = ((is_code, "".join(part for part, _ in run)) for is_code, run in itertools.groupby(pieces, itemgetter(1)))
    line = "".join(f"`{run}`" if is_code else re.sub(r"([`*_\[\]<>&#|~!])", r"\\\1", run) for is_code, run in runs)
    return re.sub(r"^(?=[-+=])|^\d+(?=[.)](?: |$))", r"\g<0>\\", line)  # or it would start a list or be a rule


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", text)), 0)
    return f"{fence}{language}\n{card.printable(text)}\n{fence}"
