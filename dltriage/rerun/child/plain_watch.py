"""Watches a rerun of Paddle or OneFlow code. It sees layers, optimizers and batches, and not single operations."""

from __future__ import annotations

import itertools
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

from dltriage.capture.failure import Batch, FirstNaN, Overwrite
from dltriage.probes.graph import MOST_STAGES, Stage
from dltriage.probes.objects import ancestry, class_name, own_attributes
from dltriage.probes.operators import operator_named
from dltriage.probes.paddle import BAD_ID
from dltriage.probes.tensors import layout_of
from dltriage.rerun.child.hidden_gpus import hide_gpus
from dltriage.rerun.child.paddle_loaders import PaddleLoaders
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.job import Job
from dltriage.rerun.protection.wrapping import wrap


class PlainWatch:
    fault = scan = None
    passes = 0
    leaked = True  # it cannot tell, so whatever a model has computed counts as the rerun's own

    def __init__(self, job: Job, streams: Streams, progress: Progress) -> None:
        self.call: tuple[str, Any, Any] | None = None
        self.raised: BaseException | None = None
        self._message = job.failure.error.message
        self.unfaithful_names: set[str] = set()
        self.handed_names: set[str] = set()
        self.lost_random_numbers = self.halts = False
        self.loaders = PaddleLoaders(streams, progress)
        self._stages: deque[Stage] = deque(maxlen=MOST_STAGES)
        self._depth, self._progress = 0, progress
        if job.device == "cpu":
            hide_gpus(job.environment)
        framework = sys.modules[job.failure.framework]
        is_paddle = job.failure.framework == "paddle"
        wrap(framework.nn.Layer if is_paddle else framework.nn.Module, "__call__", self._call_layer)
        optimizers = framework.optimizer if is_paddle else framework.optim
        kinds = (ancestry(kind) for kind in vars(optimizers).values() if isinstance(kind, type))
        for kind in set(itertools.chain(*kinds)):
            if "step" in vars(kind) and issubclass(kind, optimizers.Optimizer):
                wrap(kind, "step", self._step)
        if is_paddle:
            self.loaders.install(framework)
            wrap(framework.nn.functional, "embedding", self._look_up)
            for owner in (framework, framework.device):
                wrap(owner, "set_device", lambda original, *_, **__: original("cpu"))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    def _step(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self._progress.step()
        return result

    def _look_up(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        """Raise the error of the real run where its id is looked up, and not only in `backward`."""
        bad, given = BAD_ID.search(self._message), operator_named("embedding").bind(args, kwargs)
        ids, weight = given["input" if "input" in given else "x"], given["weight"]
        if bad and weight.shape[0] == int(bad["rows"]) and (ids.numpy() == int(bad["id"])).any():
            self.call, self.raised = ("embedding", (ids, weight), {}), ValueError(self._message)
            raise self.raised
        return original(*args, **kwargs)

    def _call_layer(self, original: Any, layer: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._depth and "Loss" not in class_name(layer):
            self._stages.clear()
        self._depth += 1
        try:
            result = original(layer, *args, **kwargs)
        finally:
            self._depth -= 1
        own, layout = own_attributes(layer), layout_of(result[0] if type(result) is tuple and result else result)
        if layout and (own.get("_parameters") or not own.get("_modules")):
            weights = tuple(id(weight) for weight in own["_parameters"].values() if weight is not None)
            self._stages.append(Stage(class_name(layer), layout.shape, weights))
        return result

    def stages_before(self, tensor: Any) -> list[Stage]:
        """The layers that have run in this call of the model."""
        return list(reversed(self._stages))

    def start_statement(self, halts: bool) -> None:
        self._stages.clear()

    def raise_fault(self) -> None:
        """These frameworks raise on the CPU at once, so none is ever held back."""

    def overwrites(self) -> list[Overwrite]:
        return []

    def is_on_gpu(self, tensor: Any) -> bool:
        return False

    def is_made_up(self, tensor: Any) -> bool:
        return False

    def first_nan_of(self, tensor: Any) -> FirstNaN | None:
        return None

    def fields_behind(self, tensor: Any) -> frozenset[tuple[int, tuple[Any, ...]]]:
        return frozenset()

    def recent_batches(self) -> list[Batch]:
        return list(self.loaders.recent)

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        return self.loaders.whole_pass(loader)
