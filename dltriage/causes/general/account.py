"""What a reader needs to find a cause that we did not: how each side was made, and what speaks against a step."""

from __future__ import annotations

import ast

from dltriage.causes.general.edited import edited_rows, edits_behind, origin_of
from dltriage.causes.general.sides import Sides, sides_in
from dltriage.causes.general.suspects import suspicion_in
from dltriage.messages import say, sentences
from dltriage.mismatch.call import UNNAMED
from dltriage.mismatch.case import MOST_ORIGINS, Case, origins_of
from dltriage.mismatch.limit import Limit
from dltriage.mismatch.loading import Loading
from dltriage.mismatch.samples import Samples
from dltriage.mismatch.sized_layer import SizedLayer
from dltriage.origin.makers import CHANGES, CHOOSES, Maker, asides_of, makers_of
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.report import Evidence, Finding, Origin
from dltriage.wording.making import making_in_words, measured
from dltriage.wording.phrases import place_in_words


def makers_in(case: Case, sides: Sides) -> list[Maker]:
    found = case.memo.get("makers")
    if not isinstance(found, list):
        found = case.memo["makers"] = makers_of(case.tracer, sides.steps, sides.topic, 3 if sides.other else 4)
    return found


def add_account(case: Case, findings: list[Finding]) -> None:
    """To each of the findings, as a trial may yet change which of them leads. The card shows shared rows once."""
    if sides := sides_in(case):
        _add_making(case, sides, findings)
    findings[0].origins = _among_the_first(findings[0].origins, _patched_lines(findings[0])[:1], 2)
    if edits := edits_behind(case):
        for finding in findings:
            finding.evidence += edited_rows(case)
            finding.origins = _among_the_first(finding.origins, [origin_of(edit) for edit in edits[:2]], 1)


def _patched_lines(finding: Finding) -> list[Origin]:
    """Those that its first patch rewrites, unless the card points at one of them already."""
    lines = [
        Origin(edit.cell, edit.cell_id, edit.path, hunk.line, hunk.removed[0].rstrip("\r\n"))
        for patch in finding.patches[:1]
        for edit in patch.edits
        for hunk in edit._changes.hunks
        if hunk.removed
    ]
    shown = {(origin.cell, origin.path, origin.line) for origin in finding.origins[:3]}
    return [] if any((line.cell, line.path, line.line) in shown for line in lines) else lines


def _add_making(case: Case, sides: Sides, findings: list[Finding]) -> None:
    makers, suspicion = makers_in(case, sides), suspicion_in(case, sides)
    is_settled = findings[0].confidence == "confirmed"
    if is_settled and not (suspicion or _rests_on_data(sides, makers)):
        return
    rows: list[Evidence | None] = []
    count = _count_of_samples(case, sides)
    if not isinstance(sides.mismatch, Loading):
        rows.append(_made_by(case, sides.name, makers, sides.steps))
    others: list[Maker] = []  # of the other side, which gets its line too
    if sides.other and not is_settled:
        others = makers_of(case.tracer, steps := sides.other.ancestry, sides.topic, 3)
        rows.append(_made_by(case, sides.other.name, others, steps))
    rows.append(_sized_by(case, sides.limit) if sides.limit and not is_settled else None)
    rows.append(_counted(case, count) if count else None)
    if sides.limit and sides.limit.scores.first and not is_settled:
        steps = [*sides.limit.scores, *case.tracer.inputs_of(sides.limit.scores)]
        others = makers_of(case.tracer, steps, "shape", 3)
        rows.append(_made_by(case, sides.limit.name, others, steps))
    making = (maker.step for maker in (*others[:1], *makers[:2]))
    lines = origins_of([*(suspicion.steps[:1] if suspicion else ()), count, *making])
    for finding in findings:
        if suspicion and not any(other.headline == suspicion.headline for other in (findings[0], finding)):
            finding.evidence.append(Evidence(say("Suspect"), suspicion.text))
        finding.evidence += [row for row in rows if row]
    findings[0].origins = _among_the_first(findings[0].origins, lines, 3 if is_settled else 2)


def _rests_on_data(sides: Sides, makers: list[Maker]) -> bool:
    is_of_data = sides.topic in ("dtype", "values") or isinstance(sides.mismatch, Samples)
    is_of_data = is_of_data or (isinstance(sides.mismatch, SizedLayer) and sides.mismatch.is_first)
    return is_of_data and any(maker.weight == CHANGES for maker in makers)


def _among_the_first(origins: list[Origin], lines: list[Origin], kept: int) -> list[Origin]:
    """The finding's own first `kept` stay where they are."""

    def place(origin: Origin) -> tuple[object, ...]:
        return origin.cell, origin.path, origin.line

    first = origins[:kept]
    first += [line for line in lines if place(line) not in map(place, first)][: max(0, 3 - len(first))]
    return [*first, *(origin for origin in origins if place(origin) not in map(place, first))][:MOST_ORIGINS]


def _made_by(case: Case, name: str, makers: list[Maker], steps: list[Step]) -> Evidence | None:
    makers = [maker for maker in makers if maker.code != name]
    if not makers:
        return None
    making = making_in_words(case, makers, steps)
    if name in ("", UNNAMED) or f"`{name} = " in making.rpartition("→")[2]:
        return Evidence(say("Made by"), say("{summary}.", summary=making))
    return Evidence(say("Made by"), say("`{name}`: {steps}.", name=name, steps=making))


def _sized_by(case: Case, limit: Limit) -> Evidence | None:
    if (setter := limit.setter) is None:
        return None
    is_literal = setter.number is not None
    code = (setter.variable if is_literal else None) or setter.brief
    slots = {"limit": limit.name, "size": limit.size, "code": code, "place": place_in_words(setter)}
    if code == str(limit.size):
        return Evidence(say("Sized by"), say("The {size} of `{limit}` is written in {place}.", **slots))
    steps = list(setter.upstream())
    steps += asides_of(case.tracer, steps)
    earlier = [
        maker
        for maker in makers_of(case.tracer, steps, "values", 3)
        if maker.step.origin.line != setter.origin.line or maker.step.source is not setter.source
    ]
    making = making_in_words(case, [maker for maker in earlier if maker.weight >= CHOOSES][:2], steps)
    text = say("`{limit}` has its {size} from `{code}` in {place}.", **slots)
    return Evidence(say("Sized by"), sentences(text, making and say("Before that: {steps}.", steps=making)))


def _count_of_samples(case: Case, sides: Sides) -> Step | None:
    """What the dataset's own `__len__` returns, where that is anything but the length of a list, array or table."""
    if sides.topic != "shape" or case.site is None:
        return None
    loaders = (step.value for step in sides.steps[:100] if isinstance(step.node, ast.Name))
    datasets = (attribute(loader, "dataset") for loader in loaders if is_a(loader, "torch.DataLoader"))
    dataset = sides.mismatch.dataset if isinstance(sides.mismatch, Samples) else next(datasets, None)
    count = case.tracer.trace_result(case.site, attribute(dataset, "__len__")).first
    if count is None or isinstance(count.node, ast.BinOp):
        return count
    counted = count.arguments[0].value if count.callee_name == "len" and count.arguments else None
    return count if is_a(counted, "builtins.dict", "builtins.str") else None


def _counted(case: Case, count: Step) -> Evidence:
    text = say("The dataset's `__len__` is `{code}`.", code=count.brief)
    if type(count.value) is int:
        text = say("The dataset's `__len__` is `{code}`, which is {count}.", code=count.brief, count=count.value)
    told = [(step.brief, measured(case, step)) for step in count.arguments[:1]]
    details = (say("`{name}` is {measure}.", name=name, measure=measure) for name, measure in told if measure)
    return Evidence(say("Counted by"), sentences(text, *details))
