"""The run with an edit beside the run without it: what every invariant is given, and what it gives back."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.judge.change import Change
from dltriage.judge.recording import Call, Conversion, Pass, Place, Recording, Shape, Site, Values
from dltriage.judge.relations import are_paired
from dltriage.report import CHECK, Error


@dataclass(frozen=True)
class Objection:
    """Why an edit hides the fault, in one line. A doubt is a question: the edit is right for some data."""

    reason: str
    is_doubt: bool = False


@dataclass(frozen=True)
class Blame:
    """What the diagnosis knows of the value that failed, and a run cannot show."""

    wrong_value: str | None = None  # the headline of a cause that lies in the data, and not in the model
    is_confirmed: bool = False
    is_value_meant: bool = False
    drops_no_data: bool = False


@dataclass
class Comparison:
    before: Recording
    after: Recording
    change: Change
    error: Error | None
    has_trained: bool  # in a statement that these runs left out
    blame: Blame

    @property
    def symptom(self) -> str:
        """What a check had found, if the failure is one's. That check is run on the edit too."""
        return self.error.message if self.error and self.error.type == CHECK else ""

    def old(self, place: Place) -> Place:
        return self.change.common(place, False)

    def new(self, place: Place) -> Place:
        return self.change.common(place, True)

    def site(self, site: Site, is_edited_run: bool) -> Site:
        statement, line = (self.change.common(place, is_edited_run) for place in (site.statement, site.line))
        return site._replace(statement=statement, line=line)

    @functools.cached_property
    def pairs(self) -> dict[Site, list[tuple[Call, Call]]]:
        """The calls that both runs made, by their site."""
        old = {(self.site(call.site, False), call.number): call for call in self.before.calls}
        found: dict[Site, list[tuple[Call, Call]]] = {}
        for call in self.after.calls:
            if known := old.get((site := self.site(call.site, True), call.number)):
                found.setdefault(site, []).append((known, call))
        return found

    @functools.cached_property
    def lookups(self) -> list[list[tuple[Call, Call]]]:
        """For each site that takes labels or ids, the calls for as long as both runs have batches of one shape."""
        by_size: dict[object, list[tuple[Call, Call]]] = {}  # one line may compute the losses of several heads
        for site, old, new in ((site, *pair) for site, pairs in self.pairs.items() for pair in pairs):
            if new.family in ("label", "embedding", "index"):
                by_size.setdefault((site, old.limit * (new.family != "index")), []).append((old, new))
        found = (
            list(itertools.takewhile(lambda pair: are_paired(pair[0].values, pair[1].values), pairs))
            for pairs in by_size.values()
        )
        return [paired for paired in found if paired]

    @staticmethod
    def is_felt(paired: list[tuple[Call, Call]], values: list[int]) -> tuple[bool | None, bool | None]:
        """Whether each run's loss depends on the positions that held `values`. None where no gradient tells."""
        import numpy

        places = [numpy.isin(old.values.flat, values) for old, _ in paired if old.values]
        old, new = (
            [call.felt[at].any() for call, at in zip(calls, places, strict=True) if call.felt is not None and at.any()]
            for calls in zip(*paired, strict=True)
        )
        return (any(old) if old else None), (any(new) if new else None)

    @functools.cached_property
    def at_failure(self) -> tuple[Call, Call] | None:
        """The call that failed, and the same call in the edited run."""
        failed = self.before.failed
        pairs = self.pairs.get(self.site(failed.site, False), []) if failed else []
        return next((pair for pair in pairs if pair[0] is failed), None)

    @property
    def is_about_range(self) -> bool:
        return self.before.failed is not None and self.before.failed.bounds is not None

    @property
    def is_about_memory(self) -> bool:
        return self.error is not None and "out of memory" in self.error.message

    @functools.cached_property
    def passes(self) -> list[tuple[Pass, Pass]]:
        old: dict[tuple[Place, Place], list[Pass]] = {}
        for found in reversed(self.before.passes):
            old.setdefault((self.old(found.statement), self.old(found.line)), []).append(found)
        waiting = ((old.get((self.new(new.statement), self.new(new.line))), new) for new in self.after.passes)
        return [(known.pop(), new) for known, new in waiting if known]

    def has_finished(self, statement: Place) -> bool:
        """Whether the edited run got to the end of what was this statement, with nothing cut short."""
        return self.old(statement) in map(self.new, self.after.finished)

    def visits(self, site: Site) -> tuple[int, int]:
        """How often each run made the calls at a site of the old one."""
        wanted, runs = self.site(site, False), ((self.before, False), (self.after, True))
        old, new = (sum(n for at, n in run.visits.items() if self.site(at, is_new) == wanted) for run, is_new in runs)
        return old, new

    def inputs(self) -> Iterator[tuple[Values, Values]]:
        """The data that each run gave to its models."""
        for old, new in (pair for site, pairs in self.pairs.items() if site.kind == "model" for pair in pairs[:200]):
            for name in sorted(old.operands.keys() & new.operands.keys()):
                if not old.operands[name].is_computed:
                    yield old.operands[name], new.operands[name]

    def converted(self) -> Iterator[tuple[Conversion, str, list[tuple[Values, Values]]]]:
        """Each field of what the edit converts, with all that went in and came out."""
        for conversion in self.after.conversions:
            for name in dict.fromkeys(name for given, _ in conversion.seen for name in given):
                seen = [(given[name], made[name]) for given, made in conversion.seen if name in given and name in made]
                if seen:
                    yield conversion, name, seen

    @functools.cached_property
    def resized(self) -> list[tuple[Shape, Shape]]:
        """The shapes of weights that the edit replaces by others."""
        gone, come = self.before.layers - self.after.layers, self.after.layers - self.before.layers
        return sorted(
            (old[2], new[2])
            for old in gone
            for new in come or self.after.layers
            if old[:2] == new[:2] and (come or old[2][1:] == new[2][1:])
        )

    def counts(self, like: Call, learns: bool | None = None) -> Counter[Any]:
        """The values that the edited run gave to every loss or table of the same model and size."""
        found: Counter[Any] = Counter()
        for call in self.after.calls:
            is_alike = (call.family, call.limit, call.model) == (like.family, like.limit, like.model)
            if is_alike and call.values and call.bounds and learns in (None, call.learns):
                found.update(value for value in call.values.flat.tolist() if value != call.bounds.ignored)
        return found
