"""Each label still belongs to its input. Rows are followed by their values from one variable to the next."""

from __future__ import annotations

import ast
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy
import torch

from dltriage.capture.failure import Batch
from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.probes.objects import is_a
from dltriage.rerun.child.check.collating import sorts_all_but
from dltriage.rerun.child.check.scene import Scene
from dltriage.rerun.child.marks import tensors_in
from dltriage.rerun.job import Action

if TYPE_CHECKING:
    from dltriage.rerun.child.watch import Watch

LEAST_ROWS, MOST_ROWS, MOST_ELEMENTS, MOST_PAIRS, SECONDS = 16, 200_000, 20_000_000, 512, 1.0
_ORDERING = ("argsort", "flip", "merge", "roll", "sort", "sort_index", "sort_values", "sorted", "take")


@dataclass(eq=False)
class Rows:
    """One variable, as one statement left it."""

    name: str
    keys: list[Any]  # one for each row
    statement: tuple[int, int]
    parent: Rows | None = None
    places: list[int] | None = None  # of its rows in the first ancestor. None where equal rows cannot be told apart.
    is_reordered: bool = False  # against its parent

    def line(self) -> Iterator[Rows]:
        yield self
        yield from self.parent.line() if self.parent else ()

    @property
    def is_distinct(self) -> bool:
        return len(set(self.keys)) >= 0.95 * len(self.keys)


class Pairing:
    def __init__(self, scene: Scene, watch: Watch) -> None:
        self._scene, self._watch, self.was_followed = scene, watch, False
        self._rows: dict[str, Rows] = {}
        self._seconds = 0.0
        self._first: tuple[Any, Batch] | None = None  # target, with its batch
        self._given: Any = None
        self._pairs: list[tuple[Any, Any, Any]] = []  # an input's key, its label's key, and the input
        self._loss: Frame | None = None

    def note_statement(self, action: Action) -> None:
        start, before = time.thread_time(), [self._rows[name] for name in action.reads if name in self._rows]
        node = self._scene.history.executions[action.position].source.tree.body[action.index]
        for name in dict.fromkeys((*action.changes, *action.reads)):
            keys = _keys_of(self._scene.namespace.get(name)) if self._seconds < SECONDS else None
            if keys is None:
                self._rows.pop(name, None)
            elif name not in self._rows or keys != self._rows[name].keys:
                self._rows[name] = _derived(Rows(name, keys, (action.position, action.index)), before, node)
        self._seconds += time.thread_time() - start

    def note_model(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._given = next(tensors_in((*args, *kwargs.values())), None) if torch.is_grad_enabled() else None

    def note_target(self, target: Any) -> None:
        given, self._given = self._given, None
        if given is not None and self._first is None and (batches := self._watch.recent_batches()):
            self._first, self._loss = (target, batches[-1]), self._scene.here()
        if given is None or target.requires_grad or not target.dim() or given.shape[:1] != target.shape[:1]:
            return
        self._loss = self._scene.here()
        self._look_at_loaders(given, target)
        if len(self._pairs) < MOST_PAIRS and given.numel() <= MOST_ELEMENTS and given.layout == torch.strided:
            rows = given.detach().cpu().float().reshape(len(given), -1)[:MOST_PAIRS]
            self._pairs += zip(_keys_in(rows.numpy()), _keys_in(target[:MOST_PAIRS].cpu().numpy()), rows, strict=True)

    def _look_at_loaders(self, given: Any, target: Any) -> None:
        batches = {batch.serial: batch for batch in self._watch.recent_batches()}
        first, second = (
            [batches[serial] for serial, _ in self._watch.fields_behind(side) if serial in batches]
            for side in (given, target)
        )
        if len(first) == len(second) == 1:
            self.was_followed |= first[0].loader is not second[0].loader or not self._rows
            are_alike = first[0].rows and len(first[0].loader.dataset) == len(second[0].loader.dataset)
            if (
                are_alike
                and first[0].rows != second[0].rows
                and len(first[0].rows) == len(second[0].rows)
                and first[0].loader is not second[0].loader
            ):
                names = [self._scene.name_of(side[0].loader) for side in (first, second)]
                rows = {"first": first[0].rows[:3], "second": second[0].rows[:3]}
                self._scene.stop_at("two-loaders", {"loss": self._loss}, names=names, **rows)

    def conclude(self) -> None:
        if self._first and sorts_all_but(*self._first):
            self._scene.stop_at("collated-apart", {"loss": self._loss}, name=self._first[1].loader.collate_fn.__name__)
        self._look_for_changing_labels()
        if (found := self._variables_in_use()) is None:
            return
        inputs, labels = found
        known = next((rows for rows in labels.line() if rows.places), None)
        roots = [list(rows.line())[-1] for rows in found]
        steps = [next((rows for rows in reversed(list(side.line())) if rows.is_reordered), None) for side in found]
        self.was_followed = True
        if not inputs.places or known is None or len(roots[0].keys) != len(roots[1].keys) or not any(steps):
            return
        if max(root.statement for root in roots) >= min(step.statement for step in steps if step):
            return  # one was made after the other had been reordered, perhaps in that order
        truth = dict(zip(known.places or (), known.keys, strict=True))
        pairs = Counter((truth.get(place), key) for place, key in zip(inputs.places, labels.keys, strict=True))
        fitting = (
            sum(max(count for (old, _), count in pairs.items() if old == label) for label in {old for old, _ in pairs})
            if len(pairs) < 2000
            else 0
        )
        if labels.places:
            fitting = sum(first == second for first, second in zip(inputs.places, labels.places, strict=True))
        if fitting < 0.8 * len(labels.keys) and not self._can_be_learnt():
            self._scene.stop_at(
                "out-of-step", {"loss": self._loss}, inputs=inputs, labels=labels, wrong=len(labels.keys) - fitting
            )

    def _look_for_changing_labels(self) -> None:
        """A row of one table comes again with another row of a second table, which is as long."""
        met: dict[Any, list[Any]] = {}
        for key, label, _ in self._pairs:
            met.setdefault(key, []).append(label)
        again = [len(set(labels)) > 1 for labels in met.values() if len(labels) > 1]
        if len(again) < LEAST_ROWS or sum(again) < 0.35 * len(again):
            return
        tables = {name: keys for name, value in list(self._scene.namespace.items()) if (keys := _keys_of(value))}
        labels = {label for _, label, _ in self._pairs}
        for name, keys in tables.items():
            if len(set(keys)) == len(keys) and met.keys() <= set(keys):
                for other in (other for other, its in tables.items() if len(its) == len(keys) and other != name):
                    if labels <= set(tables[other]):
                        self._scene.stop_at("labels-change", {"loss": self._loss}, inputs=name, labels=other)

    def _variables_in_use(self) -> tuple[Rows, Rows] | None:
        """The two whose rows the loss saw side by side."""
        latest = sorted(self._rows.values(), key=lambda rows: rows.statement, reverse=True)
        for inputs in (rows for rows in latest if len(self._pairs) >= LEAST_ROWS and rows.is_distinct):
            at = {key: place for place, key in enumerate(inputs.keys)}
            if sum(key in at for key, _, _ in self._pairs) >= 0.95 * len(self._pairs):
                for labels in (rows for rows in latest if len(rows.keys) == len(inputs.keys) and rows is not inputs):
                    if sum(key in at and labels.keys[at[key]] == label for key, label, _ in self._pairs) >= 0.95 * len(
                        self._pairs
                    ):
                        return inputs, labels
        return None

    def _can_be_learnt(self) -> bool:
        """Whether neighbouring inputs share their label more often than by chance. Then the pairs are right."""
        pairs = list({key: (label, row) for key, label, row in self._pairs}.values())
        rows, counts = torch.stack([row for _, row in pairs]), Counter(label for label, _ in pairs)
        nearest = torch.cdist(rows, rows).fill_diagonal_(torch.inf).argmin(1).tolist()
        same = sum(label == pairs[other][0] for (label, _), other in zip(pairs, nearest, strict=True))
        chance = sum(count * count for count in counts.values()) / len(pairs)
        return bool(same > chance + 4 * chance**0.5)


def _derived(rows: Rows, parents: list[Rows], statement: ast.stmt) -> Rows:
    counts = Counter(rows.keys)
    holders = [found for found in parents if len(found.keys) >= len(rows.keys) and not counts - Counter(found.keys)]
    if parent := min(holders, key=lambda found: found.name != rows.name, default=None):
        at = {key: place for place, key in enumerate(parent.keys)}
        first = at[rows.keys[0]] if parent.is_distinct else None
        starts = [first] if first is not None else [0, len(parent.keys) - len(rows.keys)]
        start = next((start for start in starts if parent.keys[start : start + len(rows.keys)] == rows.keys), None)
        rows.parent, rows.is_reordered = parent, start is None
        if parent.places and (start is not None or parent.is_distinct):
            own = range(start, start + len(rows.keys)) if start is not None else (at[key] for key in rows.keys)
            rows.places = [parent.places[place] for place in own]
        return rows
    alike = [found for found in parents if len(found.keys) == len(rows.keys)]
    if (
        alike
        and _keeps_the_order(statement)
        and all(found.places == alike[0].places for found in alike)
        and (len(alike) == 1 or alike[0].places)
    ):
        rows.parent, rows.places = alike[0], alike[0].places
    else:
        rows.places = list(range(len(rows.keys)))
    return rows


def _keeps_the_order(statement: ast.stmt) -> bool:
    indices = (node.slice for node in ast.walk(statement) if isinstance(node, ast.Subscript))
    is_indexed = any(
        isinstance(getattr(index, "elts", [index])[0], (ast.Name, ast.Call, ast.Subscript))
        and isinstance(index, (ast.Tuple, ast.Call, ast.Subscript))
        for index in indices
    )
    calls = map(syntax.callee_name, ast.walk(statement))
    return (
        not is_indexed
        and not syntax.draws(statement)
        and not any(name in _ORDERING for name in calls)
        and "::-1" not in ast.unparse(statement)
    )


def _keys_of(value: Any) -> list[Any] | None:
    if type(value) is list and LEAST_ROWS <= len(value) <= MOST_ROWS and {*map(type, value)} <= {float, int, str}:
        return list(value) if type(value[0]) is str else _keys_in(numpy.array(value))
    is_array = is_a(value, "numpy.ndarray", "pandas.DataFrame", "pandas.Series") or (
        type(value) is torch.Tensor and value.layout == torch.strided
    )
    if (
        not is_array
        or not value.shape
        or not LEAST_ROWS <= len(value) <= MOST_ROWS
        or numpy.prod(value.shape) > MOST_ELEMENTS
    ):
        return None
    with torch._C.DisableTorchFunction():
        array = value.detach().cpu().float().numpy() if type(value) is torch.Tensor else numpy.asarray(value)
    return _keys_in(array) if array.dtype.kind in "biuf" else [hash(repr(row)) for row in array.tolist()]


def _keys_in(array: Any) -> list[Any]:
    """Equal before and after a cast to a tensor."""
    return [hash(row.tobytes()) for row in array.astype("float32").reshape(len(array), -1)]
