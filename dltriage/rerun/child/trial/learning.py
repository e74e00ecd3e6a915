"""Record which weights get a gradient and are moved, and where an edit takes a value out of the graph."""

from __future__ import annotations

import re
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.judge.recording import Cut, Place, Site, Weight
from dltriage.rerun.child.lineage import is_in_place
from dltriage.rerun.child.marks import tensors_in
from dltriage.rerun.child.trial.recorder import Recorder

LOOKS = 4  # at the graph of each `backward()` in the code
MOST_CUTS = 16
_THROUGH_A_LAYER = re.compile("Conv|Addmm|Mm|Linear")


@dataclass(eq=False)
class _Source:
    """What a cut value was computed by."""

    code: str
    node: Any
    is_one_for_each: bool
    steps: int = 0
    is_fresh: bool = False


class Learning:
    def __init__(self, recorder: Recorder) -> None:
        self.taught = WeakIdKeyDictionary()
        self._recorder, self._recording = recorder, recorder.recording
        self._names, self._modules, self._optimizers = (WeakIdKeyDictionary() for _ in range(3))
        self._sources: dict[Any, _Source] = {}
        self._tainted = WeakIdKeyDictionary()  # each tensor, and the cuts that it comes from
        self._tainted_memory: weakref.WeakKeyDictionary[Any, set[_Source]] = weakref.WeakKeyDictionary()
        self._waiting: set[_Source] = set()  # they have reached a loss since the last step
        self._summed: dict[str, set[Place]] = {}  # where the gradient of each weight has come from
        self._looks, self._last_backward, self._last_step = Counter[Site](), -1, -1
        recorder.instruments.on_conversion = self._note_conversion
        register_module_parameter_registration_hook(self._note_layer)
        register_optimizer_step_pre_hook(self._note_step)

    def _note_layer(self, module: Any, name: str, weight: Any) -> None:
        if weight is not None and not torch.nn.parameter.is_lazy(weight):
            self._recording.layers.add((type(module).__name__, name, tuple(weight.shape)))

    def name_of(self, weight: Any) -> str:
        return str(self._names.get(weight, "")).partition("#")[0]

    def name_of_model(self, model: Any) -> str:
        """One that no other model of the run has."""
        return str(next((self._names[weight] for weight in model.parameters() if weight in self._names), ""))

    def count(self, model: Any) -> tuple[int, int]:
        taught = [weight in self.taught for weight in model.parameters()]
        return sum(taught), len(taught) - sum(taught)

    def note_module(self, module: Any, model: Any) -> None:
        """Name the weights of a layer that runs, as the user would."""
        if module in self._modules:
            return
        self._modules[module] = True
        own = {
            name: weight
            for name, weight in module._parameters.items()
            if weight is not None and weight not in self._names
        }
        path = next((name for name, part in model.named_modules() if part is module), None) if own else None
        variable = (
            next((name for name, value in self._recorder.namespace.items() if value is model), type(model).__name__)
            if own
            else ""
        )
        for name, weight in own.items():
            whole = ".".join(
                filter(None, (variable, path, name) if path is not None else (type(module).__name__, name))
            )
            self._names[weight] = whole = (
                f"{whole}#{len(self._recording.weights)}" if whole in self._recording.weights else whole
            )
            shape = () if torch.nn.parameter.is_lazy(weight) else tuple(weight.shape)
            self._recording.weights[whole] = Weight((type(module).__name__, name, shape), path is not None)

    def before_backward(self) -> None:
        for weight, name in list(self._names.items()) if self._summed else ():
            if weight.grad is None or (weight.grad.layout == torch.strided and not weight.grad.any()):
                self._summed.pop(name, None)

    def note_call(self, name: str, site: Site, tensors: list[Any], result: Any) -> None:
        if name == "backward" and tensors:
            self._note_backward(site, tensors[0])
        if not self._sources:
            return
        given = tensors[:1] if site.kind == "loss" else tensors  # a target is meant to be a constant
        if sources := {source for tensor in given for source in self._taint_of(tensor)}:
            for output in tensors_in([result]):
                self._tainted[output] = sources
            if is_in_place(name) and tensors[0].layout == torch.strided:
                self._tainted_memory[tensors[0].untyped_storage()] = sources

    def _taint_of(self, tensor: Any) -> set[_Source]:
        shared = self._tainted_memory.get(tensor.untyped_storage(), ()) if tensor.layout == torch.strided else ()
        return {*self._tainted.get(tensor, ()), *shared}

    def _note_conversion(self, code: str, given: Any, made: Any) -> None:
        with torch._C.DisableTorchFunction():
            for old, new in zip(tensors_in([given]), tensors_in([made]), strict=False):
                if old.grad_fn is not None and new.grad_fn is None and new.is_floating_point():
                    if old.grad_fn in self._sources or len(self._sources) < MOST_CUTS:
                        self._tainted[new] = {
                            self._sources.setdefault(old.grad_fn, _Source(code, old.grad_fn, old.dim() <= 1))
                        }
                    else:
                        self._tainted.pop(new, None)

    def _note_backward(self, site: Site, loss: Any) -> None:
        recording = self._recording
        recording.backwards += 1
        self._looks[site] += 1
        if recording.is_scan or self._looks[site] > LOOKS:
            return
        nodes = list(_graph(loss.grad_fn))
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        for name in filter(None, map(self._names.get, leaves)):
            recording.weights[name].gets_gradient = True
            self._summed.setdefault(name, set()).add(site.line)
        is_alive = any(isinstance(leaf, torch.nn.Parameter) for leaf in leaves) or any(
            _THROUGH_A_LAYER.search(node.name()) for node in nodes
        )
        recording.dead_backwards += not is_alive and bool(self._modules)
        recording.reuses_graph |= any(
            node._sequence_nr() <= self._last_step for node in nodes if not hasattr(node, "variable")
        )
        for source in self._taint_of(loss) if self._sources else ():
            source.is_fresh = source.node._sequence_nr() > self._last_backward
            self._waiting.add(source)
        self._last_backward = loss.grad_fn._sequence_nr() if loss.grad_fn else self._last_backward

    def _note_step(self, optimizer: Any, *_: object) -> None:
        self._recording.steps[self._recorder.statement] += 1
        if self._recorder.running_pass:
            self._recorder.running_pass.steps += 1
        if self._optimizers.get(optimizer, (0, False))[0] > 4 * LOOKS:
            return
        with torch._C.DisableTorchFunction():
            held = [(weight, weight.grad is not None) for group in optimizer.param_groups for weight in group["params"]]
        steps, has_worked = self._optimizers.get(optimizer, (0, False))
        self._optimizers[optimizer] = steps + 1, has_worked or any(moves for _, moves in held)
        names = set()
        for weight, moves in held:
            self.taught[weight] = True
            if known := self._recording.weights.get(self._names.get(weight)):
                known.is_stepped, known.is_moved = True, known.is_moved or moves
                known.losses = max(known.losses, len(self._summed.pop(self._names[weight], ())))
                names.add(self._names[weight])
        self._settle(names)
        # With several optimizers, a graph may rightly outlive the step of one.
        self._last_step = self._last_backward if len(self._optimizers) == 1 and steps else -1

    def _settle(self, held: set[str]) -> None:
        for source in self._waiting:
            leaves = (self._names.get(node.variable) for node in _graph(source.node) if hasattr(node, "variable"))
            if weights := held.intersection(leaves):
                source.steps += 1
                kind: Any = (
                    "stale"
                    if source.steps > 1
                    else "carried"
                    if not source.is_fresh
                    else "weighting"
                    if source.is_one_for_each
                    else "fresh"
                )
                self._recording.cuts.append(Cut(source.code, weights, kind))
        self._waiting = set()

    def finish(self) -> None:
        self._settle(set() if self._optimizers else set(self._recording.weights))
        self._recording.idle_optimizers = sum(not has_worked for _, has_worked in self._optimizers.values())


def _graph(node: Any) -> Iterator[Any]:
    seen, waiting = set(), [node]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting.extend(earlier for earlier, _ in node.next_functions)
            yield node
