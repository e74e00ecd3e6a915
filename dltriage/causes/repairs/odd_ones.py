"""A few files hold the same kind of thing as the others in another form: two channels, or the axes the other way."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes
from dltriage.causes.repairs.suspects import Suspect
from dltriage.causes.repairs.tables import MEASURED
from dltriage.edits.changes import insert_before
from dltriage.history.spots import spot_of
from dltriage.judge.repair import Repair
from dltriage.messages import say
from dltriage.probes.odd_ones import OddOnes


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    own, cause = suspect.scene.sightings.odd_ones.get(spot_of(suspect.source, suspect.node)), suspect.scene.odd_one_out
    if not (own and cause and own.files and own.items == cause[1].items):
        return
    claim, found = headline_for(cause[1]), _made_alike(suspect.text, own)
    if suspect.seen.kind == "picture" and isinstance(suspect.node, ast.Call) and own.odd.detail != own.usual.detail:
        repair = suspect.wrapped(f'{{}}.convert("{own.usual.detail}")', 0)
    elif suspect.seen.is_array and isinstance(suspect.node, ast.Name) and suspect.is_read and found:
        title, condition, value = found
        lines = insert_before(suspect.source, suspect.node, f"if {condition}:", f"    {suspect.text} = {value}")
        repair = suspect.repair([lines], title, claim, 0, title)
    else:
        return
    repair.claim, repair.cost, repair.measured = claim, MEASURED, {}
    repair.moment = list(suspect.scene.sightings.odd_ones).index(spot_of(suspect.source, suspect.node))
    yield repair.supported()


def headline_for(found: OddOnes) -> str:
    slots = {"file": found.files[0], "odd": found.odd, "usual": found.usual, "count": found.usual_count}
    if len(found.files) == 1:
        return say("`{file}` gives {odd}, where {count} other files give {usual}", **slots)
    return say(
        "`{file}` and {more} more give {odd}, where {count} other files give {usual}",
        more=len(found.files) - 1,
        **slots,
    )


def _made_alike(name: str, found: OddOnes) -> tuple[str, str, str] | None:
    """The title, when to do it, and the new value."""
    usual, odd = found.usual.shape, found.odd.shape
    if len(usual) == 1 and len(odd) == 2 and 2 in odd:
        return say("Mix stereo down to mono"), f"{name}.ndim == 2", f"{name}.mean({odd.index(2)})"
    axes = [axis for axis, sizes in enumerate(zip(usual, odd, strict=False)) if sizes[0] != sizes[1]]
    if len(axes) == 2 and sorted(usual) == sorted(odd):
        fixed = min(axes, key=usual.__getitem__)
        condition = f"{name}.shape[{fixed}] != {usual[fixed]}"
        return (
            say("Swap the axes of those that have them the other way"),
            condition,
            f"{name}.swapaxes({axes[0]}, {axes[1]})",
        )
    return None
