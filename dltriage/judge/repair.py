"""An edit that a search proposes with no cause in mind, and what it takes for one to become the answer."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from dltriage.edits.changes import Change
from dltriage.messages import say, sentences, shorten
from dltriage.probes.summary import Summary
from dltriage.report import Evidence, Finding, Origin, Patch

MOST_LINES = 4
_WITHOUT_A_CAUSE = ("further-upstream", "tensor-operation", "unreadable-sample", "value-at-fault")
# Costs. One more makes a repair about three times less likely.
IT_WORKED = 0.0
MARGIN = 0.35  # by which the answer has to beat a repair that trains otherwise
NEARLY = 0.6  # within which the place decides
DEAREST_RIVAL = 2.1  # of a patch that mends, and the dearest guess that may lead
DEAREST = 3.0  # a dearer repair that gets past the failure mostly does so by chance


@dataclass(eq=False)
class Repair:
    changes: list[Change]
    title: str
    claim: str  # the headline, should it mend the failure
    origin: Origin
    cost: float
    action: str  # the same for the same edit in another place
    has_support: bool = False  # the code itself speaks for it, as when it puts to use what nothing used
    makes_room: bool = False  # it changes a size, which gets past any value, so that a trial cannot tell
    is_guess: bool = False  # it chooses among the data, and nothing but its trial speaks for the choice
    drops_no_data: bool = False  # the rows that it leaves out were seen to be exact copies, or headers
    only_points: bool = False  # it would change the data to fit, so its line is shown, and it is not offered
    measured: dict[str, Summary] = field(default_factory=dict)  # by their code: values in its line, before the edit
    moment: int = 0  # when its line first ran
    losses: str = ""  # the first few in its run
    patch: Patch | None = None  # once it has been judged to mend

    def supported(self, is_so: object = True) -> Repair:
        self.has_support = bool(is_so)
        return self

    def is_like(self, other: Repair) -> bool:
        return self.action == other.action or bool(self.losses and self.losses == other.losses)


@dataclass
class Turn:
    """The step at which a rerun saw the data go wrong."""

    row: Evidence
    origin: Origin
    is_in_the_data: bool = False  # an edit that nothing speaks for would then only fit the code to it
    headline: str = ""  # where it is the whole cause


@dataclass(frozen=True)
class Bar:
    """What a repair has to be, if it is to take the place of what the rules have found."""

    most_cost: float
    needs_support: bool
    may_make_room: bool = False
    may_undo: bool = True

    def admits(self, repair: Repair) -> bool:
        return repair.cost <= self.most_cost and (repair.has_support or not self.needs_support)

    def lets_answer(self, repair: Repair) -> bool:
        return not repair.only_points and (self.may_make_room or not repair.makes_room)


def bar_after(findings: list[Finding], is_of_values: bool, has_telltale: bool) -> Bar | None:
    """None where there is nothing more to look for.

    A trial alone is not enough against a cause that a fact speaks for, or against a patch that mends. Nor is it for a
    value out of range, which almost any jumbling of the data brings back into range.
    """
    if not findings:
        return Bar(DEAREST, is_of_values)
    leader, is_confirmed = findings[0], findings[0].confidence == "confirmed"
    if any(patch.verdict == "mends" for patch in leader.patches):
        # To resize gets past a slip upstream too.
        is_open = leader.side == "requirement" or not (is_confirmed or is_of_values)
        return Bar(DEAREST_RIVAL, True, may_undo=False) if is_open else None
    is_weighed = any(finding.side == "requirement" and finding.patches for finding in findings)
    return Bar(DEAREST, is_of_values or has_telltale or is_confirmed, not is_weighed)


def in_order_of_merit(survivors: list[Repair]) -> list[Repair]:
    """Of those that train alike, the one that is furthest upstream comes first: it mends every use of the value."""
    waiting, ordered = sorted(survivors, key=lambda repair: repair.cost), []
    while waiting:
        alike = [other for other in waiting if other.is_like(waiting[0]) and other.cost <= waiting[0].cost + NEARLY]
        ordered += sorted(alike, key=lambda repair: repair.moment)
        for repair in alike:
            repair.cost = waiting[0].cost
        waiting = [other for other in waiting if other not in alike]
    return ordered


def after_search(findings: list[Finding], mending: list[Repair], survivors: list[Repair]) -> list[Finding]:
    """`mending` starts with the best. `survivors` got past the failure, and were not found to hide it."""
    if not mending:
        return [*(pointing_at(first, [found.origin for found in survivors]) for first in findings[:1]), *findings[1:]]
    mending = sorted(mending, key=lambda repair: not repair.has_support)
    best, leader = mending[0], next(iter(findings), Finding("", "possible", ""))
    rivals = [other for other in survivors if not other.is_like(best) and other.cost < best.cost + MARGIN]
    rows = leader.evidence
    if leader.side is not None and all(row.label != say("Mismatch") for row in rows):
        stated = sentences(say("{headline}.", headline=leader.headline), leader.explanation)
        rows = [Evidence(say("Mismatch"), stated), *rows]
    places = _distinct([repair.origin for repair in (best, *rivals, *survivors)])
    found = Finding(
        "repair-found",
        "likely",
        best.claim,
        say("Other edits also get it through, so check which one you meant.")
        if rivals
        else say("Small edits to the lines that lead to the failure were tried, and this one mends it."),
        evidence=[*rows, *_measured_row(best)],
        origins=_distinct([*places[:2], *leader.origins[:1], *places[2:], *leader.origins]),
        patches=[repair.patch for repair in mending if repair.patch],
        side="upstream",
        ruled_out=leader.ruled_out,
    )
    is_a_toss = len(mending) > 1 and not best.has_support
    if findings and (is_a_toss or (best.is_guess and (rivals or best.cost > DEAREST_RIVAL))):
        question = leader.question or say("Is that what you meant?")
        first = replace(pointing_at(leader, places), question=question)
        return [first, replace(found, confidence="possible", evidence=[]), *findings[1:2] * bool(findings[-1].patches)]
    others = [replace(other, question="") for other in findings if other.patches][:1]
    found.question = say("Which of the two did you mean?") if others else ""
    return [found, *others]


def with_a_question(findings: list[Finding], doubted: Repair | None) -> list[Finding]:
    """A repair whose trial could not tell is a second choice, where the card has nothing better."""
    if doubted is None or doubted.patch is None or len(findings) != 1 or findings[0].patches:
        return findings
    found = Finding(
        "repair-found", "possible", doubted.claim, origins=[doubted.origin], patches=[doubted.patch], side="upstream"
    )
    return [replace(findings[0], question=doubted.patch.verification or ""), found]


def with_the_turn(finding: Finding, turn: Turn) -> Finding:
    """What was seen in the data takes the lead from a card that only restates the error."""
    if turn.headline and not finding.patches and finding.rule in _WITHOUT_A_CAUSE:
        finding = replace(finding, headline=turn.headline, explanation="", origins=[turn.origin, *finding.origins])
    return replace(pointing_at(finding, [turn.origin]), evidence=[turn.row, *finding.evidence])


def _measured_row(repair: Repair) -> list[Evidence]:
    known = [(shorten(code, 44), seen.brief) for code, seen in repair.measured.items() if seen.brief]
    told = [say("`{name}` is {measure}.", name=code, measure=measure) for code, measure in known[:MOST_LINES]]
    return [Evidence(say("That line"), sentences(*told))] if told else []


def pointing_at(finding: Finding, lines: list[Origin]) -> Finding:
    """With `lines` among its first three, behind its own first, or its own first two if it has a patch."""
    kept = finding.origins[: 1 + bool(finding.patches)]
    return replace(finding, origins=_distinct([*_distinct([*kept, *lines])[:3], *finding.origins]))


def _distinct(lines: list[Origin]) -> list[Origin]:
    found: dict[object, Origin] = {}
    for line in lines:
        found.setdefault((line.cell, line.path, line.line), line)
    return list(found.values())[:MOST_LINES]
