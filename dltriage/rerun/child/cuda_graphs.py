"""CUDA graphs on the CPU: the operators of a capture are noted, and run again on the same tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from dltriage.rerun.child.cuda_module import Marker
from dltriage.rerun.child.marks import tensors_in


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, tuple[Any, ...], dict[str, Any], Any]] = []

    def __torch_dispatch__(self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.namespace == "aten" and not func.is_view and torch.Tag.inplace_view not in func.tags:
            self.calls.append((func, args, kwargs or {}, result))
        return result


class Graph(Marker):
    before_capture: Callable[[], None] = staticmethod(lambda: None)

    def capture_begin(self, *args: Any, **kwargs: Any) -> None:
        self.before_capture()
        self._recorder = _Recorder()
        self._recorder.__enter__()

    def capture_end(self) -> None:
        self._recorder.__exit__(None, None, None)

    def __enter__(self) -> Graph:
        self.capture_begin()
        return self

    def __exit__(self, *_: object) -> None:
        self.capture_end()

    def replay(self) -> None:
        with torch._C.DisableTorchFunction(), torch.no_grad(), torch.autocast("cpu", enabled=False):
            for func, args, kwargs, result in self._recorder.calls:
                for old, new in zip(tensors_in([result]), tensors_in([func(*args, **kwargs)]), strict=True):
                    if new is not old:
                        old.data.copy_(new)


class Capture:
    def __init__(self, cuda_graph: Graph, *args: Any, **kwargs: Any) -> None:
        self._graph = cuda_graph

    def __enter__(self) -> None:
        self._graph.capture_begin()

    def __exit__(self, *_: object) -> None:
        self._graph.capture_end()
