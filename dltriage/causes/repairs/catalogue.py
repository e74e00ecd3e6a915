"""Every repair that is worth a try, the most promising first."""

from __future__ import annotations

from dltriage.causes.repairs import (
    conversions,
    keywords,
    lookalikes,
    numbers,
    odd_ones,
    order,
    surplus,
    tables,
    variables,
)
from dltriage.causes.repairs.leads import Leads, Sightings
from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Scene
from dltriage.history.log import History
from dltriage.judge.repair import DEAREST, Repair

KINDS = (tables, odd_ones, order, variables, keywords, conversions, surplus, lookalikes, numbers)


def scene_of(leads: Leads, sightings: Sightings, history: History) -> Scene:
    newest = {run.source.cell_id or run.source.text: run.source for run in history.executions}
    ran = {spot.unit for spot in (*sightings.summaries, *leads.statements)}
    cells = {
        run.source.text: run.source
        for run in history.executions
        if run.source.text in ran or newest[run.source.cell_id or run.source.text] is run.source
    }
    return Scene(leads, sightings, list(cells.values()))


def repairs_for(scene: Scene) -> list[Repair]:
    scopes = Scopes(scene)
    found = (repair for suspect in scene.suspects() for kind in KINDS for repair in kind.repairs(suspect, scopes))
    distinct: dict[object, Repair] = {}
    for repair in sorted(found, key=lambda repair: (repair.cost, not repair.has_support)):
        if repair.cost <= DEAREST and all(change.possible for change in repair.changes):
            distinct.setdefault(tuple(repair.changes), repair)
    return list(distinct.values())
