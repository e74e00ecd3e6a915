"""The gradient reaches what should learn, and an optimizer moves it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from dltriage.history.frames import Frame
from dltriage.judge.recording import Recording
from dltriage.rerun.child.check.scene import Scene, leaves_of
from dltriage.rerun.child.check.zeroing import held_by
from dltriage.rerun.child.saved_weights import record_loads
from dltriage.rerun.protection.wrapping import called_by_user

LOOKS, MOST_CUTS, LEAST_STEPS, STEPS_TO_MOVE = 12, 40, 2, 5
_FLAT = ("ceil", "floor", "round", "sign")  # they pass a gradient of zero
_COMPARING = ("__ge__", "__gt__", "__le__", "__lt__", "ge", "gt", "le", "lt")
_LEAVING = frozenset(
    ("argmax", "as_tensor", "data", "detach", "int", "item", "long", "numpy", "tensor", "tolist", *_FLAT, *_COMPARING)
)


@dataclass
class _Weight:
    tensor: Any
    layer: Any
    checksum: float
    is_called: bool = False  # with gradients on
    gets_gradient: bool = False
    is_in_the_graph: bool = False
    without_gradients: Frame | None = None  # its call with them off, within a model that ran with them on

    @property
    def has_moved(self) -> bool:
        return _checksum(self.tensor) != self.checksum


@dataclass
class _Cut:
    name: str
    frame: Frame | None
    weights: set[int]
    is_deliberate: bool = True  # by `detach` alone, as for a probe or a teacher


class Weights:
    def __init__(self, scene: Scene, follows_training: bool) -> None:
        self._scene, self._follows_training = scene, follows_training
        self._known: dict[int, _Weight] = {}  # in the order in which they were first used
        self._cuts: dict[object, _Cut] = {}
        self._stepped: dict[int, tuple[Any, int]] = {}
        self._backward: Frame | None = None
        self._step: Frame | None = None
        self._looks, self._loaded = 0, WeakIdKeyDictionary()
        record_loads(Recording(), self._loaded)

    def note_layer(self, layer: Any, is_in_training_pass: bool) -> None:
        for weight in layer._parameters.values():
            if weight is not None and weight.requires_grad and not torch.nn.parameter.is_lazy(weight):
                if id(weight) not in self._known:
                    self._known[id(weight)] = _Weight(weight, layer, _checksum(weight))
                known = self._known[id(weight)]
                known.is_called |= torch.is_grad_enabled()
                if is_in_training_pass and not torch.is_grad_enabled():
                    known.without_gradients = known.without_gradients or self._scene.here()

    def note_operation(self, name: str, given: Any, output: Any) -> None:
        if name in _LEAVING and self._looks < LEAST_STEPS and len(self._cuts) < MOST_CUTS and called_by_user():
            frame = self._scene.here()
            if given.grad_fn is not None and frame:
                self._cuts.setdefault(
                    (frame.code, frame.span),
                    _Cut(name, frame, set(leaves_of(given.grad_fn)), name in ("data", "detach")),
                )
            elif name == "numpy" and self._cuts:
                next(reversed(self._cuts.values())).is_deliberate = False

    def before_backward(self, loss: Any) -> dict[int, Any]:
        self._backward = self._scene.here()
        return leaves_of(loss.grad_fn)

    def after_backward(self, leaves: dict[int, Any]) -> None:
        self._looks += 1
        for key, leaf in leaves.items():
            if key not in self._known and (
                leaf.grad is None or isinstance(leaf, torch.nn.Parameter) or self._is_held(key)
            ):
                self._known[key] = _Weight(leaf, None, _checksum(leaf))
            if (known := self._known.get(key)) and not known.gets_gradient and leaf.grad is not None:
                known.is_in_the_graph = True
                known.gets_gradient = leaf.grad.is_sparse or bool(leaf.grad.any())

    def after_step(self, optimizer: Any) -> None:
        self._step = self._scene.here()
        self._stepped[id(optimizer)] = optimizer, self._stepped.get(id(optimizer), (None, 0))[1] + 1

    def conclude(self, steps: int, backwards: int, is_enough: bool) -> None:
        learning = [known for known in self._known.values() if known.gets_gradient]
        places = {"backward": self._backward, "step": self._step}
        if (
            steps >= LEAST_STEPS
            and not backwards
            and not any(weight.grad is not None for weight in self._held().values())
        ):
            self._scene.stop_at("no-backward", places)
        if not steps and is_enough and backwards > LEAST_STEPS and not any(known.has_moved for known in learning):
            for optimizer in (
                found
                for found in self._optimizers()
                if any(id(at.tensor) in map(id, held_by(found)) for at in learning)
            ):
                self._scene.stop_at("no-step", places, optimizer=self._scene.name_of(optimizer), count=backwards)
        if steps >= LEAST_STEPS:
            self._look_for_a_cut()
            self._look_for_weights_left_out(learning)
        if steps >= STEPS_TO_MOVE and learning and not any(known.has_moved for known in learning):
            optimizer = next(iter(self._stepped.values()))[0]
            rate = optimizer.param_groups[0].get("lr")
            self._scene.stop_at(
                "nothing-moves", {"optimizer": self._frame_of(optimizer), **places}, rate=rate, count=steps
            )

    def _look_for_a_cut(self) -> None:
        held = {
            id(weight)
            for optimizer, count in self._stepped.values()
            if count >= LEAST_STEPS
            for weight in held_by(optimizer)
        }
        starved = {
            key: known
            for key, known in self._known.items()
            if key in held and known.is_called and not known.gets_gradient
        }
        for cut in sorted(self._cuts.values(), key=lambda found: found.name in _COMPARING):  # most only make a mask
            behind = [known for key, known in starved.items() if key in cut.weights]
            behind = [known for known in behind if cut.name in _FLAT or not known.is_in_the_graph]
            # What the user detaches after it was trained is frozen on purpose.
            is_frozen = cut.is_deliberate and any(self._is_taught(known) for known in behind)
            is_all = behind and not any(self._known[key].gets_gradient for key in cut.weights & self._known.keys())
            if is_all and not is_frozen:
                places = {"cut": cut.frame, "backward": self._backward}
                self._scene.stop_at("cut", places, name=cut.name.strip("_"), layers=self._layers(behind))
        unreached = (known for key, known in self._known.items() if key in held and not known.is_in_the_graph)
        if off := [at for at in unreached if at.without_gradients and not self._is_taught(at) and not at.has_moved]:
            places = {"cut": off[0].without_gradients, "backward": self._backward}
            self._scene.stop_at("cut", places, name="no_grad", layers=self._layers(off))

    def _look_for_weights_left_out(self, learning: list[_Weight]) -> None:
        scene, held = self._scene, self._held()
        left = [
            known
            for known in learning
            if id(known.tensor) not in held and known.layer is not None and not known.has_moved
        ]
        if not left:
            return
        optimizers = [optimizer for optimizer, _ in self._stepped.values()]
        idle = next(
            (found for found in optimizers if not any(id(weight) in self._known for weight in held_by(found))), None
        )
        optimizer = idle or optimizers[0]
        made, order = scene.made.get(optimizer), list(self._known)
        newer = [known for known in left if made and (own := scene.made.get(known.layer)) and own.order > made.order]
        registered = {id(weight) for model in scene.models.values() for weight in model.parameters()}
        last_held = max((at for at, key in enumerate(order) if key in held), default=-1)
        has_own_model = any(held.keys() & map(id, model.parameters()) for model in scene.models.values())
        missed = (
            left
            if idle
            else [
                known
                for known in left
                if known.layer.training
                and not self._is_taught(known)
                and has_own_model
                and len(optimizers) == 1
                and (
                    known in newer
                    or not all(group["params"] for group in optimizer.param_groups)
                    or id(known.tensor) not in registered
                    or order.index(id(known.tensor)) > last_held
                    or self._model_of(known, held) is None
                )
            ]
        )
        if missed:
            owner = next(
                (model for model in scene.models.values() if any(part is missed[0].layer for part in model.modules())),
                None,
            )
            latest = max(
                (found for known in missed if (found := scene.made.get(known.layer))),
                key=lambda at: at.order,
                default=None,
            )
            scene.stop_at(
                "other-model" if idle else "weights-left-out",
                {"optimizer": self._frame_of(optimizer), "layer": latest and latest.frame, "step": self._step},
                optimizer=scene.name_of(optimizer),
                model=scene.name_of(owner) if owner is not None else "",
                is_partly_held=owner is not None and bool(held.keys() & map(id, owner.parameters())),
                layers=self._layers(missed),
                made_in=latest.statement if latest and made and latest.statement > made.statement else None,
                optimizer_made_in=made and made.statement,
            )

    def _model_of(self, known: _Weight, held: dict[int, Any]) -> Any:
        """The model that it is in, if the optimizer has other parts of that. They were then chosen on purpose."""
        models = ((model, set(map(id, model.parameters()))) for model in self._scene.models.values())
        return next((model for model, keys in models if id(known.tensor) in keys and keys & held.keys()), None)

    def _is_taught(self, known: _Weight) -> bool:
        """Or it may be: earlier training is not repeated, and a copy is made without `__init__`."""
        return self._follows_training or known.tensor in self._loaded or known.layer not in self._scene.made

    def _optimizers(self) -> list[Any]:
        return [found for found in self._scene.made if isinstance(found, torch.optim.Optimizer)]

    def _held(self) -> dict[int, Any]:
        return {id(weight): weight for optimizer in self._optimizers() for weight in held_by(optimizer)}

    def _is_held(self, key: int) -> bool:
        return self._looks <= LOOKS and key in self._held()

    def _frame_of(self, made: Any) -> Frame | None:
        return making.frame if (making := self._scene.made.get(made)) else None

    def _layers(self, weights: list[_Weight]) -> list[str]:
        return list(dict.fromkeys(self._scene.name_of(known.layer) for known in weights))


def _checksum(weight: Any) -> float:
    with torch._C.DisableTorchFunction():
        return float(weight.detach().abs().sum(dtype=torch.float64))
