"""Follow each value that an edit takes out of the graph, and see whether it goes on into a loss."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from dltriage.judge.recording import Cut, CutKind
from dltriage.rerun.child.lineage import is_in_place
from dltriage.rerun.child.marks import storage_of, tensors_in

MOST_CUTS = 16


@dataclass(eq=False)
class _Source:
    """What a cut value was computed by."""

    code: str
    node: Any
    is_one_for_each: bool
    steps: int = 0
    is_fresh: bool = False

    @property
    def kind(self) -> CutKind:
        if self.steps > 1:
            return "stale"
        if not self.is_fresh:
            return "carried"
        return "weighting" if self.is_one_for_each else "fresh"


class Cuts:
    def __init__(self) -> None:
        self._sources: dict[Any, _Source] = {}
        # A cut value shares its memory with the uncut one, which is told from it by its graph.
        self._shared: weakref.WeakKeyDictionary[Any, set[_Source]] = weakref.WeakKeyDictionary()
        self._latest: set[_Source] = set()
        self._escaped: set[_Source] = set()  # to NumPy, since the last `backward()`
        self._of_memory: weakref.WeakKeyDictionary[Any, set[_Source]] = weakref.WeakKeyDictionary()
        self._waiting: set[_Source] = set()  # they have reached a loss since the last step

    def note_conversion(self, code: str, given: Any, made: Any) -> None:
        with torch._C.DisableTorchFunction():
            for old, new in zip(tensors_in([given]), tensors_in([made]), strict=False):
                if old.grad_fn is not None and new.grad_fn is None and new.is_floating_point():
                    if len(self._sources) < MOST_CUTS:
                        self._sources.setdefault(old.grad_fn, _Source(code, old.grad_fn, old.dim() <= 1))
                    self._latest = {self._sources[old.grad_fn]} if old.grad_fn in self._sources else set()
                    if (storage := storage_of(new)) is not None:
                        self._of_memory[storage], self._shared[storage] = set(), self._latest

    def note_call(self, name: str, args: tuple[Any, ...], result: Any) -> None:
        if not self._sources:
            return
        tensors = list(tensors_in(args))
        sources = {source for tensor in tensors for source in self._behind(tensor)}
        if any(isinstance(item, (numpy.ndarray, numpy.floating)) for item in args) and torch.is_grad_enabled():
            sources |= self._escaped  # NumPy's values carry no mark
        self._escaped |= sources & self._latest if name in ("numpy", "__array__") else set()
        for output in tensors_in([tensors[:1] if is_in_place(name) else result]) if sources else ():
            if (storage := storage_of(output)) is not None and (is_in_place(name) or storage not in self._shared):
                self._of_memory[storage] = sources

    def note_backward(self, loss: Any, last_backward: int) -> None:
        self._escaped = set()
        for source in self._behind(loss) if self._sources else ():
            source.is_fresh = source.node._sequence_nr() > last_backward
            self._waiting.add(source)

    def settle(self, held: set[str], weights_behind: Callable[[Any], set[str]]) -> list[Cut]:
        """The cuts that have kept a gradient from the weights that are about to be moved."""
        found, waiting, self._waiting = [], self._waiting, set()
        for source in waiting:
            if weights := held & weights_behind(source.node):
                source.steps += 1
                found.append(Cut(source.code, weights, source.kind))
        return found

    def _behind(self, tensor: Any) -> set[_Source]:
        if (storage := storage_of(tensor)) is None:
            return set()
        return {*self._of_memory.get(storage, ()), *(() if tensor.requires_grad else self._shared.get(storage, ()))}
