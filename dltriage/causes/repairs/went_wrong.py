"""The step at which a rerun saw a wrong value come in: it gave one, and was given none."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from dltriage.causes.repairs.leads import Leads, Link
from dltriage.causes.repairs.odd_ones import headline_for
from dltriage.causes.repairs.suspects import Scene
from dltriage.history.source import Source
from dltriage.history.spots import Spot, spot_of, unit_of
from dltriage.judge.repair import Turn
from dltriage.messages import listing, say, sentences, shorten
from dltriage.probes.spread import Spread
from dltriage.report import Evidence
from dltriage.wording.phrases import rows_in_words, span_in_words

_ONLY_NAMING = ("Attribute", "Name", "arg")


def where_it_went_wrong(scene: Scene) -> Turn | None:
    if turn := _of_values(scene.leads, scene.sightings.spreads, scene.sources):
        return turn
    if turn := _of_rows(scene) or _of_text(scene):
        turn.is_in_the_data = re.search("dropna|merge|read_", turn.origin.source) is not None
    return turn or _of_odd_ones(scene) or _of_the_failing_turn(scene)


def _of_odd_ones(scene: Scene) -> Turn | None:
    if scene.odd_one_out is None:
        return None
    spot, found = scene.odd_one_out
    slots = {"odd": found.odd, "usual": found.usual, "count": found.usual_count}
    if found.files:
        files = listing((f"`{file}`" for file in found.files), 4)
        told = say("It gives {odd} for {files}, and {usual} for {count} others.", files=files, **slots)
    elif found.turns == [1]:
        told = say("It gives {odd} for the first line or item, and {usual} for the {count} others.", **slots)
    else:
        turns = listing(found.turns, 4)
        told = say(
            "It gives {odd} for item {turns}, counted from 1, and {usual} for {count} others.", turns=turns, **slots
        )
    if len(found.odd.shape) == len(found.usual.shape) + 1 == 2 and 2 in found.odd.shape and found.files:
        told = sentences(told, say("In a sound file, that is stereo beside mono."))
    elif found.odd.detail != found.usual.detail and found.odd.detail.endswith(","):
        told = sentences(told, say("In a sound file, the first number is the sample rate."))
    if turn := _turn(spot, scene.sources, told):
        turn.is_in_the_data, turn.headline = bool(found.files), headline_for(found) if found.files else ""
    return turn


def _of_the_failing_turn(scene: Scene) -> Turn | None:
    found, site = scene.sightings.failing_turn, scene.leads.site
    if found is None or site is None or scene.leads.topic == "values":
        return None
    slots = {"count": found.count - 1, "number": found.count_in_file, "file": found.file}
    if not found.file:
        told = say("It works for {count} items, and fails on item {number}, counted from 1.", **slots)
    elif found.count_in_file == 1:
        told = say("It works {count} times, and fails for `{file}`.", **slots)
    else:
        told = say("It works {count} times, and fails on item {number} of `{file}`, counted from 1.", **slots)
    given = found.text and say("`{name}` is then `{text}`.", name=found.text[0], text=found.text[1])
    return _turn(site, scene.sources, sentences(told, given))


def _of_rows(scene: Scene) -> Turn | None:
    """The step that turned one of two lengths that clash into the other."""
    for source, node in scene.nodes:
        if (after := scene.seen(source, node)).kind in ("column", "table") and isinstance(
            node, (ast.Call, ast.Subscript)
        ):
            parts = (getattr(getattr(node, "func", node), "value", node), *getattr(node, "args", ())[:1])
            given = (seen for part in parts if (seen := scene.seen(source, part)).kind in ("column", "table"))
            if (before := next(given, after)).shape and (before.shape[0], after.shape[0]) in scene.leads.clashes:
                told = say(
                    "It is given {before} rows, and gives {after}.", before=before.shape[0], after=after.shape[0]
                )
                repeated = scene.sightings.repeated.get(spot := spot_of(source, node))
                return _turn(spot, scene.sources, sentences(told, repeated.words if repeated else ""))
    return None


def _of_text(scene: Scene) -> Turn | None:
    """A file that gave text where numbers were needed, or only one column."""
    for spot, found in scene.sightings.misreadings.items():
        if texts := [item for item in found if item.explains and re.search(item.explains, scene.leads.whole_error)]:
            turn = _turn(spot, scene.sources, say("{summary}.", summary=texts[0].words))
            return turn and replace(turn, headline=texts[0].words)
    return None


def _of_values(leads: Leads, spreads: dict[Spot, Spread], sources: list[Source]) -> Turn | None:
    link, given = _first_with_offenders(leads, spreads)
    is_of_gaps = leads.is_about_nan or any(spreads[inner.spot].missing for inner in given)
    if is_of_gaps and (gap := _first_gap(spreads, given or leads.chain * (not leads.is_about_nan))):
        return _turn(gap[0], sources, _gaps_in_words(spreads[gap[0]], gap[1]))
    if link is None or not given:
        return None
    before, after = (spreads[found.spot] for found in (given[0], link))
    text = say(
        "It is given {before}, and gives {after}.",
        before=span_in_words(before.low, before.high),
        after=span_in_words(after.low, after.high),
    )
    return _turn(link.spot, sources, text) if before.low <= before.high else None


def _first_with_offenders(leads: Leads, spreads: dict[Spot, Spread]) -> tuple[Link | None, list[Link]]:
    """Back from the failure for as long as all are there. With the nearest measured steps before that."""
    chain, offenders = leads.chain, set(leads.offenders)

    def measured_before(at: int) -> list[int]:
        inner = [number for number, link in enumerate(chain) if link.later == at]
        return [
            found
            for number in inner
            for found in ([number] if chain[number].spot in spreads else measured_before(number))
        ]

    found, given = None, measured_before(-1)
    while holding := [at for at in given if offenders and spreads[chain[at].spot].offenders == offenders]:
        found, given = chain[holding[0]], measured_before(holding[0])
    return (found, [chain[at] for at in given]) if found and found.spot.kind not in _ONLY_NAMING else (None, [])


def _first_gap(spreads: dict[Spot, Spread], among: list[Link]) -> tuple[Spot, str] | None:
    """The column whose missing values get as far as the failing value, or as a tensor, and where it first has them."""
    gaps = sorted((spot for spot in spreads if spreads[spot].missing), key=lambda spot: spreads[spot].moment)
    ends = [link.spot for link in among if link.spot in gaps] or [spot for spot in gaps if spreads[spot].is_tensor]
    ends = ends or gaps[-1:] * (not among)  # a scaler or a metric has refused it before there was a tensor
    if not ends:
        return None
    tables = [spot for spot in gaps[: gaps.index(ends[0]) + 1] if "" not in spreads[spot].missing]
    column = next(iter(spreads[tables[-1]].missing)) if tables else ""
    steps = [spot for spot in gaps if spot.kind not in _ONLY_NAMING]
    made = [(spot, column) for spot in steps if column in spreads[spot].missing]
    if tables and not (made and made[0][0].kind == "Call"):  # it was computed under the name of another column
        rows = spreads[tables[-1]].missing[column]
        made = [(spot, name) for spot in steps for name, gap in spreads[spot].missing.items() if gap == rows] or made
    return next(iter(made), None)


def _gaps_in_words(spread: Spread, column: str) -> str:
    count, rows = spread.missing[column]
    if spread.is_infinite and column:
        slots = {"column": shorten(column, 40), "rows": rows_in_words([*rows, *[None] * (count - len(rows))])}
        return say(
            "It is the first to give infinite values in the column `{column}`: {rows}. Those come of dividing by zero, "
            "or of the logarithm of zero.",
            **slots,
        )
    if spread.is_infinite:
        return say("It is the first to give infinite values, in {count} places.", count=count)
    if not column:
        return say("It is the first to give NaN, in {count} places.", count=count)
    where = rows_in_words([*rows, *[None] * (count - len(rows))])  # only the first few are written out
    return say(
        "It is the first to give missing values (NaN) in the column `{column}`: {rows}.",
        column=shorten(column, 40),
        rows=where,
    )


def _turn(spot: Spot, sources: list[Source], text: str) -> Turn | None:
    source = next((source for source in reversed(sources) if unit_of(source) == spot.unit), None)
    node: ast.AST | None = source.node_at(spot.span) if source else None
    if source is None or node is None:
        return None
    place = say("{place} line {line}", place=source.name, line=spot.span[0])
    step = say("`{code}` in {place}.", code=shorten(source.segment(node), 80), place=place)
    return Turn(Evidence(say("Went wrong"), sentences(step, text)), source.origin(node))
