"""A model trains in train mode, and is evaluated in eval mode."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from dltriage.history.frames import Frame
from dltriage.rerun.child.check.scene import Scene
from dltriage.rerun.child.check.zeroing import held_by
from dltriage.rerun.child.marks import LOSS, tensors_in
from dltriage.rerun.protection.wrapping import called_by_user, wrap

_SCORING = ("__eq__", "eq")


@dataclass
class _Model:
    model: Any
    layers: list[str]  # the kinds that the mode changes
    switch: Frame | None = None  # the latest call of `train` or `eval`
    has_evaluated: bool = False  # since then
    has_trained: bool = False
    is_switched_just_now: bool = False  # since the last step
    training: Frame | None = None  # its latest call with gradients
    trains_in_eval_mode: bool = False


class Modes:
    def __init__(self, scene: Scene) -> None:
        self._scene, self.has_seen_both = scene, False
        self._models: dict[int, _Model] = {}
        self._scored: tuple[_Model, Frame | None, Any] | None = None  # a call without gradients, in train mode
        self._is_sampling = self._is_switching = False
        wrap(torch.nn.Module, "train", self._switch)

    def _of(self, model: Any) -> _Model:
        if id(model) not in self._models:
            kinds = {"Dropout": lambda part: isinstance(part, _DropoutNd) and part.p > 0}
            kinds["BatchNorm"] = lambda part: isinstance(part, _BatchNorm) and part.track_running_stats
            self._models[id(model)] = _Model(
                model, [kind for kind, fits in kinds.items() if any(map(fits, model.modules()))]
            )
        return self._models[id(model)]

    def _switch(self, original: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (self._scene.is_watching or called_by_user(through="torch.nn.")) and not self._is_switching:
            known = self._of(model)
            known.switch, known.has_evaluated, known.is_switched_just_now = self._scene.here(), False, True
            self._is_switching = True
            try:
                return original(model, *args, **kwargs)
            finally:
                self._is_switching = False
        return original(model, *args, **kwargs)

    def note_earlier_evaluation(self, model: Any) -> None:
        self._of(model).has_evaluated = True

    def note_model(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        known, given = self._of(model), next(tensors_in((*args, *kwargs.values())), None)
        scored, self._scored = self._scored, None
        if torch.is_grad_enabled():
            known.training = self._scene.here()
            # Without an evaluation, eval mode is a choice.
            known.trains_in_eval_mode = (
                not model.training and known.switch is not None and (known.has_evaluated or known.has_trained)
            )
            return
        known.has_evaluated, self.has_seen_both = True, self.has_seen_both or known.has_trained
        self._is_sampling |= bool(
            scored
            and given is not None
            and scored[2] is not None
            and scored[2].shape == given.shape
            and torch.equal(scored[2], given)
        )
        if model.training and known.layers and known.has_trained and not known.is_switched_just_now:
            self._scored = known, self._scene.here(), given

    def note_operation(self, name: str, tensors: list[Any]) -> None:
        """Only a score shows that it was an evaluation, and no pseudo-label, target or sample."""
        is_score = len(tensors) > 1 and (name in _SCORING or LOSS.search(name)) and not torch.is_grad_enabled()
        if self._scored and is_score and not self._is_sampling and not self._scene.running[1:]:
            known, frame, _ = self._scored
            is_active = any(
                part.training for part in known.model.modules() if isinstance(part, (_BatchNorm, _DropoutNd))
            )
            if is_active and sum(found.has_trained for found in self._models.values()) == 1:
                places = {"model": frame, "training": known.training, "switch": known.switch}
                self._scene.stop_at(
                    "evaluates-in-train-mode", places, model=self._scene.name_of(known.model), layers=known.layers
                )

    def note_backward(self) -> None:
        self._scored = None

    def after_step(self, optimizer: Any) -> None:
        moved = {id(weight) for weight in held_by(optimizer) if weight.grad is not None}
        for known in self._models.values():
            if known.training and not moved.isdisjoint(map(id, known.model.parameters())):
                is_off = not any(
                    part.training for part in known.model.modules() if isinstance(part, (_BatchNorm, _DropoutNd))
                )
                if known.trains_in_eval_mode and known.layers and is_off:
                    places = {"switch": known.switch, "training": known.training}
                    self._scene.stop_at(
                        "trains-in-eval-mode", places, model=self._scene.name_of(known.model), layers=known.layers
                    )
                known.has_trained, known.is_switched_just_now = known.model.training, False
