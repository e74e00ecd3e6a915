"""What a search for a repair starts from: the user's code on the ways of both sides, and what it gave in a rerun."""

from __future__ import annotations

import ast
import itertools
import math
import re
from dataclasses import dataclass, field

from dltriage.causes.general.edited import edits_behind, origin_of, undo
from dltriage.causes.general.sides import sides_in
from dltriage.history.source import Source
from dltriage.history.spots import Spot, spot_of
from dltriage.judge.repair import IT_WORKED, Repair
from dltriage.messages import say
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case
from dltriage.mismatch.culprits import users_tensors
from dltriage.mismatch.limit import constructor_of
from dltriage.mismatch.range import RangeMismatch, range_mismatch_in
from dltriage.origin.paths import last_field
from dltriage.origin.steps import Step
from dltriage.probes.odd_ones import OddOnes
from dltriage.probes.spread import Spread
from dltriage.probes.summary import Summary
from dltriage.probes.tables import Misreading, RepeatedKeys
from dltriage.probes.tensors import is_module

LONGEST_CHAIN = 200
MOST_UNDONE = 6
MOST_SIZES = 4
_SHAPE = re.compile(r"\[[-\d, *]*\]|\(\d+,[\d, ]*\)|\d+x\d+")


@dataclass
class Link:
    """One step on the way of a value that is out of range."""

    spot: Spot
    column: str | None  # the part of its value that is followed
    later: int  # the place in the chain of the step that it goes to, or -1


@dataclass
class Leads:
    topic: str  # what the error is about: "shape", "dtype", "device", "values", "scalar", "type" or "other"
    message: str
    clashes: list[tuple[int, int]]  # sizes of which the first may have been meant to be the second
    statements: dict[Spot, int]  # with how many others lie nearer to the failure
    steps: set[Spot]
    site: Spot | None  # the innermost expression of the user's that was running
    undoings: list[Repair]
    maker: Spot | None = None  # the call that made the layer that failed
    chain: list[Link] = field(default_factory=list)
    offenders: list[int] = field(default_factory=list)
    is_about_nan: bool = False
    is_in_collating: bool = False  # torch's own could not make a batch of the samples
    has_telltale: bool = False  # for the cause that leads
    whole_error: str = ""  # with its type and its later lines


@dataclass
class FailingTurn:
    """The failing expression had worked before, on other data."""

    count: int  # of its turns, with the one that failed
    file: str  # the one that had been opened last
    count_in_file: int
    text: tuple[str, str] | None  # the code and the value of a text that it was given


@dataclass
class Sightings:
    summaries: dict[Spot, Summary] = field(default_factory=dict)  # of the last value
    parameters: dict[Spot, dict[str, str | None]] = field(default_factory=dict)  # of what is called
    spreads: dict[Spot, Spread] = field(default_factory=dict)  # of the first odd value, or else the first
    first_shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of each variable's first tensor
    nearest: dict[str, list[str]] = field(default_factory=dict)  # to an attribute that is missing
    misreadings: dict[Spot, list[Misreading]] = field(default_factory=dict)  # of each call that reads a table
    repeated: dict[Spot, RepeatedKeys] = field(default_factory=dict)  # of each merge
    odd_ones: dict[Spot, OddOnes] = field(default_factory=dict)  # in the order in which they first ran
    failing_turn: FailingTurn | None = None
    worked: set[Spot] = field(default_factory=set)  # they ran for a turn of the failing call that went well, and again
    latest: list[Spot] = field(default_factory=list)  # those that were evaluated last, the last first
    modules: dict[str, Source] = field(default_factory=dict)  # the user's own
    # By the outline of each operand of the failing call: the forms with which that call works.
    fitting: dict[tuple[object, ...], set[str]] = field(default_factory=dict)
    fitting_variables: dict[Spot, set[str]] = field(default_factory=dict)  # that it takes in the place of one


def leads_in(case: Case) -> Leads:
    found = itertools.chain.from_iterable(itertools.zip_longest(*_ways(case)))
    written = (step for step in found if step and step.source.is_users and isinstance(step.node, (ast.expr, ast.stmt)))
    steps = [step for step in written if isinstance(step.node, ast.stmt) or step.source.enclosing(step.node, ast.stmt)]
    statements = dict.fromkeys(spot_of(step.source, step.source.statement_of(step.node)) for step in steps)
    leads = Leads(
        _topic(case),
        case.failure.error.message,
        _clashes(case),
        {spot: distance for distance, spot in enumerate(statements)},
        {spot_of(step.source, step.node) for step in steps},
        spot_of(case.site.source, case.site.node) if case.site else None,
        _undoings(case),
    )
    layer = call_mismatch_in(case).layer
    if layer is not None and (made := constructor_of(case, layer)):
        leads.maker = spot_of(made.source, made.node)
    leads.has_telltale, leads.whole_error = (
        case.has_telltale,
        f"{case.failure.error.type}: {case.failure.message[:2000]}",
    )
    leads.is_in_collating = "default_collate" in {frame.name for frame in case.failure.frames}
    leads.is_about_nan = re.search(r"(?i)\bnan\b|\binf(inity)?\b", case.failure.message[:2000]) is not None
    if mismatch := range_mismatch_in(case):
        leads.chain, leads.offenders = _chain(list(mismatch.trail)[:LONGEST_CHAIN]), mismatch.tally.offenders
        leads.is_about_nan = mismatch.tally.nans > 0
    return leads


def _chain(steps: list[Step]) -> list[Link]:
    places = {step: at for at, step in enumerate(steps)}
    laters = (next((places[later] for later in list(step.route())[1:] if later in places), -1) for step in steps)
    return [
        Link(spot_of(step.source, step.node), last_field(step.path), later)
        for step, later in zip(steps, laters, strict=True)
    ]


def _topic(case: Case) -> str:
    if (sides := sides_in(case)) and isinstance(sides.mismatch, RangeMismatch):
        return "values"
    needs_one_number = re.search(r"(?i)scalar( outputs|$|s\b)|one element|is ambiguous", case.failure.error.message)
    return "scalar" if needs_one_number else call_mismatch_in(case).topic


def _ways(case: Case) -> list[list[Step]]:
    tracer, sides, call = case.tracer, sides_in(case), call_mismatch_in(case)
    running = tracer.running()[::-1]
    ways = [running, *(operand.ancestry for operand in call.operands[:3])]
    if sides:
        ways += [sides.steps, list(sides.limit.trail) if sides.limit else []]
    given = [part for step in running[:2] for part in step.arguments[:4] or _looped_over(step)]
    ways.append(list(tracer.trace(*given)))
    called = (step.callee for way in ways for step in way if is_module(step.callee))
    layers = {id(layer): layer for layer in (call.layer, *called) if layer is not None}
    made = (step for layer in list(layers.values())[:8] for step in list(tracer.trace_object(layer))[:12])
    return [*ways, list(made)]


def _looped_over(step: Step) -> list[Step]:
    loop = step.source.statement_of(step.node)
    return [Step(loop.iter, step.scope)] if isinstance(loop, ast.For) else []


def _clashes(case: Case) -> list[tuple[int, int]]:
    """From the two sides where they were measured. Else the sizes in the error's words, or where its shapes differ."""
    sides, message = sides_in(case), case.failure.error.message[:400]
    lists = [[*map(int, re.findall(r"\d+", found))] for found in _SHAPE.findall(message)]
    words = re.sub(r"(dim(ension)?|axis|number|entry) \d+", "", _SHAPE.sub("", message))
    sizes = [int(found) for found in re.findall(r"(?<![\w.=:#])\d+(?![\w.-]\w)(?!D)", words)]
    if sides and isinstance(sides.mismatch, RangeMismatch):
        pairs = (
            [(sides.limit.size, int(sides.mismatch.tally.high) + 1)]
            if sides.limit and sides.mismatch.tally.counts
            else []
        )
    elif sides and sides.needed and sides.limit and type(sides.limit.size) is int:
        pairs = [(sides.limit.size, sides.needed)]
    elif "mat1 and mat2" in message and len(lists) == 2:
        pairs = [(lists[0][-1], lists[1][0])]
    elif len(set(sizes)) > 1:
        pairs = list(itertools.combinations(list(dict.fromkeys(sizes))[:MOST_SIZES], 2))
    elif sizes and len(lists) == 1:
        pairs = [(sizes[0], math.prod(lists[0]))]
    else:
        pairs = [pair for two in itertools.pairwise(lists[:3]) for pair in itertools.zip_longest(*two, fillvalue=1)]
    if not pairs and sides and sides.other:
        shapes = [operand.shape for operand in users_tensors(call_mismatch_in(case))[:2]]
        pairs = [(first[0], second[0]) for first, second in itertools.pairwise(shapes) if first and second]
    return [pair for a, b in dict.fromkeys(pairs) if a and b and a != b for pair in ((a, b), (b, a))]


def _undoings(case: Case) -> list[Repair]:
    edits = edits_behind(case)
    groups = [
        *([edit] for edit in edits[:MOST_UNDONE]),
        *map(list, itertools.combinations(edits[:3], 2)),
        *[edits] * (len(edits) > 2),
    ]
    return [
        Repair(found[1], found[0], say("This cell worked until an edit"), origin_of(group[0]), IT_WORKED, "undo", True)
        for group in groups
        if (found := undo(case, group))
    ]
