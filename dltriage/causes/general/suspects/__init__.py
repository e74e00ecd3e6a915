"""What counts against a step, whatever the mistake: it disagrees with its sibling, or leaves something unused."""

from __future__ import annotations

from dltriage.causes.general.sides import Sides
from dltriage.causes.general.suspects import cached, siblings, unused
from dltriage.causes.general.suspects.suspicion import Suspicion
from dltriage.judge.hypothesis import FITS, TELLTALE
from dltriage.mismatch.case import Case

_LOOKS = (
    unused.saved_entry,
    siblings.own_numbering,
    siblings.missing_argument,
    cached.changed_at_each_read,
    unused.dropped_result,
    unused.fitting_neighbour,
    unused.separating_field,
)


def suspicion_in(case: Case, sides: Sides) -> Suspicion | None:
    """The gravest."""
    if "suspicion" not in case.memo:
        case.memo["suspicion"] = None  # stays if looking raises
        found = filter(None, (look(case, sides) for look in _LOOKS))
        case.memo["suspicion"] = max(found, key=lambda it: (TELLTALE in it.grounds, FITS in it.grounds), default=None)
    suspicion = case.memo["suspicion"]
    return suspicion if isinstance(suspicion, Suspicion) else None
