"""The card as HTML.

Styles are inline, as notebooks drop `<style>` from untrusted output. Text takes the host's colour, and every tint is
translucent, so that one card suits light and dark themes.
"""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from dltriage.messages import say, sentences
from dltriage.render import card, shapes
from dltriage.render.saved_card import texts_to_copy
from dltriage.report import Edit, Evidence, Finding, Histogram, Origin, Patch, Report, Rerun, Table

_RED, _GREEN, _AMBER, _GREY = "229,83,75", "46,160,67", "210,153,34", "128,128,128"
_MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:12px"
_BLOCK = f"{_MONO};white-space:pre-wrap;overflow-wrap:anywhere"
_TINTS = {"confirmed": _GREEN, "likely": _AMBER}
_VERDICT_TINTS = {None: _GREY, "mends": _GREEN, "unsure": _AMBER, "hides": _RED, "fails": _RED}
MOST_OPEN_DIFF_LINES = 10


def render_html(report: Report, with_commands: bool = True) -> str:
    labels, parts = card.patch_labels(report), list[str]()
    if choice := card.choice_in(report):
        parts += _choice(choice, labels)
    else:
        parts += [part for at, finding in enumerate(report.findings) for part in _finding(finding, at, labels)]
    if not report.findings:
        parts.append(_heading(card.no_finding_in_words(report), ""))
    parts += [_row(say("Rerun"), _rerun(rerun)) for rerun in report.reruns[-1:]]
    parts += [_row(say("Note"), _prose(note)) for note in report.notes]
    restart, commands = card.restart_in_words(report), card.commands_for(report) if with_commands else ""
    parts += [_row(say("Next"), _prose(restart))] * bool(restart)
    parts += [f'<div class="dltriage-commands">{_row("" if restart else say("Next"), _prose(commands))}</div>'] * bool(
        commands
    )
    return _frame(parts, _TINTS.get(report.findings[0].confidence, _GREY) if report.findings else _GREY)


def render_patched_cells(patch: Patch) -> str:
    return _frame(
        [_copyable(_copy_title(edit, is_whole), text) for edit, is_whole, text in texts_to_copy(patch)], _GREY
    )


def _copy_title(edit: Edit, is_whole: bool) -> str:
    if not is_whole:
        return say("{place}: the lines that change.", place=card.place_of(edit))
    return say("{place}, patched. Click it to select all, and put it in that place.", place=card.place_of(edit))


def render_for_copying(title: str, text: str) -> str:
    return _frame([_copyable(title, text)], _GREY)


def render_folded_text(title: str, text: str) -> str:
    return _frame([_folded(_prose(title), _copyable("", text))], _GREY)


def _copyable(title: str, text: str) -> str:
    style = f"{_BLOCK};user-select:all;margin:4px 0 8px;padding:8px;border-radius:4px;background:rgba({_GREY},.1)"
    shown = escape(text).encode(errors="backslashreplace").decode()
    shown = "\n" * text.startswith("\n") + shown  # a browser drops the first one
    return f'<div>{_prose(title)}</div><pre style="{style}">{shown}</pre>'


def _folded(summary: str, body: str, is_open: bool = False) -> str:
    return f'<details{" open" * is_open}><summary style="cursor:pointer">{summary}</summary>{body}</details>'


def _rerun(rerun: Rerun) -> str:
    """How a rerun that reproduced the error differed from the real run is a detail. Why one did not is the news."""
    summary, notes = card.rerun_in_words(rerun), sentences(*rerun.notes)
    if notes and rerun.outcome == "reproduced":
        return _folded(_prose(summary), _prose(notes))
    return _prose(sentences(summary, notes))


def _frame(parts: list[str], tint: str) -> str:
    style = (
        f"max-width:920px;box-sizing:border-box;margin:4px 0;padding:10px 14px;border:1px solid rgba({_GREY},.35);"
        f"border-left:4px solid rgb({tint});border-radius:6px;font-size:13px;line-height:1.5;text-align:left"
    )
    # These classes keep MathJax away from dollar signs in the user's text.
    return f'<div class="dltriage-card tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def _prose(text: str) -> str:
    code = f'<span style="{_MONO};padding:0 3px;border-radius:3px;background:rgba({_GREY},.16)">'
    return "".join(
        f"{code}{escape(piece)}</span>" if is_code else escape(piece) for piece, is_code in card.split_code(text)
    )


def _tag(name: str, style: str, body: str = "") -> str:
    return f'<{name} style="{style}">{body}</{name}>'


def _badge(text: str, tint: str) -> str:
    shape = "margin-left:8px;padding:1px 8px;border-radius:10px;font-size:11px;font-weight:600;white-space:nowrap"
    return " " + _tag("span", f"{shape};border:1px solid rgb({tint});background:rgba({tint},.18)", escape(text))


def _confidence(finding: Finding) -> str:
    return _badge(card.confidence_in_words(finding.confidence), _TINTS.get(finding.confidence, _GREY))


def _heading(headline: str, badge: str) -> str:
    brand = _tag("span", "opacity:.65;font-size:12px;font-weight:400;margin-right:8px", "dltriage")
    return _tag("div", "font-size:15px;font-weight:600", f"{brand} {_prose(headline)}{badge}")


def _row(label: str, body: str) -> str:
    name = _tag("div", "flex:none;width:84px;opacity:.7", escape(card.one_line(label)))
    content = _tag("div", "flex:1 1 340px;min-width:0", body)
    return _tag("div", "display:flex;flex-wrap:wrap;margin-top:3px", name + content)


def _choice(choice: card.Choice, labels: Iterator[str]) -> Iterator[str]:
    yield _heading(card.choice_in_words(), "")
    yield from map(_evidence, choice.shared)
    yield _question(choice.question)
    for at, (word, finding) in enumerate(choice.options):
        cause = _tag("div", "font-size:14px;font-weight:600", _prose(finding.headline) + _confidence(finding))
        parts = [_row(word, cause + _prose(finding.explanation)), *_details(finding, at, labels, choice.question)]
        line = f"margin-top:8px;padding-top:4px;border-top:1px solid rgba({_GREY},.3)"
        yield _tag("div", line if at else "", "".join(parts))


def _question(question: str) -> str:
    style = f"margin:6px -6px;padding:2px 6px 5px;border-radius:4px;background:rgba({_AMBER},.16)"
    return _tag("div", style, _row(say("Question"), f"<b>{_prose(question)}</b>"))


def _finding(finding: Finding, position: int, labels: Iterator[str]) -> Iterator[str]:
    yield _heading(finding.headline, _confidence(finding))
    yield f'<div style="margin:2px 0 6px">{_prose(finding.explanation)}</div>'
    yield from _details(finding, position, labels, finding.question)


def _details(finding: Finding, position: int, labels: Iterator[str], question: str) -> Iterator[str]:
    yield from map(_evidence, finding.evidence)
    if lines := [_origin(origin, position, at) for at, origin in enumerate(finding.origins)]:
        shown, more = lines[: card.SHOWN_ORIGINS], lines[card.SHOWN_ORIGINS :]
        summary = _tag("span", "opacity:.7", escape(say("{count} more", count=len(more))))
        yield _row(say("Origin"), "".join(shown) + _folded(summary, "".join(more)) * bool(more))
    if finding.question:
        yield _question(finding.question)
    if finding.advice:
        yield _row(say("Fix"), _prose(finding.advice))
    for patch in finding.patches:
        yield _row(next(labels), _patch(patch, patch is finding.patches[0], question))
    if finding.ruled_out:
        yield _row(say("Ruled out"), "".join(_tag("div", "", _prose(line)) for line in finding.ruled_out))


def _evidence(evidence: Evidence) -> str:
    body = _prose(evidence.value) + (_histogram(evidence.histogram) if evidence.histogram else "")
    body = shapes.draw_svg(evidence.boxes) if evidence.boxes else body  # the boxes say what the sentence does
    return _row(evidence.label, body + (_table(evidence.table) if evidence.table else ""))


def _table(table: Table) -> str:
    """A grid and not a `<table>`, which every notebook styles in its own way."""
    heads, *rows = card.cells_of(table)
    cells = [_tag("div", "opacity:.7", escape(text)) for text in heads]
    cells += [_tag("div", "", escape(text)) for row in rows for text in row]
    style = f"{_BLOCK};display:grid;grid-template-columns:repeat({len(heads)},auto);column-gap:18px"
    return _tag("div", f"{style};justify-content:start;margin:3px 0", "".join(cells))


def _histogram(histogram: Histogram) -> str:
    columns = []
    for bar in card.bars_of(histogram, 22):
        if bar.follows_limit:
            line = f"height:38px;margin:0 4px;padding-left:3px;border-left:2px dashed rgb({_RED})"
            columns.append(_tag("div", line, escape(say("limit"))))
        drawn = _tag("div", f"height:{max(2, bar.height)}px;background:rgba({_GREY if bar.is_accepted else _RED},.75)")
        label = escape(str(bar.low) if bar.low == bar.high else f"{bar.low}–{bar.high}")
        style = "min-width:22px;margin-right:3px;padding:0 2px;text-align:center"
        columns.append(f'<div title="{bar.count}" style="{style}">{drawn}{label}</div>')
    style = "display:flex;flex-wrap:wrap;align-items:flex-end;margin-top:3px;font-size:10px"
    return _tag("div", style, "".join(columns))


def _origin(origin: Origin, finding: int, position: int) -> str:
    before, marked, after = map(escape, card.excerpt(origin, 110))
    name, is_first = escape(card.line_of(origin)), position == 0
    # The extension makes a link of it. A class is all that an untrusted notebook keeps.
    place = f'<span class="dltriage-origin-{finding}-{position}" style="opacity:.7">{name}</span>'
    line = (
        f"font-weight:600;border-bottom:2px solid rgb({_RED})" if is_first else f"border-bottom:1px solid rgb({_GREY})"
    )
    underlined = _tag("span", line, marked)
    return _tag("div", _BLOCK, f"{place}  {before}{underlined}{after}")


def _patch(patch: Patch, is_first: bool, question: str) -> str:
    verdict = card.verdict_of(patch)
    title = f"<b>{_prose(patch.title)}</b>{_badge(card.verdict_in_words(patch), _VERDICT_TINTS[verdict])}"
    length = sum(len(card.diff_of(edit)) for edit in patch.edits if not edit.follows_cell)
    is_open = is_first and verdict not in ("hides", "fails") and length <= MOST_OPEN_DIFF_LINES
    diffs, notes = "".join(map(_diff, patch.edits)), _tag("div", "opacity:.85", _prose(card.notes_on(patch, question)))
    if patch.verification and verdict != "mends":  # a doubt is not folded away
        return _folded(title, diffs, is_open) + notes
    return _folded(title, diffs + notes, is_open)


def _diff(edit: Edit) -> str:
    if edit.follows_cell:
        return _tag("div", "opacity:.7", escape(card.following_in_words(edit)))
    rows = [_tag("div", "padding:0 6px;opacity:.7", escape(card.place_of(edit)))]
    for line in card.diff_of(edit):
        tint, (start, end) = _RED if line.sign == "-" else _GREEN, line.changed
        changed = _tag("span", f"background:rgba({tint},.35)", escape(line.text[start:end]))
        number = _tag("span", "opacity:.6", f"{line.number:>3}")
        text = f"{number} {line.sign} {escape(line.text[:start])}{changed}{escape(line.text[end:])}"
        rows.append(_tag("div", f"padding:0 6px 0 50px;text-indent:-44px;background:rgba({tint},.13)", text))
    return _tag("div", f"{_BLOCK};margin:4px 0;border:1px solid rgba({_GREY},.3);border-radius:4px", "".join(rows))
