"""The card as plain text: the whole diagnosis, for terminals and logs."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from dltriage.messages import say
from dltriage.render import card, shapes
from dltriage.report import Evidence, Finding, Histogram, Patch, Report

MARGIN = 10
MOST_DIFF_LINES = 12
_BARS = "▁▂▃▄▅▆▇█"


def render_text(report: Report, width: int = 100, with_commands: bool = True) -> str:
    width, numbers = max(width, 40), iter(range(1, 1000))
    lines: list[str] = []
    for finding in report.findings:
        lines += _finding(finding, width, numbers if len(report._patches) > 1 else None)
    if not report.findings:
        lines += _row(
            "dltriage",
            card.no_finding_in_words(report),
            width,
        )
    for rerun in report.reruns[-1:]:
        lines += _row(say("Rerun"), " ".join([card.rerun_in_words(rerun), *rerun.notes]), width)
    for note in report.notes:
        lines += _row(say("Note"), note, width)
    steps = [card.restart_in_words(report), card.commands_for(report) if with_commands else ""]
    for at, step in enumerate(filter(None, steps)):
        lines += _row("" if at else say("Next"), step, width)
    return "\n".join(line.rstrip() for line in lines)


def render_patched_cells(patch: Patch) -> str:
    heading = (say("# {place}, patched. Put this in its place:", place=card.place_of(edit)) for edit in patch.edits)
    return "\n\n".join(
        f"{title}\n{card.printable(edit.after)}" for title, edit in zip(heading, patch.edits, strict=True)
    )


def drawn_lines(evidence: Evidence) -> list[str]:
    """The boxes or the table of a row, for a fixed-width font."""
    lines = shapes.draw_text(evidence.boxes) if evidence.boxes else []
    if table := evidence.table:
        rows = [list(map(card.printable, row)) for row in (table.columns, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=False)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines


def _row(label: str, text: str, width: int) -> list[str]:
    first = f"{card.printable(label)} ".ljust(MARGIN)
    return textwrap.wrap(
        card.printable(text), width, initial_indent=first, subsequent_indent=" " * MARGIN, break_on_hyphens=False
    )


def _finding(finding: Finding, width: int, numbers: Iterator[int] | None) -> Iterator[str]:
    yield from _row("dltriage", f"{finding.headline}  [{card.confidence_in_words(finding.confidence)}]", width)
    yield from _row("", finding.explanation, width)
    for evidence in finding.evidence:
        drawn = drawn_lines(evidence)
        if evidence.boxes:  # they say what the sentence does
            yield f"{card.printable(evidence.label)} ".ljust(MARGIN) + drawn.pop(0)
        else:
            yield from _row(evidence.label, evidence.value, width)
        if evidence.histogram:
            yield from _row("", _histogram(evidence.histogram), width)
        yield from (" " * MARGIN + line for line in drawn)
    for at, origin in enumerate(finding.origins[: card.SHOWN_ORIGINS]):
        place = card.printable(card.line_of(origin))
        code = "".join(card.excerpt(origin, max(30, width - MARGIN - len(place) - 2)))
        yield f"{'' if at else say('Origin'):{MARGIN}}{place}  {code}"
    yield from _row(say("Fix"), finding.advice, width)
    for patch in finding.patches:
        yield from _patch(
            patch,
            say("Patch {number}", number=next(numbers)) if numbers else say("Patch"),
            width,
            patch is finding.patches[0],
        )


def _patch(patch: Patch, label: str, width: int, in_full: bool) -> Iterator[str]:
    yield from _row(label, f"{patch.title}  [{card.verdict_in_words(patch)}]", width)
    if not in_full:
        return
    left = MOST_DIFF_LINES
    for edit in patch.edits:
        lines = card.diff_of(edit)
        if left > 0:
            yield f"{'':{MARGIN}}{card.printable(card.place_of(edit))}"
        yield from (f"{'':{MARGIN}}{line.number:>3} {line.sign} {line.text}" for line in lines[: max(left, 0)])
        left -= len(lines)
    if left < 0:
        yield from _row("", say("And {count} more lines.", count=-left), width)
    yield from _row("", " ".join(filter(None, (card.safety_in_words(patch), patch.verification))), width)


def _histogram(histogram: Histogram) -> str:
    tallest, parts, before = max(count for _, _, count, _ in histogram.bins), [], None
    for low, high, count, accepted in histogram.bins:
        if before is not None and before != accepted:
            parts.append(say("|limit|"))
        parts.append(f"{low if low == high else f'{low}..{high}'}:{_BARS[count * (len(_BARS) - 1) // tallest]}")
        before = accepted
    return " ".join(parts)
