"""A sample's output depends on that sample alone, unless the model compares samples on purpose."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import torch

from dltriage.libraries.huggingface import is_pretrained_model
from dltriage.rerun.child.check.scene import Operation, Scene
from dltriage.rerun.child.marks import tensors_in
from dltriage.rerun.child.spreading import changes_that_spread

if TYPE_CHECKING:
    from dltriage.rerun.child.watch import Watch

MOST_KEPT = 50_000_000  # elements of the results along the way
# Products of matrices, means and lookups also mix, but that is how graphs and contrastive losses work.
_BY_MISTAKE = {"gru": 3, "log_softmax": 2, "lstm": 3, "multi_head_attention_forward": 3, "rnn_relu": 3, "rnn_tanh": 3}
_BY_MISTAKE |= {"softmax": 2, "reshape": 2, "view": 2}  # with the fewest axes that their result then has


class Mixing:
    def __init__(self, scene: Scene, watch: Watch) -> None:
        self._scene, self._watch, self.was_probed = scene, watch, False
        self._calls: dict[int, tuple[Any, tuple[Any, ...], dict[str, Any], int | None]] = {}
        self._runs: list[list[tuple[Operation, Any]]] | None = None
        self._kept = 0

    def note_model(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given = next(tensors_in((*args, *kwargs.values())), None)
        if torch.is_grad_enabled() and id(model) not in self._calls and given is not None and given.dim() > 1:
            rows = [len(batch.rows) for batch in self._watch.recent_batches()[-1:]]
            axes = [axis for axis in (0, 1) if [given.shape[axis]] == rows]
            self._calls[id(model)] = model, args, kwargs, axes[0] if len(axes) == 1 else None

    def noted(self, name: str, result: Any) -> Any:
        output = next(tensors_in([result]), None)
        if self._runs and output is not None and output.layout == torch.strided and self._kept < MOST_KEPT:
            running, self._kept = self._scene.running, self._kept + output.numel()
            self._runs[-1].append(
                (Operation(name, self._scene.here(), running[-1] if running else None), output.clone())
            )
        return result

    def conclude(self) -> None:
        for model, args, kwargs, axis in list(self._calls.values())[:4]:
            self.was_probed = True
            if is_pretrained_model(model):
                continue  # it is all the library's
            runs: list[list[tuple[Operation, Any]]] = []
            self._runs, self._kept = runs, 0
            try:
                spreads = changes_that_spread(model, args, kwargs, axis, functools.partial(_start_a_run, runs))
            finally:
                self._runs = None
            count = next(tensors_in((*args, *kwargs.values()))).shape[axis or 0]
            if spreads and (found := _first_to_spread(runs[0], runs[-1], count)):
                operation, shape = found
                if len(shape) >= _BY_MISTAKE.get(operation.name, 99) and min(shape[:2]) > 1:
                    self._accuse(operation, count)

    def _accuse(self, operation: Operation, count: int) -> None:
        scene, layer = self._scene, operation.layer
        made = scene.made.get(layer) if layer is not None and type(layer).__module__.startswith("torch.nn") else None
        if getattr(layer, "batch_first", False) and made is None:
            return
        places = {"layer": made and made.frame, "operation": operation.frame}
        kind = type(layer).__name__ if made else operation.name
        scene.stop_at(
            "samples-mix",
            places,
            name=operation.name,
            layer=kind,
            count=count,
            batch_first=getattr(layer, "batch_first", None),
        )


def _start_a_run(runs: list[list[Any]]) -> None:
    runs.append([])


def _first_to_spread(
    usual: list[tuple[Operation, Any]], changed: list[tuple[Operation, Any]], count: int
) -> tuple[Operation, tuple[int, ...]] | None:
    """After which the change is no longer within one sample's share of any axis."""
    for (operation, old), (_, new) in zip(usual, changed, strict=False):
        if old.shape == new.shape and (differs := (old != new) & (old == old)).any():
            shares = (
                differs.movedim(axis, 0).reshape(size, -1).any(1).sum() * count <= size
                for axis, size in enumerate(old.shape)
                if size % count == 0
            )
            if not any(shares):
                return operation, tuple(old.shape)
    return None
