"""Record which weights there are, which get a gradient, and which are moved."""

from __future__ import annotations

from collections import Counter
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.nn.parameter import is_lazy
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.judge.recording import Place, Site, Weight
from dltriage.rerun.child.marks import graph_of
from dltriage.rerun.child.trial.cuts import Cuts
from dltriage.rerun.child.trial.recorder import Recorder

LOOKS = 4  # at the graph of each `backward()` in the code
STEP_LOOKS = 16


class Learning:
    def __init__(self, recorder: Recorder) -> None:
        self.taught, self.cuts = WeakIdKeyDictionary(), Cuts()  # the first are trained or loaded
        self._recorder, self._recording = recorder, recorder.recording
        self._names, self._modules, self._optimizers = (WeakIdKeyDictionary() for _ in range(3))
        self._summed: dict[str, set[Place]] = {}  # where the gradient of each weight has come from
        self.has_learning_input = False  # as for a saliency map, which needs no weight's gradient
        self._looks = Counter[Site]()
        self._last_backward = self._last_step = -1  # as autograd numbers its nodes
        recorder.instruments.on_conversion = self.cuts.note_conversion
        register_module_parameter_registration_hook(self._note_layer)
        register_optimizer_step_post_hook(self._note_step)

    def _note_layer(self, module: Any, name: str, weight: Any) -> None:
        if weight is not None and not is_lazy(weight):
            self._recording.layers.add((type(module).__name__, name, tuple(weight.shape)))

    def name_of(self, weight: Any) -> str:
        return str(self._names.get(weight, "")).partition("#")[0]

    def name_of_model(self, model: Any) -> str:
        """One that no other model of the run has."""
        return str(next((self._names[weight] for weight in model.parameters() if weight in self._names), ""))

    def count_taught(self, model: Any) -> tuple[int, int]:
        taught = [weight in self.taught for weight in model.parameters()]
        return sum(taught), len(taught) - sum(taught)

    def note_module(self, module: Any, model: Any) -> None:
        """Name the weights of a layer that runs, as the user would."""
        if module in self._modules or not module._parameters:
            return
        self._modules[module], kind = True, type(module).__name__
        path = next((name for name, part in model.named_modules() if part is module), None)
        variables = (name for name, value in self._recorder.namespace.items() if value is model)
        owner = kind if path is None else f"{next(variables, type(model).__name__)}.{path}".rstrip(".")
        for name, weight in module._parameters.items():
            if weight is not None and weight not in self._names:
                whole, known = f"{owner}.{name}", self._recording.weights
                self._names[weight] = whole = f"{whole}#{len(known)}" if whole in known else whole
                known[whole] = Weight((kind, name, () if is_lazy(weight) else tuple(weight.shape)), path is not None)

    def note_backward(self, site: Site, loss: Any) -> None:
        """Before it runs, and frees the graph."""
        recording = self._recording
        recording.backwards += 1
        self._looks[site] += 1
        if recording.is_scan or self._looks[site] > LOOKS:
            return
        for weight, name in list(self._names.items()):
            if name in self._summed and (weight.grad is None or not (weight.grad.is_sparse or weight.grad.any())):
                del self._summed[name]
        for name in self._weights_behind(loss.grad_fn):
            recording.weights[name].gets_gradient = True
            self._summed.setdefault(name, set()).add(site.line)
        nodes = list(graph_of(loss.grad_fn))
        reaches_weights = any(isinstance(getattr(node, "variable", None), torch.nn.Parameter) for node in nodes)
        is_alive = reaches_weights or self.has_learning_input
        recording.dead_backwards += loss.requires_grad and not is_alive and bool(self._modules)
        recording.reuses_graph |= any(node._sequence_nr() <= self._last_step for node in nodes)
        self.cuts.note_backward(loss, self._last_backward)
        self._last_backward = loss.grad_fn._sequence_nr() if loss.grad_fn else self._last_backward

    def _note_step(self, optimizer: Any, *_: object) -> None:
        """After it: a closure, as Lightning gives one, computes the gradients within the step."""
        self._recording.steps[self._recorder.statement] += 1
        if self._recorder.running_pass:
            self._recorder.running_pass.steps += 1
        steps, has_worked = self._optimizers.get(optimizer, (0, False))
        if steps > STEP_LOOKS:
            return
        with torch._C.DisableTorchFunction():
            held = [(weight, weight.grad is not None) for group in optimizer.param_groups for weight in group["params"]]
        self._optimizers[optimizer] = steps + 1, has_worked or any(moves for _, moves in held)
        names = set()
        for weight, moves in held:
            self.taught[weight] = True
            if name := self._names.get(weight):
                known = self._recording.weights[name]
                known.is_stepped, known.is_moved = True, known.is_moved or moves
                known.losses = max(known.losses, len(self._summed.pop(name, ())))
                names.add(name)
        self._recording.cuts += self.cuts.settle(names, self._weights_behind)
        # With several optimizers, a graph may rightly outlive the step of one.
        self._last_step = self._last_backward if len(self._optimizers) == 1 and steps else -1

    def _weights_behind(self, node: Any) -> set[str]:
        leaves = (found.variable for found in graph_of(node) if hasattr(found, "variable"))
        return {self._names[leaf] for leaf in leaves if leaf in self._names}

    def finish(self) -> None:
        held = set() if self._optimizers else set(self._recording.weights)
        self._recording.cuts += self.cuts.settle(held, self._weights_behind)
        self._recording.idle_optimizers = sum(not has_worked for _, has_worked in self._optimizers.values())
