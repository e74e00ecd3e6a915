"""What all parts of a check share: where the user's code is, which layers run, and how to stop at a symptom."""

from __future__ import annotations

import itertools
import sys
from dataclasses import dataclass
from types import TracebackType
from typing import Any, NoReturn

import torch
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.capture.symptom import Symptom, TrainingCheck
from dltriage.history.frames import Frame, running_frame
from dltriage.history.log import History
from dltriage.rerun.child.marks import graph_of
from dltriage.rerun.child.progress import Enough
from dltriage.rerun.protection.wrapping import user_frame, wrap


@dataclass
class Making:
    """Of a layer or an optimizer."""

    order: int
    frame: Frame | None
    statement: tuple[int, int]  # of the top level: its cell's position, and its index


@dataclass
class Operation:
    name: str
    frame: Frame | None
    layer: Any  # the innermost that was running


class Scene:
    def __init__(self, history: History, namespace: dict[str, Any]) -> None:
        self.history, self.namespace = history, namespace
        self.is_watching, self.statement = False, (0, 0)
        self.fault: TrainingCheck | None = None
        self.running: list[Any] = []  # layers, the outermost first
        self.models: dict[int, Any] = {}  # the outermost ones with weights
        self.made = WeakIdKeyDictionary()
        self.operations: dict[int, Operation] = {}  # since the last step, by the number of their node in the graph
        self._locals: dict[str, Any] = {}
        self._order = itertools.count()
        wrap(torch.nn.Module, "__init__", self._make)
        wrap(torch.optim.Optimizer, "__init__", self._make)

    def note_locals(self) -> None:
        """For the names of a model and an optimizer that live in a function."""
        if frame := user_frame():
            kinds = (torch.nn.Module, torch.optim.Optimizer)
            self._locals |= {
                name: item for name, item in frame.f_locals.items() if isinstance(item, kinds) and name != "self"
            }

    def here(self) -> Frame | None:
        return running_frame(frame, self.history) if (frame := user_frame()) else None

    def stop_at(self, kind: str, places: dict[str, Frame | None], **facts: Any) -> NoReturn:
        stack, frame = None, sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") != "dltriage.rerun.child.statements":
            stack, frame = TracebackType(stack, frame, frame.f_lasti, frame.f_lineno), frame.f_back
        self.fault = self.fault or TrainingCheck(Symptom(kind, places, facts)).with_traceback(stack)
        raise Enough

    def made_by(self, node: Any) -> Operation | None:
        """One operation may add several nodes to the graph, and its last is the one that is known."""
        numbers = range(node._sequence_nr(), node._sequence_nr() + 16)
        return next((self.operations[number] for number in numbers if number in self.operations), None)

    def name_of(self, value: Any) -> str:
        """As the user would write it, where that is known."""
        owners = [pair for pair in (*self.namespace.items(), *self._locals.items()) if not pair[0].startswith("_")]
        if own := next((name for name, item in owners if item is value), None):
            return own
        models = [pair for pair in owners if isinstance(pair[1], torch.nn.Module)]
        models.sort(key=lambda pair: id(pair[1]) not in self.models)
        for name, model in (*models, *((type(model).__name__, model) for model in self.models.values())):
            for path, part in model.named_modules():
                if part is value:
                    return name + "".join(f"[{key}]" if key.isdigit() else f".{key}" for key in path.split(".") if key)
        return type(value).__name__

    def _make(self, original: Any, made: Any, /, *args: Any, **kwargs: Any) -> None:
        original(made, *args, **kwargs)
        self.made[made] = Making(next(self._order), self._maker_of(made), self.statement)

    def _maker_of(self, made: Any) -> Frame | None:
        """Past the `__init__` of its own class."""
        frame = user_frame()
        while frame and frame.f_back and frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is made:
            frame = frame.f_back
        return frame and running_frame(frame, self.history)


def leaves_of(node: Any) -> dict[int, Any]:
    return {id(found.variable): found.variable for found in graph_of(node) if hasattr(found, "variable")}
