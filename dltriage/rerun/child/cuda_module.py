"""Make all of `torch.cuda` and `torch.accelerator` answer as if there were a GPU."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
import time
import types
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch

from dltriage.rerun.protection.wrapping import called_by_user, wrap

_MODULES = (
    *("cuda", "accelerator", "accelerator.memory"),
    *(f"cuda.{name}" for name in "comm graphs memory nvtx profiler random sparse streams tunable".split()),
)
_MEMORY, _USED = 16 * 2**30, 2**20  # not 0, as logging divides by it
# By these a library decides where to work, so it gets the truth.
_PRESENCE = frozenset("current_accelerator device_count is_available is_bf16_supported is_tf32_supported".split())
_BY_RETURN_TYPE: dict[str, Callable[[], Any]] = {
    "bool": bool,
    "dict": lambda: defaultdict(int),
    "float": lambda: 1.0,
    "int": int,
    "list": list,
    "str": str,
    "tuple": tuple,
}
_MARKERS = (
    "CUDAPluggableAllocator Event ExternalStream GreenContext MemPool Stream StreamContext "
    "device device_index device_of"
)


class Marker:
    """A stream, an event, a pool or a choice of device: on the CPU all work is already done, in one place."""

    idx = device_index = cuda_stream = stream_id = priority = 0
    device = torch.device("cuda", 0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record()

    def __enter__(self) -> Marker:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def record(self, stream: object = None) -> None:
        self._at = time.perf_counter()

    def record_event(self, event: Marker | None = None) -> Marker:
        (event := event or Marker()).record()
        return event

    def elapsed_time(self, end_event: Marker) -> float:
        return 1000 * (end_event._at - self._at)

    def query(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: 0


@contextlib.contextmanager
def _block(*args: Any, **kwargs: Any) -> Any:
    yield


def _answers(gpus: int) -> dict[str, Callable[..., Any]]:
    """For the functions of which the empty value of their return type would mislead."""
    stream, state = Marker(), torch.zeros(16, dtype=torch.uint8)
    properties = types.SimpleNamespace(name="CPU", major=8, minor=0, total_memory=_MEMORY, uuid="", gcnArchName="")
    vars(properties).update(multi_processor_count=1, max_threads_per_multi_processor=2048, warp_size=32)
    vars(properties).update(is_integrated=0, is_multi_gpu_board=0, L2_cache_size=2**22, regs_per_multiprocessor=2**16)
    constants = {
        **dict.fromkeys(("is_available", "is_bf16_supported", "is_tf32_supported"), True),
        **dict.fromkeys(("current_stream", "default_stream", "get_stream_from_external", "cudart"), stream),
        **dict.fromkeys(("mem_get_info", "get_memory_info"), (_MEMORY - _USED, _MEMORY)),
        **{f"{peak}memory_{kind}": _USED for peak in ("", "max_") for kind in ("allocated", "cached", "reserved")},
        "current_accelerator": torch.device("cuda"),
        "device_count": gpus,
        "get_allocator_backend": "native",
        "get_device_capability": (8, 0),
        "get_device_name": "CPU",
        "get_device_properties": properties,
        "get_rng_state": state,
        "get_rng_state_all": [state] * gpus,
        "graph_pool_handle": (0, 0),
        "memory_snapshot": [],
        "_snapshot": {"segments": [], "device_traces": []},
        **dict.fromkeys(("_dump_snapshot", "_record_memory_history", "_sleep")),
    }
    return {
        **{name: functools.partial(_constant, value) for name, value in constants.items()},
        **dict.fromkeys(("caching_allocator_disabled", "profile", "range", "stream", "use_mem_pool"), _block),
        **dict.fromkeys(("memory_stats", "host_memory_stats"), lambda *_, **__: defaultdict(int)),
        "initial_seed": torch.initial_seed,
        "make_graphed_callables": lambda callables, *_, **__: callables,
        "broadcast": lambda tensor, devices=(0,), **_: tuple(tensor.cuda() for _ in devices),
        "broadcast_coalesced": lambda tensors, devices, *_, **__: [[item.cuda() for item in tensors] for _ in devices],
        "gather": lambda tensors, dim=0, *_, **__: torch.cat(list(tensors), dim),
        "reduce_add": lambda inputs, *_, **__: sum(inputs),
        "reduce_add_coalesced": lambda inputs, *_, **__: tuple(map(sum, zip(*inputs, strict=True))),
        "scatter": _scatter,
    }


def _constant(value: Any, /, *args: Any, **kwargs: Any) -> Any:
    return value


def _scatter(tensor: Any, devices: Any = (0,), chunk_sizes: Any = None, dim: int = 0, *_: Any, **__: Any) -> Any:
    return tensor.cuda().split(list(chunk_sizes), dim) if chunk_sizes else tensor.cuda().chunk(len(devices), dim)


def answer_for_the_gpu(gpus: int, graph: type, capture: type) -> None:
    answers = _answers(gpus)
    for name in ("_EventBase", "_StreamBase"):  # torch 2.5's compiler checks for them as it is imported
        with contextlib.suppress(AttributeError):
            getattr(torch._streambase, name).register(Marker)
    classes = {**dict.fromkeys(_MARKERS.split(), Marker), "CUDAGraph": graph, "Graph": graph, "graph": capture}
    for path in _MODULES:
        try:
            module = importlib.import_module(f"torch.{path}")
        except ImportError:  # in this release
            continue
        public = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
        for name in {*public, *answers, *classes} & vars(module).keys():
            value = vars(module)[name]
            if isinstance(value, type) and name in classes:
                setattr(module, name, classes[name])
            elif re.fullmatch(r"[A-Z]\w+(Tensor|Storage)", name):
                setattr(module, name, getattr(torch.sparse if "sparse" in path else torch, name))
            elif callable(value) and not isinstance(value, type):
                wrap(module, name, functools.partial(_answer, name, answers.get(name)))
    torch.cuda.default_generators = tuple(torch.Generator("cuda") for _ in range(gpus))
    wrap(torch.Tensor, "record_stream", lambda *_, **__: None)


def _answer(name: str, answer: Callable[..., Any] | None, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What fails for want of a GPU is answered for libraries too, as the user's code may have sent them to it."""
    if answer and called_by_user():
        return answer(*args, **kwargs)
    try:
        return original(*args, **kwargs)
    except Exception:
        if name in _PRESENCE:
            raise
    if answer:
        return answer(*args, **kwargs)
    returns = getattr(inspect.unwrap(original), "__annotations__", {}).get("return")
    kind = str(getattr(returns, "__name__", returns)).partition("[")[0].lower().removeprefix("ordered")
    return _BY_RETURN_TYPE.get(kind, lambda: None)()
