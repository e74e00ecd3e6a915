"""What each tensor of a rerun was made from, with or without gradients, and which ones were changed in place."""

from __future__ import annotations

import ast
import sys
import types
from collections import deque
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.capture.failure import Overwrite
from dltriage.history.frames import running_frame
from dltriage.history.log import History
from dltriage.history.source import Source
from dltriage.probes.graph import MOST_STAGES, Stage
from dltriage.rerun.child.marks import tensors_in
from dltriage.rerun.protection.wrapping import is_user_frame

KEPT_OVERWRITES = 5000
_NOT_AUGMENTED = frozenset({"__index__", "__int__", "__invert__", "__iter__"})


def is_in_place(name: str) -> bool:
    if name.startswith("__"):
        return name == "__setitem__" or (name.startswith("__i") and name not in _NOT_AUGMENTED)
    return name.endswith("_")


@dataclass(frozen=True)
class _Link:
    stage: Stage
    earlier: _Link | None = None
    length: int = 1


class Lineage:
    def __init__(self, history: History) -> None:
        self.overwrites: deque[Overwrite] = deque(maxlen=KEPT_OVERWRITES)
        self._history, self._links = history, WeakIdKeyDictionary()
        self._places: dict[tuple[types.CodeType, int], tuple[Source | None, ast.AST | None]] = {}

    def note(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
        tensors = [item for item in tensors_in((*args, *kwargs.values())) if not item.is_nested]
        if tensors and (is_in_place(name) or kwargs.get("inplace")):
            self._note_overwrite(tensors[0])
            return
        weights = tuple(id(item) for item in tensors if isinstance(item, torch.nn.Parameter))
        data = next((item for item in tensors if id(item) not in weights), None)
        earlier = None if data is None else self._links.get(data) or _Link(Stage("input", tuple(data.shape)))
        earlier = earlier if earlier and earlier.length < MOST_STAGES else None
        for output in tensors_in([result]):
            if not output.is_nested and not isinstance(output, torch.nn.Parameter) and output is not data:
                stage = Stage(name.strip("_"), tuple(output.shape), weights)
                self._links[output] = _Link(stage, earlier, earlier.length + 1 if earlier else 1)

    def stages_before(self, tensor: Any) -> list[Stage]:
        stages, link = [], self._links.get(tensor) if isinstance(tensor, torch.Tensor) else None
        while link:
            stages.append(link.stage)
            link = link.earlier
        return stages

    def _note_overwrite(self, tensor: Any) -> None:
        if not torch.is_grad_enabled() or tensor.is_inference():
            return
        frame: types.FrameType | None = sys._getframe()
        layer = None
        while frame and not is_user_frame(frame):
            owner = frame.f_locals.get("self") if frame.f_code.co_name == "forward" else None
            layer = owner if getattr(owner, "inplace", None) is True else layer
            frame = frame.f_back
        if frame is None:
            return
        if (key := (frame.f_code, frame.f_lasti)) not in self._places:
            found = running_frame(frame, self._history)
            self._places[key] = found.source, found.node
        source, node = self._places[key]
        if source and node:
            shapes = tuple(tuple(item.shape) for item in (tensor, tensor._base) if item is not None)
            earlier = tensor.grad_fn.next_functions[:1] if tensor.grad_fn else ()
            nodes = (*(found for found, _ in earlier), tensor.grad_fn)
            names = tuple(type(found).__name__.partition("Backward")[0] for found in nodes)
            self.overwrites.append(Overwrite(shapes, tensor._version, names, source, node, layer))
