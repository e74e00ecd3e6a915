"""What the ending of an edited run says about the edit, and what a verdict does to a patch."""

from __future__ import annotations

import ast
import difflib
import re

from dltriage.history.source import Source
from dltriage.judge.change import Change
from dltriage.judge.comparison import Blame
from dltriage.judge.verdict import Judgement, weigh
from dltriage.messages import say, sentences, shorten
from dltriage.report import Edit, Error, Evidence, Finding, Patch, Report, Rerun
from dltriage.rerun.job import Milestone, Result
from dltriage.rerun.patched import combine

_FROM_THE_PROTECTION = ("EOFError", "OfflineModeIsEnabled", "PermissionError")


def next_finding(result: Result) -> Finding | None:
    return next(iter(Report.from_dict(result.report).findings), None) if result.report else None


def blame_in(findings: list[Finding]) -> Blame:
    """A patch that only makes room leads only where a fact says that the value is meant."""
    if not findings:
        return Blame()
    first = findings[0]
    is_confirmed = first.confidence == "confirmed"
    is_wrong = first.side in ("value", "upstream") and (is_confirmed or first.patches)
    is_meant = first.side == "requirement" and bool(first.patches)
    return Blame(first.headline if is_wrong else None, is_confirmed, is_meant)


def _is_same_fault(first: Finding, second: Finding) -> bool:
    places = [
        [(origin.cell, origin.path, origin.line) for origin in finding.origins[:1]] for finding in (first, second)
    ]
    return first.rule == second.rule and (first.headline == second.headline or places[0] == places[1])


def leave_unverified(patch: Patch, reason: str) -> None:
    """A run that decides nothing takes nothing from one that did."""
    if patch.verdict in (None, "unsure"):
        patch.verdict, patch.verification = "unsure", reason


def why_not_tried(unpatched: Rerun) -> str:
    """The card's row on that rerun has the details."""
    if unpatched.outcome == "not-possible":
        return say("Not verified. {reason}", reason=sentences(*unpatched.notes[:1]) or say("A rerun was not possible."))
    return {
        "cancelled": say("Not verified: the run was interrupted."),
        "timeout": say("Not verified: the run without the patch did not reach the failing step in time."),
        "different-error": say("Not verified: the run without the patch ended in a different error."),
    }.get(unpatched.outcome) or say("Not verified: the failure did not reproduce without the patch.")


def judgement_on(result: Result, error: Error | None, finding: Finding | None, again: Finding | None) -> Judgement:
    """`error` and `finding` are of the run without the edit, and `again` is the cause of this one's failure."""
    return weigh(result.objections, _ending(result, error, finding, again))


def _ending(result: Result, error: Error | None, finding: Finding | None, again: Finding | None) -> Judgement:
    for crossing in result.crossings.values():
        return Judgement("fails", [say("With the patch, a GPU would raise {fault}", fault=crossing)])
    if result.error is None:
        return Judgement("mends", [_proof(result)]) if result.got_past else Judgement("unsure", result.notes[:1])
    slots = {"place": result.where, "fault": _in_words(result.error)}
    if "out of memory" in result.error.message and result.verdict == "not-possible":
        return Judgement("unsure", [say("Not verified: the run had too little GPU memory in {place}.", **slots)])
    if result.error.type in _FROM_THE_PROTECTION:
        reason = say("Not verified: {place} needs something that a rerun does not allow. {fault}", **slots)
        return Judgement("unsure", [reason])
    is_alike = error is not None and re.sub(r"\d+", "", _in_words(error)) == re.sub(r"\d+", "", slots["fault"])
    slots |= {"fault": again.headline} if again and again.confidence == "confirmed" else {}
    if _is_same_fault(again, finding) if again and finding else is_alike:
        return Judgement("fails", [say("With the patch, the same fault comes back in {place}.", **slots)])
    if result.got_past and not result.is_about_range:
        return Judgement(
            "unsure", [say("The failing step completed. Then there is a second fault, in {place}: {fault}", **slots)]
        )
    if again and finding and again.rule != finding.rule and again.patches and not result.is_about_range:
        reason = say("With the patch, or because of it, the same step has a second fault, in {place}: {fault}", **slots)
        return Judgement("unsure", [reason])
    return Judgement("fails", [say("With the patch, {place} fails in another way: {fault}", **slots)])


def _in_words(error: Error) -> str:
    return f"{error.type}: {shorten(error.message, 160)}"


def _proof(result: Result) -> str:
    if result.left_out:
        return say(
            "The failure reproduced without the patch. With it, the failing step completed on the same data, in a scan "
            "without float arithmetic, and no sample, label or weight was lost."
        )
    return say(
        "The failure reproduced without the patch. With it, the failing step completed on the same data, in real "
        "arithmetic, and no sample, label, weight or gradient was lost."
    )


def breakage(result: Result) -> Judgement:
    fault = result.error and _in_words(result.error)
    return Judgement("fails", [say("The patch breaks {place}, which worked: {fault}", place=result.where, fault=fault)])


def record_verdict(patch: Patch, judgement: Judgement) -> None:
    patch.verdict, patch.verification = judgement.verdict, sentences(*judgement.reasons[:2])
    patch.verified = None if judgement.verdict == "unsure" else judgement.verdict == "mends"


def record(patch: Patch, finding: Finding, judgement: Judgement) -> None:
    record_verdict(patch, judgement)
    if judgement.verdict == "hides":
        line = say('"{title}" would only hide the error. {reason}', title=patch.title, reason=judgement.reasons[0])
        finding.ruled_out.append(line)
    elif judgement.is_doubt:
        patch.safety, finding.question = "review", finding.question or judgement.reasons[0]


def extend_patch(patch: Patch, finding: Finding, again: Finding | None) -> bool:
    """The same mistake is often made twice, as for users and for items. Then one patch mends both."""
    if again is None or again.rule != finding.rule or not again.patches:
        return False
    edits = combine(patch.edits, again.patches[0].edits)
    is_elsewhere = not any(_overlap(first, second) for first in patch.edits for second in again.patches[0].edits)
    if not is_elsewhere or _places_changed(edits) <= _places_changed(patch.edits):
        return False  # it would only redo or undo its own change
    patch.edits = edits
    finding.evidence.append(Evidence(say("Also mended"), say("{headline}.", headline=again.headline)))
    finding.origins += [
        origin for origin in again.origins[:1] if origin.source in "".join(edit.before or "" for edit in edits)
    ]
    return True


def has_spoilt_its_call(before: Milestone, finding: Finding, after: Milestone, again: Finding) -> bool:
    """Whether the very call that failed now fails for another reason, which is then of the patch's own making."""
    calls = {(at.operation, at.calls, at.steps) for at in (before, after)}
    return bool(before.operation) and len(calls) == 1 and finding.headline != again.headline


def _overlap(first: Edit, second: Edit) -> bool:
    """Whether `second` changes code that `first` wrote, or wraps it."""
    if (first.path, first.after) != (second.path, second.before):
        return False
    old, between, new = (Source(text or "", path=first.path) for text in (first.before, first.after, second.after))
    written = {part for swap in Change({0: old}, {0: between}).swaps if swap.new for part in _code_in(swap.new)}
    replaced = (part for swap in Change({0: between}, {0: new}).swaps if swap.old for part in _code_in(swap.old))
    return not written.isdisjoint(replaced)


def _code_in(node: ast.AST) -> list[ast.AST]:
    """Without operators and contexts, of which Python has one object each."""
    return [part for part in ast.walk(node) if hasattr(part, "lineno")]


def _places_changed(edits: list[Edit]) -> int:
    words = (((edit.before or "").split(), (edit.after or "").split()) for edit in edits)
    matchers = (difflib.SequenceMatcher(None, before, after, autojunk=False) for before, after in words)
    return sum(kind != "equal" for matcher in matchers for kind, *_ in matcher.get_opcodes())
