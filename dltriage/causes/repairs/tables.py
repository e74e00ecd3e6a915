"""A table was misread, gained rows in a merge, or lacks columns that another table of the user's has."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Suspect
from dltriage.edits.changes import insert_before, set_keywords
from dltriage.history import syntax
from dltriage.history.spots import spot_of
from dltriage.judge.repair import Repair
from dltriage.messages import listing, say

MEASURED = 0.3  # the cost of what the data itself speaks for, however far from the failure


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    if suspect.seen.kind == "table" and suspect.is_read:
        for kind in (_read_otherwise, _without_copies, _with_the_same_columns):
            for repair in kind(suspect, scopes):
                repair.cost = MEASURED + suspect.cost / 2
                yield repair.supported()


def _read_otherwise(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    source, call = suspect.source, suspect.node
    for found in suspect.scene.sightings.misreadings.get(spot_of(source, call), ()):
        if found.step:
            repair = suspect.wrapped("{}" + found.step, 0)
            repair.title, repair.claim, repair.drops_no_data = say("Leave out the repeated header"), found.words, True
            repair.action = repair.title
            yield repair
        elif (
            isinstance(call, ast.Call)
            and found.keywords
            and not any(syntax.keyword(call, name) for name in found.keywords)
        ):
            keyword, value = next(iter(found.keywords.items()))
            mend = set_keywords(source, call, **found.keywords)
            if value.endswith("literal_eval}") and "ast" not in suspect.scene.imported(source):
                mend.append(insert_before(source, call, "import ast"))
            title = say(
                "Give `{code}` `{keyword}={value}`", code=syntax.callee_name(call), keyword=keyword, value=value
            )
            yield suspect.repair(mend, title, found.words, 0, keyword)


def _without_copies(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    merge = suspect.holder
    found = (
        suspect.scene.sightings.repeated.get(spot_of(suspect.source, merge)) if isinstance(merge, ast.Call) else None
    )
    if found and found.are_copies and isinstance(merge, ast.Call):
        if suspect.node in [node for node in merge.args if suspect.of(node).kind == "table"][-1:]:
            repair = suspect.wrapped("{}.drop_duplicates()", 0)
            repair.claim, repair.drops_no_data = found.words.rstrip(".。"), True
            yield repair


def _with_the_same_columns(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    """One-hot columns are made only for the values that are there."""
    for name, variable in scopes.at(suspect).items() if syntax.callee_name(suspect.node) == "get_dummies" else ():
        own, other = suspect.seen, variable.seen
        if other.kind == "table" and own.parts.keys() < other.parts.keys() and suspect.scene.clash_between(own, other):
            repair = suspect.wrapped(f"{{}}.reindex(columns={name}.columns, fill_value=0)", 0)
            lacking = listing((f"`{column}`" for column in other.parts if column not in own.parts), 4)
            repair.claim = say("`get_dummies` here makes no {columns}, which `{name}` has", columns=lacking, name=name)
            yield repair
