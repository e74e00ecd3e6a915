"""The card as HTML.

Styles are inline, as notebooks drop `<style>` from untrusted output. Text takes the host's colour, and every tint is
translucent, so that one card suits light and dark themes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from html import escape

from dltriage.messages import listing, say, sentences
from dltriage.render import card, shapes
from dltriage.render.lead import Need, Part, lines_of, split
from dltriage.render.saved_card import is_cut, texts_to_copy
from dltriage.report import Edit, Evidence, Finding, Histogram, Origin, Patch, Report, Rerun, Table

_RED, _GREEN, _AMBER, _GREY = "229,83,75", "46,160,67", "210,153,34", "128,128,128"
_MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:12px"
_BLOCK = f"{_MONO};white-space:pre-wrap;overflow-wrap:anywhere"
_TINTS = {"confirmed": _GREEN, "likely": _AMBER}
_VERDICT_TINTS = {None: _GREY, "mends": _GREEN, "unsure": _AMBER, "hides": _RED, "fails": _RED}
_HEADING_COLUMNS, _ROW_COLUMNS, _CODE_COLUMNS = 100, 125, 104  # about what fits a card of full width
# JupyterLab shows an error in the place of widgets whose kernel has gone.
_WITHOUT_DEAD_WIDGETS = (
    "<style>.jp-OutputArea-child:has(.dltriage-card) + .jp-OutputArea-child "
    ".jp-OutputArea-output.jupyter-widgets:not(:has(*)) { display: none; }</style>"
)


def render_html(report: Report, is_open: bool = False, cells: Report | None = None) -> str:
    """`cells` is the report as it is saved. Its patched cells go into the card, to be taken without a kernel."""
    labels, parts = card.patch_labels(report), list[Part]()
    if choice := card.choice_in(report):
        parts += _choice(choice, labels)
    else:
        parts += [part for at, finding in enumerate(report.findings) for part in _finding(finding, at, labels)]
    if not report.findings:
        parts.append(_headline(card.no_finding_in_words(report), ""))
    for rerun in report.reruns[-1:]:
        if rerun.outcome == "reproduced":
            parts.append(Part(_row(say("Rerun"), _rerun(rerun)), Need.DETAIL if report._patches else Need.CAUTION))
        else:
            parts.append(_sentence(say("Rerun"), sentences(card.rerun_in_words(rerun), *rerun.notes), Need.ALWAYS))
    parts += [_sentence(say("Note"), note, Need.CAUTION) for note in report.notes]
    restart, commands = card.restart_in_words(report), card.commands_for(report)
    parts += [_sentence(say("Next"), restart, Need.ALWAYS)] * bool(restart)
    if commands:
        told = _sentence("" if restart else say("Next"), commands, Need.REASON if report._patches else Need.REMEDY)
        parts.append(replace(told, content=f'<div class="dltriage-commands">{told.content}</div>'))
    parts += _cells_to_take(cells) if cells else []
    sides = split(parts)
    top, rest = ([part.content for part in side] for side in sides)
    has_the_diff = any(part.is_a_diff and part.need is Need.REMEDY for part in sides[1])
    more = _tag("span", "opacity:.7", escape(say("The diff, and more") if has_the_diff else say("More")))
    folded = f'<div class="dltriage-more" style="margin-top:3px">{_folded(more, "".join(rest), is_open)}</div>'
    tint = _TINTS.get(report.findings[0].confidence, _GREY) if report.findings else _GREY
    return _frame([*top, *[folded] * bool(rest), _WITHOUT_DEAD_WIDGETS], tint)


def _cells_to_take(saved: Report) -> Iterator[Part]:
    for patch, label in zip(saved._patches, card.patch_labels(saved), strict=True):
        whole = [edit for edit in patch.edits if not edit.path and edit.after and not is_cut(edit.after)]
        if whole and len(whole) == len(patch.edits):
            title = sentences(
                say("The patched cells, to copy. They lack any edit that you made after this error."),
                f"({card.verdict_in_words(patch)})",
            )
            texts = "".join(_copyable(_copy_title(edit, True), edit.after or "") for edit in whole)
            yield Part(_row(label, _folded(prose(title), texts)))


def _sentence(label: str, text: str, need: Need) -> Part:
    return Part(_row(label, prose(text)), need, lines_of(text, _ROW_COLUMNS))


def _headline(headline: str, badge: str) -> Part:
    return Part(_heading(headline, badge), Need.ALWAYS, lines_of(headline, _HEADING_COLUMNS))


def render_patched_cells(patch: Patch) -> str:
    return _frame(
        [_copyable(_copy_title(edit, is_whole), text) for edit, is_whole, text in texts_to_copy(patch)], _GREY
    )


def _copy_title(edit: Edit, is_whole: bool) -> str:
    if not is_whole:
        return say("{place}: the lines that change.", place=card.place_of(edit))
    return say(
        "The new text for {place}. Click it to select all, and paste it over the old.", place=card.place_of(edit)
    )


def render_for_copying(title: str, text: str) -> str:
    return _frame([_copyable(title, text)], _GREY)


def render_folded_text(title: str, text: str) -> str:
    return _frame([_folded(prose(title), _copyable("", text))], _GREY)


def _copyable(title: str, text: str) -> str:
    style = f"{_BLOCK};user-select:all;margin:4px 0 8px;padding:8px;border-radius:4px;background:rgba({_GREY},.1)"
    shown = escape(text).encode(errors="backslashreplace").decode()
    shown = "\n" * text.startswith("\n") + shown  # a browser drops the first one
    return f'<div>{prose(title)}</div><pre style="{style}">{shown}</pre>'


def _folded(summary: str, body: str, is_open: bool = False) -> str:
    return f'<details{" open" * is_open}><summary style="cursor:pointer">{summary}</summary>{body}</details>'


def _rerun(rerun: Rerun) -> str:
    """How a rerun that reproduced the error differed from the real run is a detail."""
    summary, notes = prose(card.rerun_in_words(rerun)), sentences(*rerun.notes)
    return _folded(summary, prose(notes)) if notes else summary


def _frame(parts: list[str], tint: str) -> str:
    style = (
        f"max-width:920px;box-sizing:border-box;margin:4px 0;padding:10px 14px;border:1px solid rgba({_GREY},.35);"
        f"border-left:4px solid rgb({tint});border-radius:6px;font-size:13px;line-height:1.5;text-align:left"
    )
    # These classes keep MathJax away from dollar signs in the user's text.
    return f'<div class="dltriage-card tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def prose(text: str) -> str:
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
    return _tag("div", "font-size:15px;font-weight:600", f"{brand} {prose(headline)}{badge}")


def _row(label: str, body: str) -> str:
    name = _tag("div", "flex:none;width:84px;opacity:.7", escape(card.one_line(label)))
    content = _tag("div", "flex:1 1 340px;min-width:0", body)
    return _tag("div", "display:flex;flex-wrap:wrap;margin-top:3px", name + content)


def _choice(choice: card.Choice, labels: Iterator[str]) -> Iterator[Part]:
    """The top has the question and the two causes. The rest has each cause again, with all that belongs to it."""
    yield _headline(card.choice_in_words(), "")
    yield Part(_question(choice.question), Need.ALWAYS, lines_of(choice.question, _HEADING_COLUMNS))
    yield from (Part(_evidence(row)) for row in choice.shared)
    for at, (word, finding) in enumerate(choice.options):
        cause = _tag("span", "font-weight:600", prose(finding.headline)) + _confidence(finding)
        yield Part(_row(word, cause), Need.ALWAYS, lines_of(finding.headline, _HEADING_COLUMNS))
        line = f"margin-top:8px;padding-top:4px;border-top:1px solid rgba({_GREY},.3)"
        yield Part(_tag("div", line, _row(word, prose(finding.explanation or finding.headline))))
        for part in _details(finding, at, labels, choice.question):
            is_wanted = (part.need is Need.ORIGIN and not at) or (part.need is Need.ALWAYS and bool(finding.patches))
            yield replace(part, need=Need.REMEDY if is_wanted else Need.DETAIL)


def _question(question: str) -> str:
    style = f"margin:6px -6px;padding:2px 6px 5px;border-radius:4px;background:rgba({_AMBER},.16)"
    return _tag("div", style, _row(say("Question"), f"<b>{prose(question)}</b>"))


def _finding(finding: Finding, position: int, labels: Iterator[str]) -> Iterator[Part]:
    why = f'<div style="margin:2px 0 6px">{prose(finding.explanation)}</div>'
    reason = Part(why, Need.DETAIL if finding.patches else Need.REASON, lines_of(finding.explanation, _ROW_COLUMNS))
    parts = [_headline(finding.headline, _confidence(finding)), *[reason] * bool(finding.explanation)]
    for part in (*parts, *_details(finding, position, labels, finding.question)):
        yield replace(part, need=Need.DETAIL) if position else part


def _details(finding: Finding, position: int, labels: Iterator[str], question: str) -> Iterator[Part]:
    yield from (Part(_evidence(row)) for row in finding.evidence)
    lines = [_origin(origin, position, at) for at, origin in enumerate(finding.origins)]
    yield from [Part(_row(say("Origin"), "".join(lines[:1])), Need.ORIGIN)] * bool(lines)
    yield from [Part(_row(say("Also"), "".join(lines[1:])))] * bool(lines[1:])
    if finding.question:
        yield Part(_question(finding.question), Need.ALWAYS, lines_of(finding.question, _HEADING_COLUMNS))
    if finding.advice:
        yield _sentence(say("Fix"), finding.advice, Need.DETAIL if finding.patches else Need.REMEDY)
    for patch in finding.patches:
        for part in _patch(patch, next(labels), question):
            yield part if patch is finding.patches[0] else replace(part, need=Need.DETAIL)
    if finding.ruled_out:
        yield Part(_row(say("Ruled out"), "".join(_tag("div", "", prose(line)) for line in finding.ruled_out)))


def _evidence(evidence: Evidence) -> str:
    body = prose(evidence.value) + (_histogram(evidence.histogram) if evidence.histogram else "")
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


def _patch(patch: Patch, label: str, question: str) -> Iterator[Part]:
    verdict, notes = card.verdict_of(patch), card.notes_on(patch, question)
    places = listing(dict.fromkeys(map(card.place_of, patch.edits)))
    title = f"<b>{prose(patch.title)}</b>{_badge(card.verdict_in_words(patch), _VERDICT_TINTS[verdict])}"
    title += _tag("span", "margin-left:8px;opacity:.7", escape(places))
    yield Part(_row(label, title), Need.ALWAYS, lines_of(patch.title + places, _HEADING_COLUMNS))
    has_places = len(patch.edits) > 1
    changes = (card.diff_of(edit) for edit in patch.edits if not edit.follows_cell)
    length = sum(lines_of(line.text, _CODE_COLUMNS) or 1 for lines in changes for line in lines)
    diffs = _row("", "".join(_diff(edit, has_places) for edit in patch.edits))
    need = Need.DETAIL if verdict in ("hides", "fails") else Need.REMEDY
    yield Part(diffs, need, length + len(patch.edits) * has_places, is_a_diff=True)
    is_a_doubt = bool(patch.verification) and verdict != "mends"  # that is not folded away
    if patch.assumption and not is_a_doubt:
        yield _sentence("", card.safety_in_words(patch), Need.CAUTION)
        notes = notes.replace(card.safety_in_words(patch), "").strip()
    yield from [_sentence("", notes, Need.ALWAYS if is_a_doubt else Need.DETAIL)] * bool(notes)


def _diff(edit: Edit, has_place: bool) -> str:
    if edit.follows_cell:
        return _tag("div", "opacity:.7", escape(card.following_in_words(edit)))
    rows = [_tag("div", "padding:0 6px;opacity:.7", escape(card.place_of(edit)))] * has_place
    for line in card.diff_of(edit):
        tint, (start, end) = _RED if line.sign == "-" else _GREEN, line.changed
        changed = _tag("span", f"background:rgba({tint},.35)", escape(line.text[start:end]))
        number = _tag("span", "opacity:.6", f"{line.number:>3}")
        text = f"{number} {line.sign} {escape(line.text[:start])}{changed}{escape(line.text[end:])}"
        rows.append(_tag("div", f"padding:0 6px 0 50px;text-indent:-44px;background:rgba({tint},.13)", text))
    return _tag("div", f"{_BLOCK};margin:4px 0;border:1px solid rgba({_GREY},.3);border-radius:4px", "".join(rows))
