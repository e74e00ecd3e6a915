"""The trial that comes before Apply."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dltriage.messages import UserError, say, sentences

if TYPE_CHECKING:
    from dltriage.report import Patch
    from dltriage.rerun.process import Progress
    from dltriage.rerun.runner import Limits
    from dltriage.workflow import Investigation


class Undecided(UserError):
    """The trial could not be made, or could not tell. The message says why, and the user decides."""


def needs_trial(patch: Patch) -> bool:
    return patch.safety != "safe" and patch.verdict is None and patch.verified is None


def number_after_trial(investigation: Investigation, number: int, limits: Limits, progress: Progress) -> int:
    """That of a patch that mends: a trial can reorder the card. For any other patch it raises."""
    patch = investigation.patch(number)
    try:
        investigation.verify(number, limits, progress)
    except UserError as obstacle:
        raise Undecided(str(obstacle)) from None
    if patch.verdict == "hides":
        raise UserError(sentences(say("Not applied: the patch would only hide the fault."), patch.verification))
    if patch.verdict == "fails":
        raise UserError(sentences(say("Not applied: the patch does not work."), patch.verification))
    numbers = [at for at, offered in enumerate(investigation.report._patches, 1) if offered is patch]
    if not numbers:
        raise UserError(say("Not applied: the trial has found another cause. See the card."))
    if not patch.verified:
        raise Undecided(patch.verification or say("The trial could not tell whether it is right."))
    return numbers[0]


def not_applied_yet(reason: str) -> str:
    return say("Not applied yet. {reason} Apply it again to take it anyway.", reason=reason)
