"""What a run did with its data and its weights, as far as the invariants ask. It holds no tensor."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dltriage.probes.operators import Family
from dltriage.probes.tally import Bounds

Shape = tuple[int, ...]
# Handed on from an earlier step; made in this one; kept for many; one number for each sample.
CutKind = Literal["carried", "fresh", "stale", "weighting"]
Unit = int | str  # a cell's position in the history, or a file's path


class Place(NamedTuple):
    unit: Unit
    line: float  # a line that an edit inserts lies between two old ones


@dataclass
class Values:
    """An array's contents. Of a large one only every nth element is kept, and of a made-up one none."""

    shape: Shape
    flat: Any = None
    is_computed: bool = False  # from weights
    is_weight: bool = False

    @property
    def array(self) -> Any:
        return self.flat.reshape(self.shape) if self.is_whole else None

    @property
    def is_whole(self) -> bool:
        return self.flat is not None and self.flat.size == math.prod(self.shape)

    @property
    def is_text(self) -> bool:
        return self.flat is not None and self.flat.dtype.kind in "OU"

    @property
    def is_float(self) -> bool:
        return self.flat is not None and self.flat.dtype.kind == "f"

    @property
    def is_discrete(self) -> bool:
        if self.is_float:
            known = self.flat[abs(self.flat) < math.inf]
            return bool((known == known.round()).all())
        return self.flat is not None


Fields = dict[str, Values]  # the columns or parts of a value; one that has none is under ""


class Site(NamedTuple):
    """Where a call is made. The nth call at a site in one run answers to the nth in another."""

    statement: Place
    line: Place
    kind: str  # "model", "loss", or the operation's name
    within: str  # the weight that it uses, or the library function that makes the call


@dataclass
class Call:
    site: Site
    number: int
    name: str
    operands: Fields
    learns: bool  # gradients were on
    family: Family | None = None
    checked: str | None = None  # the operand that has to lie within `bounds`
    bounds: Bounds | None = None
    felt: Any = None  # for each element of that operand, whether any gradient came back to what it picked
    weights: frozenset[str] = frozenset()
    taught: tuple[int, int] = (0, 0)  # how many of a model's weights had been trained or loaded, and how many not
    is_activated: bool = False  # a loss's input is the output of a sigmoid or a softmax
    is_reduced: bool = True  # a loss gives one number, and not one for each target, which a mask could still weigh
    in_model: bool = False
    model: str = ""  # the one that ran last
    samples: int = 0  # in the batch that it was given
    is_pretrained: bool = False

    @property
    def values(self) -> Values | None:
        found = self.operands.get(self.checked or "")
        return found if found and found.flat is not None else None

    @property
    def counts_up(self) -> bool:
        """Whether it looks up positions in a sequence."""
        values = self.values
        if self.family not in ("embedding", "index") or not (
            values and values.is_whole and values.flat.size and values.shape
        ):
            return False
        rows = values.flat.reshape(-1, values.shape[-1])
        if rows.shape[1] == 1:  # one step of a generation
            return self.number > 4 and bool((rows == self.limit).all())
        return bool(((rows[:, 1:] - rows[:, :-1]) == 1).all(1).any())

    @property
    def limit(self) -> int:
        return int(self.bounds.high) + 1 if self.bounds and self.bounds.high < math.inf else 0


@dataclass
class Pass:
    """One pass through a DataLoader."""

    statement: Place
    line: Place
    samples: int
    batch_size: int
    left_out: int  # by `drop_last`
    is_shuffled: bool
    first: list[Fields] = field(default_factory=list)  # samples, before they were batched
    lost: int = 0  # samples that did not get into their batch
    batches: int = 0
    steps: int = 0


@dataclass
class Load:
    """Saved weights that were given to a model."""

    offered: dict[str, Shape]
    skipped: dict[str, Shape] = field(default_factory=dict)  # the model's, which kept their random values
    taken: list[Shape] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # saved parts of layers that the model has, which it passed over
    tables: set[str] = field(default_factory=set)


@dataclass
class Conversion:
    """An expression that the edit wraps in something new, each time with what went in and what came out."""

    code: str
    is_users_own: bool  # what it is wrapped in is a function or a table that the user had defined
    is_as_its_neighbour: bool  # it takes the index with which the same statement already read something else
    seen: list[tuple[Fields, Fields]] = field(default_factory=list)


@dataclass
class Cut:
    """A value of the edit's that is taken out of the graph and goes on into a loss."""

    code: str
    weights: set[str]
    kind: CutKind


@dataclass
class Recording:
    calls: list[Call] = field(default_factory=list)
    failed: Call | None = None  # the first operation that raised
    model_failed_in: Place | None = None  # the statement
    visits: Counter[Site] = field(default_factory=Counter)
    passes: list[Pass] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)
    conversions: list[Conversion] = field(default_factory=list)
    finished: set[Place] = field(default_factory=set)  # statements that ran to their end, and were not cut short
    swallowed: dict[Place, str] = field(default_factory=dict)  # errors, by the line that caught them
    skips: dict[Place, list[int]] = field(default_factory=dict)  # how often a new condition was asked, and skipped
    paddings: set[tuple[int, int]] = field(default_factory=set)  # of a model and a tokenizer, where they differ
    crossings: dict[Place, str] = field(default_factory=dict)  # errors that a GPU would have raised
    reshapes: set[tuple[Place, Shape, Shape]] = field(default_factory=set)
    blind_rows: set[Place] = field(default_factory=set)  # a softmax was given a row with everything masked
    layers: set[tuple[str, str, Shape]] = field(default_factory=set)  # each weight's class of layer, name and shape
    numberings: list[tuple[str, dict[str, int]]] = field(default_factory=list)  # the user's tables of names
    lengths: set[int] = field(default_factory=set)  # of the user's lists and tables
    named_lists: dict[str, int] = field(default_factory=dict)  # the lengths of those that hold names
    unknown_tokens: set[int] = field(default_factory=set)
    added_tokens: set[int] = field(default_factory=set)
    vocabularies: set[int] = field(default_factory=set)  # the size of each tokenizer
    draws: dict[tuple[Place, int], dict[str, Any]] = field(default_factory=dict)  # random states, to repeat them
    uses_gpu: set[Place] = field(default_factory=set)  # the statements in which a model ran there
    ends_without_gradients: bool = False
    is_scan: bool = False
    mixes_samples: bool = False
    steps: Counter[Place] = field(default_factory=Counter)
    backwards: int = 0
    dead_backwards: int = 0  # that reach neither a weight nor a model's input
    idle_optimizers: int = 0  # that stepped, and never held a gradient
    tested_markers: set[tuple[Place, int]] = field(default_factory=set)  # extreme values that a comparison picks out
    reuses_graph: bool = False
    weights: dict[str, Weight] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)


@dataclass
class Weight:
    layer: tuple[str, str, Shape]
    is_registered: bool  # in the model that calls it
    gets_gradient: bool = False
    is_stepped: bool = False  # an optimizer that holds it made a step
    is_moved: bool = False  # and it had a gradient then
    losses: int = 0  # the most lines of `backward()` whose gradients one such step has summed
