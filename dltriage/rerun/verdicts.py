"""What a patched run says about its patch."""

from __future__ import annotations

import difflib

from dltriage.messages import say, sentences, shorten
from dltriage.report import Edit, Evidence, Finding, Patch, Report, Rerun
from dltriage.rerun.job import Result
from dltriage.rerun.patched import combine

_FROM_THE_PROTECTION = ("EOFError", "OfflineModeIsEnabled", "PermissionError")


def _next_finding(result: Result) -> Finding | None:
    return next(iter(Report.from_dict(result.report).findings), None) if result.report else None


def _is_same_fault(first: Finding, second: Finding) -> bool:
    places = [
        [(origin.cell, origin.path, origin.line) for origin in finding.origins[:1]] for finding in (first, second)
    ]
    return first.rule == second.rule and (first.headline == second.headline or places[0] == places[1])


def leave_unverified(patch: Patch, reason: str) -> None:
    """A run that decides nothing takes nothing from one that did."""
    if patch.verified is None:
        patch.verification = reason


def why_not_tried(unpatched: Rerun) -> str:
    """The card's row on that rerun has the details."""
    if unpatched.outcome == "not-possible":
        return say("Not verified. {reason}", reason=sentences(*unpatched.notes[:1]) or say("A rerun was not possible."))
    return {
        "cancelled": say("Not verified: the run was interrupted."),
        "timeout": say("Not verified: the run without the patch did not reach the failing step in time."),
        "different-error": say("Not verified: the run without the patch ended in a different error."),
    }.get(unpatched.outcome) or say("Not verified: the failure did not reproduce without the patch.")


def record_verdict(patch: Patch, finding: Finding, result: Result) -> bool:
    """False if the patch is shown to be wrong. One that only uncovers another fault is not."""
    if (
        result.verdict != "passed"
        and result.error
        and result.error.type in _FROM_THE_PROTECTION
        and not result.got_past
    ):
        patch.verification = say(
            "Not verified: {place} needs something that a rerun does not allow. {type}: {message}",
            place=result.where,
            type=result.error.type,
            message=shorten(result.error.message, 160),
        )
        return True
    if result.verdict == "not-possible" and result.error and "out of memory" in result.error.message:
        leave_unverified(patch, say("Not verified: the run had too little GPU memory in {place}.", place=result.where))
        return True
    again = _next_finding(result)
    proof = say(
        "The failure reproduced without the patch. With it, the failing step completed on the same data, in real "
        "arithmetic."
    )
    if result.left_out:
        proof = say(
            "The failure reproduced without the patch. With it, the failing step completed on the same data, in a scan "
            "without float arithmetic."
        )
    slots = {
        "place": result.where,
        "fault": again.headline
        if again and again.confidence == "confirmed"
        else result.error and f"{result.error.type}: {result.error.message[:160]}",
    }
    if result.verdict == "passed":
        patch.verified, patch.verification = True, proof
    elif again and _is_same_fault(again, finding):
        patch.verified, patch.verification = (
            False,
            say("With the patch, the same fault comes back in {place}.", **slots),
        )
    elif result.got_past:
        patch.verified, patch.verification = (
            True,
            say("{proof} It then uncovers a second fault, in {place}: {fault}", proof=proof, **slots),
        )
    elif again:
        patch.verified, patch.verification = (
            False,
            say("With the patch, or because of it, the same step has a second fault, in {place}: {fault}", **slots),
        )
    else:
        patch.verified, patch.verification = (
            False,
            say("With the patch, {place} fails in another way: {fault}", **slots),
        )
    return bool(patch.verified) or (again is not None and again.rule != finding.rule and bool(again.patches))


def breakage_in_words(result: Result) -> str:
    fault = result.error and f"{result.error.type}: {shorten(result.error.message, 160)}"
    return say("The patch breaks {place}, which worked: {fault}", place=result.where, fault=fault)


def extend_patch(patch: Patch, finding: Finding, result: Result) -> bool:
    """The same mistake is often made twice, as for users and for items. Then one patch mends both."""
    again = _next_finding(result)
    if again is None or again.rule != finding.rule or not again.patches:
        return False
    edits = combine(patch.edits, again.patches[0].edits)
    if _places_changed(edits) <= _places_changed(patch.edits):
        return False  # it would only redo its own change
    patch.edits, patch.verified, patch.verification = edits, None, None
    finding.evidence.append(Evidence(say("Also mended"), say("{headline}.", headline=again.headline)))
    finding.origins += [
        origin for origin in again.origins[:1] if origin.source in "".join(edit.before or "" for edit in edits)
    ]
    return True


def _places_changed(edits: list[Edit]) -> int:
    words = (((edit.before or "").split(), (edit.after or "").split()) for edit in edits)
    matchers = (difflib.SequenceMatcher(None, before, after, autojunk=False) for before, after in words)
    return sum(kind != "equal" for matcher in matchers for kind, *_ in matcher.get_opcodes())
