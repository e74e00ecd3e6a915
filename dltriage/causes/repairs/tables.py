"""A table was misread, or lost or gained rows or columns that another table of the user's shows it should have."""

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
    if suspect.seen.kind in ("column", "table") and suspect.is_read:
        for kind in (_read_otherwise, _without_copies, _with_the_same_columns, _with_the_same_rows):
            for repair in kind(suspect, scopes):
                repair.cost = MEASURED + suspect.cost / 2
                yield repair.supported()


def _read_otherwise(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    source, call = suspect.source, suspect.node
    for found in suspect.scene.sightings.misreadings.get(spot_of(source, call), ()):
        if (
            isinstance(call, ast.Call)
            and found.keywords
            and not any(syntax.keyword(call, name) for name in found.keywords)
        ):
            [(keyword, value)] = found.keywords.items()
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
            yield suspect.wrapped("{}.drop_duplicates()", 0)


def _with_the_same_columns(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    """One-hot columns are made only for the values that are there."""
    for name, variable in scopes.at(suspect).items() if syntax.callee_name(suspect.node) == "get_dummies" else ():
        own, other = suspect.seen, variable.seen
        if other.kind == "table" and own.parts.keys() < other.parts.keys() and suspect.scene.clash_between(own, other):
            repair = suspect.wrapped(f"{{}}.reindex(columns={name}.columns, fill_value=0)", 0)
            lacking = listing((f"`{column}`" for column in other.parts if column not in own.parts), 4)
            repair.claim = say("`get_dummies` here makes no {columns}, which `{name}` has", columns=lacking, name=name)
            yield repair


def _with_the_same_rows(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    """A table that has lost rows tells which, for as long as it keeps its index."""
    scene = suspect.scene
    is_renumbered = scopes.reads["reset_index"] or any("ignore_index" in source.text for source in scene.sources)
    if suspect.seen.kind != "column" or is_renumbered or not isinstance(suspect.node, ast.Subscript):
        return
    for name, variable in scopes.at(suspect).items():
        sizes = (*suspect.seen.shape[:1], *variable.seen.shape[:1])
        is_cut_from_it = "dropna" in variable.made_by and syntax.root_name(suspect.node) in variable.made_by
        if variable.seen.kind == "table" and sizes in scene.leads.clashes and is_cut_from_it:
            repair = suspect.wrapped(f"{{}}.loc[{name}.index]", 0)
            slots = {"name": name, "code": suspect.text}
            repair.claim = say("`dropna` takes rows out of `{name}`, and `{code}` still has them", **slots)
            yield repair
