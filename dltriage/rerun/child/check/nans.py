"""The loss and its gradients are finite."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import torch

from dltriage.capture.failure import Batch
from dltriage.mismatch.survey import fields_of
from dltriage.rerun.child.check.scene import Operation, Scene
from dltriage.rerun.child.marks import graph_of
from dltriage.rerun.child.nan_watch import NAN, grade
from dltriage.rerun.protection.wrapping import wrap

if TYPE_CHECKING:
    from dltriage.rerun.child.watch import Watch

SCAN_SECONDS = 10.0
_READING = ("__float__", "isfinite", "isinf", "isnan", "item")  # before the user's own check can raise


class Nans:
    def __init__(self, scene: Scene, watch: Watch) -> None:
        self._scene, self._watch, self._scanned = scene, watch, set[int]()
        self._first: tuple[Operation | None, str, int] | None = None  # of the running backward pass
        wrap(torch, "set_anomaly_enabled", lambda *args, **kwargs: None)  # it would raise before the node is known

    def before(self, name: str, tensors: list[Any]) -> None:
        if name in _READING and tensors[0].grad_fn and not tensors[0].dim() and grade(tensors[0]):
            self._stop_at_loss(tensors[0])

    def before_backward(self, loss: Any) -> None:
        if grade(loss):
            self._stop_at_loss(loss)
        self._first = None
        for node in graph_of(loss.grad_fn):
            if not hasattr(node, "variable"):
                node.register_hook(_Hook(self, self._scene.made_by(node), node.name()))

    def note_gradient(self, operation: Operation | None, node: str, made: Iterable[Any], given: Iterable[Any]) -> None:
        """An infinite gradient is often masked out further on, so a later first one takes its place."""
        with torch._C.DisableTorchFunction():
            bad = [part for part in made if part is not None and grade(part)]
            if bad and not any(part is not None and grade(part) for part in given):
                self._first = operation, node, int((~bad[0].isfinite()).sum())

    def after_backward(self, leaves: dict[int, Any]) -> None:
        self._scene.operations.clear()
        if self._first and any(leaf.grad is not None and grade(leaf.grad) for leaf in leaves.values()):
            operation, node, count = self._first
            places = {"operation": operation.frame if operation else None, "backward": self._scene.here()}
            self._scene.stop_at("nan-gradient", places, name=operation.name if operation else node, count=count)

    def rows_with_nan(self, loader: Any) -> list[Any] | None:
        """The first batch that holds one, so that training can start with it."""
        if not self._scene.is_watching or id(loader) in self._scanned:
            return None
        self._scanned.add(id(loader))
        deadline = time.monotonic() + SCAN_SECONDS
        with torch.random.fork_rng([]):
            in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, self._watch.whole_pass(loader))
            return next((batch.rows or None for batch in in_time if _has_nan(batch)), None)

    def _stop_at_loss(self, loss: Any) -> None:
        batch = next(filter(_has_nan, self._watch.recent_batches()[-2:]), None)
        self._scene.stop_at("nan-loss", {"loss": self._scene.here()}, loss=loss, batch=batch)


def _has_nan(batch: Batch) -> bool:
    return any(grade(tensor) == NAN for _, tensor in fields_of(batch.data))


class _Hook:
    """It holds no node, which would then never be freed."""

    def __init__(self, nans: Nans, operation: Operation | None, node: str) -> None:
        self._nans, self._operation, self._node = nans, operation, node

    def __call__(self, made: Iterable[Any], given: Iterable[Any]) -> None:
        self._nans.note_gradient(self._operation, self._node, made, given)
