"""The parts of a card that every renderer shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dltriage.messages import say, sentences
from dltriage.probes.pytorch import guarded
from dltriage.render.terminal import columns, cut
from dltriage.report import (
    CHECK,
    Confidence,
    Edit,
    Evidence,
    Finding,
    Histogram,
    Origin,
    Patch,
    Report,
    Rerun,
    Table,
    Verdict,
)

SHOWN_ORIGINS = 3
LONGEST_PROSE, LONGEST_NAME = 3000, 1100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class DiffLine:
    sign: str  # "-" or "+"
    number: int
    text: str
    changed: tuple[int, int]  # the columns in which it differs from its counterpart


@dataclass(frozen=True)
class Bar:
    low: int
    high: int
    count: int
    height: int
    is_accepted: bool
    follows_limit: bool


@dataclass(frozen=True)
class Choice:
    """Two causes that both fit. Each finding is without the evidence that they share."""

    question: str
    shared: list[Evidence]
    options: list[tuple[str, Finding]]  # with the word that leads it in


def choice_in(report: Report) -> Choice | None:
    if len(report.findings) != 2 or not report.findings[0].question:
        return None
    first, second = report.findings
    shared = [row for row in first.evidence if row in second.evidence]
    options = [
        replace(
            finding,
            evidence=[row for row in finding.evidence if row not in shared],
            question="" if finding.question == first.question else finding.question,
            ruled_out=[line for line in finding.ruled_out if finding is first or line not in first.ruled_out],
        )
        for finding in (first, second)
    ]
    return Choice(first.question, shared, list(zip((say("Either"), say("Or")), options, strict=True)))


def has_rival_patches(report: Report) -> bool:
    """Each of two choices has a patch, so none is the default."""
    return choice_in(report) is not None and all(finding.patches for finding in report.findings)


def choosing_in_words(report: Report) -> str:
    second = len(report.findings[0].patches) + 1
    return say("Depending on your answer, run `%dltriage apply 1` or `%dltriage apply {second}`.", second=second)


def choice_in_words() -> str:
    return say("Two causes fit, and your answer decides which")


def patch_labels(report: Report) -> Iterator[str]:
    count = len(report._patches)
    return (say("Patch {number}", number=at + 1) if count > 1 else say("Patch") for at in range(count))


def printable(text: str) -> str:
    """Control characters in the user's data must not steer a terminal or reorder a page. Surrogates have no UTF-8."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def clipped(text: str, most: int = LONGEST_PROSE) -> str:
    return text if len(text) <= most else f"{text[: most * 3 // 4]}…{text[-most // 4 :]}"


def one_line(name: str) -> str:
    """A name, a path or a table's cell, which must not start a line of its own."""
    return printable(clipped(name, LONGEST_NAME)).replace("\n", "\\n").replace("\t", "\\t")


def split_code(text: str) -> Iterator[tuple[str, bool]]:
    """A message in pieces, each with whether it stood in backticks."""
    for at, piece in enumerate(re.split(r"`([^`]+)`", printable(clipped(text)))):
        if piece:
            yield piece, at % 2 == 1


def confidence_in_words(confidence: Confidence) -> str:
    return {"confirmed": say("confirmed"), "likely": say("likely"), "possible": say("possible")}.get(
        confidence, confidence
    )


def place_of(where: Origin | Edit) -> str:
    return one_line(where.path or "") or say("In [{cell}]", cell=where.cell or " ")


def following_in_words(edit: Edit) -> str:
    return say("{place} changes with the cell that writes it.", place=place_of(edit))


def line_of(origin: Origin) -> str:
    return say("{place} line {line}", place=place_of(origin), line=origin.line)


def excerpt(origin: Origin, width: int) -> tuple[str, str, str]:
    """The origin's line without its indentation: before, in and after the part that matters."""
    text = origin.source
    start = origin.column or len(text) - len(text.lstrip())
    end = len(text) if origin.end_column is None else origin.end_column
    before, marked, after = text[:start].lstrip(), text[start:end], text[end:].rstrip()
    before, marked, after = (one_line(part.replace("\t", " ")) for part in (before, marked, after))
    if columns(marked) > (most := width - min(12, columns(before + after))):  # a call's keywords are at its end
        marked = _head(marked, most // 2 + 1) + _head(marked[::-1], most - most // 2)[::-1][1:]
    room = width - columns(marked)
    before = _head(before[::-1], max(room * 2 // 3, room - columns(after)))[::-1]
    return before, marked, _head(after, room - columns(before))


def _head(text: str, width: int) -> str:
    return text if columns(text) <= width else (cut(text, width - 1) if width > 2 else "") + "…" * (width > 0)


def bars_of(histogram: Histogram, steps: int) -> Iterator[Bar]:
    bins = [found for found in histogram.bins if len(found) == 4 and found[2] >= 0]
    tallest = max((count for _, _, count, _ in bins), default=0) or 1
    for at, (low, high, count, accepted) in enumerate(bins):
        yield Bar(low, high, count, count * steps // tallest, bool(accepted), at > 0 and bins[at - 1][3] != accepted)


def cells_of(table: Table) -> list[list[str]]:
    """The heads and the rows, all of one length."""
    rows = [table.columns, *table.rows]
    return [[*map(one_line, row), *[""] * (max(map(len, rows)) - len(row))] for row in rows]


def diff_of(edit: Edit) -> list[DiffLine]:
    """The changed lines, each next to its replacement and without their common indentation."""
    lines = []
    for hunk in edit._changes.hunks:
        start, new_start = hunk.line - 1, hunk.new_line - 1
        margin = min((len(text) - len(text.lstrip()) for text in hunk.removed + hunk.added if text.strip()), default=0)
        old, new = ([text[margin:] for text in side] for side in (hunk.removed, hunk.added))
        if len(old) == len(new):
            for at, (was, now) in enumerate(zip(old, new, strict=True)):
                lines += [_line("-", start + at, was, now), _line("+", new_start + at, now, was)]
        else:
            lines += [_line("-", start + at, text, text) for at, text in enumerate(old)]
            lines += [_line("+", new_start + at, text, text) for at, text in enumerate(new)]
    return lines


def changed_lines(edit: Edit) -> str:
    lines = []
    for hunk in edit._changes.hunks:
        lines.append(say("@@ line {line} @@", line=hunk.line))
        lines += [*(f"-{text}" for text in hunk.removed), *(f"+{text}" for text in hunk.added)]
    return "\n".join(lines)


def _line(sign: str, index: int, text: str, other: str) -> DiffLine:
    words, others = (re.findall(r"\w+|.", printable(line)) for line in (text, other))
    start = _shared(words, others)
    end = len(words) - _shared(words[start:][::-1], others[start:][::-1])
    return DiffLine(sign, index + 1, "".join(words), (len("".join(words[:start])), len("".join(words[:end]))))


def _shared(first: list[str], second: list[str]) -> int:
    """How many items the two start with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def safety_in_words(patch: Patch) -> str:
    if patch.safety == "safe":
        return say("Safe.")
    return (
        say("Review it: it assumes that {assumption}.", assumption=patch.assumption)
        if patch.assumption
        else say("Review it.")
    )


def verdict_of(patch: Patch) -> Verdict | None:
    """A report from before there were verdicts says only whether the patch was verified."""
    return patch.verdict or (None if patch.verified is None else "mends" if patch.verified else "fails")


def verdict_in_words(patch: Patch) -> str:
    if (verdict := verdict_of(patch)) is None:
        return say("not verified") if patch.verification else say("untried")
    return {
        "mends": say("verified"),
        "hides": say("hides the fault"),
        "fails": say("the step still fails"),
        "unsure": say("unsure"),
    }[verdict]


def notes_on(patch: Patch, question: str = "") -> str:
    """Why a trial did not pass it comes first. The card's `question` is not asked twice."""
    told = (patch.verification or "").replace(question, "").strip()
    if verdict_of(patch) == "mends":
        return sentences(safety_in_words(patch), told)
    return sentences(told, safety_in_words(patch))


def no_finding_in_words(report: Report) -> str:
    if report.error.type == CHECK:
        return report.error.message
    if not report.error.type:
        return say("No failure was found in this log.")
    return say("No known cause fits {type}: {message}", type=report.error.type, message=report.error.message)


def device_in_words(device: str) -> str:
    return "GPU" if device == "cuda" else device.upper()


def rerun_in_words(rerun: Rerun) -> str:
    slots = {"device": device_in_words(rerun.device), "seconds": f"{rerun.seconds:.1f}"}
    if rerun.scanned and rerun.outcome == "reproduced":
        return say("Reproduced on the {device} in {seconds} s, by a fast scan of your real loop and data.", **slots)
    return {
        "reproduced": say("Reproduced on the {device} in {seconds} s.", **slots),
        "passed": say("It ran on the {device} without an error, in {seconds} s.", **slots),
        "different-error": say("On the {device} it ended in a different error.", **slots),
        "timeout": say("The rerun on the {device} was stopped at its time limit, after {seconds} s.", **slots),
        "cancelled": say("The rerun on the {device} was interrupted.", **slots),
    }.get(rerun.outcome) or say("A rerun on the {device} was not possible.", **slots)


def restart_in_words(report: Report) -> str:
    if not report.restart_needed:
        return ""
    if report.suggested_rerun:
        return say("The GPU is unusable until you restart the kernel. Rerun first: it needs no restart.")
    if guarded.is_set():
        return say("The GPU is unusable until you restart the kernel.")
    return say("The GPU is unusable until you restart the kernel. Next time, `%dltriage guard on` keeps it alive.")


def commands_for(report: Report) -> str:
    """The magics that do what the buttons do."""
    patches = report._patches
    if report.suggested_rerun:
        if patches:
            return say(
                "Run `%dltriage rerun {device}` to measure the rest and try the patch, or `%dltriage apply` to get "
                "the patched cell.",
                device=report.suggested_rerun,
            )
        return say(
            "Run `%dltriage rerun {device}` to measure what is still unknown. It changes none of your files.",
            device=report.suggested_rerun,
        )
    if patches and report.error.type.endswith("Warning"):  # a rerun cannot tell whether a warning is gone
        return say("Run `%dltriage apply` to get the patched cell.")
    if has_rival_patches(report):
        return choosing_in_words(report)
    if patches and choice_in(report):
        return say(
            "If your answer points to the cause that has a patch, run `%dltriage apply` to get the patched cell."
        )
    if patches and verdict_of(patches[0]) is None:
        return say(
            "Run `%dltriage verify` to try the patch in a fresh process, or `%dltriage apply` to get the patched cell."
        )
    is_offered = patches and verdict_of(patches[0]) in ("mends", "unsure")
    return say("Run `%dltriage apply` to get the patched cell.") if is_offered else ""
