"""The loss compares each output with its own target, takes what it expects, and has something to learn from."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import torch

from dltriage.history.frames import Frame
from dltriage.judge.invariants.targets import LEAST_SAMPLES
from dltriage.rerun.child.check.scene import Scene
from dltriage.rerun.child.marks import graph_of, tensors_in

if TYPE_CHECKING:
    from dltriage.rerun.child.watch import Watch

LEAST_ROWS = 16
# The activation that each applies itself. For the last two it is the one that they must not be given.
_OWN = {"binary_cross_entropy_with_logits": "Sigmoid", "cross_entropy": "Softmax", "log_softmax": "Softmax"}
_OWN |= {"softmax": "Softmax", "sigmoid": "Sigmoid", "nll_loss": "Softmax", "kl_div": "Softmax"}
_MOVING = re.compile(
    r"(Alias|Clone|Permute|Reshape\w*|Select|Slice|Squeeze|T|ToCopy|Transpose|\w*View|Unsqueeze)Backward"
)
_DIFFERENCES = ("__rsub__", "__sub__", "sub")
_SUMS = ("__add__", "__mul__", "add", "mul")


class Losses:
    def __init__(self, scene: Scene, watch: Watch) -> None:
        self._scene, self._watch, self.count = scene, watch, 0
        self._waiting: dict[int, tuple[str, dict[str, Frame | None], dict[str, Any]]] = {}  # until a loss has them
        self._labels: set[int] = set()
        self._label_count = 0
        self._loss: Frame | None = None
        self._ignored: dict[str, int] | None = None  # the latest labels, if none of them counts
        self._swollen: tuple[int, Frame | None, dict[str, Any]] = -1, None, {}
        self._inputs: list[Any] = []
        self._copied: list[int | None] = []  # for each batch, the column of the input that is its target

    def note_model(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._inputs = list(tensors_in((*args, *kwargs.values())))
        ids: Any = kwargs.get("input_ids", next(iter(args), None))
        labels: Any = kwargs.get("labels")
        shifts_itself = re.search("CausalLM|LMHeadModel", type(model).__name__) and torch.is_tensor(ids)
        if shifts_itself and torch.is_tensor(labels) and ids.shape == labels.shape and ids.numel() > LEAST_ROWS:
            is_next = (labels[..., :-1] == ids[..., 1:]) | (labels[..., :-1] < 0)
            if is_next.all() and not ((labels == ids) | (labels < 0)).all():
                self._scene.stop_at("shifted-twice", {"model": self._scene.here()}, model=type(model).__name__)

    def before_loss(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], tensors: list[Any]) -> None:
        scene, (given, target) = self._scene, tensors[:2]
        if given.grad_fn is None:
            return
        self.count, self._loss = self.count + 1, scene.here()
        if target.is_floating_point() and _swells(given, target) and re.match(r"(mse|l1|smooth_l1|huber)_", name):
            scene.stop_at("broadcast", {"loss": self._loss}, given=tuple(given.shape), target=tuple(target.shape))
        if re.match(r"(mse|l1|smooth_l1|huber)_", name):
            self._look_inside(given, target)
        self._note_activation(name, given, None)
        if name == "nll_loss" and not given.is_nested and _source_of(given).name().startswith("Addmm"):
            scene.stop_at("no-logarithm", {"loss": self._loss}, loss=name)
        if name == "binary_cross_entropy_with_logits" and not 0 <= float(target.min()) <= float(target.max()) <= 1:
            scene.stop_at("target-range", {"loss": self._loss}, low=float(target.min()), high=float(target.max()))
        if name in ("cross_entropy", "nll_loss") and not target.is_floating_point():
            self._note_labels(target, kwargs.get("ignore_index", -100), kwargs.get("reduction", "mean"))
        self._copied.append(_column_that_is(target, self._inputs[0]) if self._inputs else None)

    def after(self, name: str, tensors: list[Any], output: Any) -> None:
        """What is odd here counts only if it goes on into a loss."""
        if self._ignored and name in ("__truediv__", "div") and not output.dim() and output.isnan():
            self._scene.stop_at("all-ignored", {"loss": self._loss}, **self._ignored)
        if name in _DIFFERENCES and len(tensors) == 2:
            self._look_inside(*sorted(tensors, key=lambda tensor: tensor.grad_fn is None))
        if name in _SUMS and len(tensors) == 2 and _swells(*tensors) and tensors[0].dim() != tensors[1].dim():
            shapes = {"given": tuple(tensors[0].shape), "target": tuple(tensors[1].shape)}
            self._swollen = output.grad_fn._sequence_nr(), self._scene.here(), shapes
        if name in _DIFFERENCES and len(tensors) == 2 and _swells(*tensors) and tensors[0].dim() != tensors[1].dim():
            computed, data = sorted(tensors, key=lambda tensor: tensor.grad_fn is None)
            frame = self._scene.here()
            is_meant = (
                frame
                and frame.source
                and frame.node
                and re.search("None|unsqueeze|view|reshape", frame.source.segment(frame.node))
            )
            is_of_a_layer = computed.grad_fn and not computed.grad_fn.name().startswith(("Unsqueeze", "View"))
            if data.grad_fn is None and not is_meant and (is_of_a_layer or computed.dim() < data.dim()):
                facts = {
                    "given": tuple(computed.shape),
                    "target": tuple(data.shape),
                    "is_swapped": computed is not tensors[0],
                }
                self._waiting[output.grad_fn._sequence_nr()] = "broadcast", {"loss": frame}, facts
        elif name in ("log_softmax", "sigmoid", "softmax"):
            self._note_activation(name, tensors[0], output)

    def before_backward(self, loss: Any) -> None:
        waiting, self._waiting = self._waiting, {}
        for node in graph_of(loss.grad_fn) if waiting else ():
            if found := waiting.get(node._sequence_nr()):
                self._scene.stop_at(found[0], found[1], **found[2])

    def conclude(self, is_whole: bool) -> None:
        places, columns = {"loss": self._loss}, set(self._copied)
        if is_whole and len(self._labels) == 1 and self._label_count >= LEAST_ROWS:
            self._scene.stop_at("one-label", places, value=self._labels.pop(), count=self._label_count)
        if len(columns) == 1 and None not in columns and len(self._copied) > 1:
            self._scene.stop_at("leak", places, column=columns.pop())

    def _look_inside(self, output: Any, target: Any) -> None:
        """The output may have been swollen by the model's own last sum."""
        node, (number, frame, shapes) = _source_of(output), self._swollen
        if node is not None and node._sequence_nr() == number and output.numel() == target.numel() ** 2:
            if target.grad_fn is None:
                self._scene.stop_at("broadcast", {"loss": frame}, is_inside=True, **shapes)

    def _note_activation(self, name: str, given: Any, output: Any) -> None:
        node = _source_of(given)
        if name in _OWN and node is not None and node.name().startswith(f"{_OWN[name]}Backward"):
            first = self._scene.made_by(node)
            made = self._scene.made.get(first.layer) if first and first.layer is not None else None
            is_its_layer = made and first and type(first.layer).__name__ == _OWN[name]
            places = {"first": first.frame if first else None, "layer": made.frame if made and is_its_layer else None}
            second = self._scene.made.get(self._scene.running[-1]) if self._scene.running and output is None else None
            places |= {"loss": self._scene.here(), "criterion": second.frame if second else None}
            facts = {"activation": _OWN[name].lower(), "loss": name}
            if output is None:
                self._scene.stop_at("activation-twice", places, **facts)
            self._waiting[output.grad_fn._sequence_nr()] = "activation-twice", places, facts

    def _note_labels(self, target: Any, ignored: int, reduction: str) -> None:
        counted = target[target != ignored]
        self._ignored = {"value": ignored, "count": target.numel()} if target.numel() and not counted.numel() else None
        # A sum of nothing is 0, which does no harm in one batch among others.
        if self._ignored and (reduction == "mean" or (self.count > 2 and not self._label_count)):
            self._scene.stop_at("all-ignored", {"loss": self._loss}, **self._ignored)
        # A contrastive loss makes up its labels, and may well give each sample the same.
        is_data = self._watch.fields_behind(target) or target.any()
        self._labels.update(counted.unique()[:3].tolist() if is_data else (0, 1))
        self._label_count += counted.numel()


def _swells(first: Any, second: Any) -> bool:
    """Whether they broadcast to more than either, as a column and a row do."""
    try:
        size = torch.broadcast_shapes(first.shape, second.shape).numel()
    except RuntimeError:
        return False
    return bool(first.numel() == second.numel() < size)


def _source_of(tensor: Any) -> Any:
    """The node that last changed its values."""
    node = tensor.grad_fn
    while node is not None and _MOVING.match(node.name()):
        node = node.next_functions[0][0]
    return node


def _column_that_is(target: Any, given: Any) -> int | None:
    """Of a table of features. A series may well repeat its last value, so it has to be the target to the digit."""
    if given.dim() != 2 or len(given) != target.numel() or len(given) < LEAST_SAMPLES or not given.is_floating_point():
        return None
    columns, wanted = (side.detach().double() - side.detach().double().mean(0) for side in (given, target.flatten()))
    likeness = (wanted @ columns).abs() / ((columns**2).sum(0) * (wanted**2).sum()).sqrt()
    found = (likeness > 1 - 1e-9).nonzero().flatten().tolist()
    return found[0] if found and given.shape[1] > 1 else None
