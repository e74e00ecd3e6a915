"""The bindings of a CUDA build, so that the Python code of torch.cuda and torch.accelerator runs on them."""

from __future__ import annotations

import os
import time
from types import SimpleNamespace
from typing import Any

import torch
from torch import _C

from .device import CUDA, gpu
from .dispatch import intercept_operators
from .frames import hide_frames
from .generators import CudaGenerator, GeneratorType
from .patching import assign


class Stream:
    """Stands for both streams and events: all work is already done, in order."""

    device, cuda_stream = CUDA, 0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record()

    def record(self, stream: Stream | None = None) -> None:
        self.recorded_at = time.perf_counter()

    def elapsed_time(self, end: Stream) -> float:
        return 1000 * (end.recorded_at - self.recorded_at)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    wait = wait_event = wait_stream = staticmethod(lambda other=None: None)
    synchronize, is_capturing = staticmethod(gpu.synchronize), staticmethod(lambda: False)


@hide_frames
def initialise() -> None:
    gpu.initialise()
    torch.cuda.default_generators = (CudaGenerator(),)
    intercept_operators()


def memory_stats(index: int) -> dict:
    usage = {"all": {"current": gpu.allocated, "peak": gpu.peak}}
    return {"allocated_bytes": usage, "reserved_bytes": usage, "active_bytes": usage}


@hide_frames
def memory_info(index: int) -> tuple[int, int]:
    gpu.check()
    return gpu.capacity - gpu.allocated, gpu.capacity


def reset_peak(index: int) -> None:
    gpu.peak = gpu.allocated


def install() -> None:
    check, select, synchronize = hide_frames(gpu.check), hide_frames(gpu.select), gpu.synchronize
    stream = Stream()
    if torch.__version__ < "2.6":  # torch._dynamo insists on these bases
        torch._streambase._StreamBase.register(Stream)
        torch._streambase._EventBase.register(Stream)

    for prefix in ("_cuda_", "_accelerator_"):
        assign(_C, prefix, emptyCache=check, exchangeDevice=select, maybeExchangeDevice=select)
    assign(
        _C,
        "_cuda_",
        init=initialise,
        getDeviceCount=gpu.count,
        getDevice=select,
        setDevice=select,
        synchronize=synchronize,
        ipc_collect=check,
        memoryStats=memory_stats,
        getArchFlags=lambda: "sm_86",
        getCurrentRawStream=lambda _: 0,
        resetPeakMemoryStats=reset_peak,
        clearCublasWorkspaces=lambda: None,
    )
    assign(
        _C,
        "_accelerator_",
        getAccelerator=lambda: torch.device("cuda"),
        getDeviceIndex=select,
        setDeviceIndex=select,
        getStream=lambda _: stream,
        getDeviceStats=memory_stats,
        resetPeakStats=reset_peak,
        synchronizeDevice=hide_frames(lambda _: synchronize()),
        getMemoryInfo=memory_info,
        isAllocatorInitialized=torch.cuda.is_initialized,
    )
    assign(
        torch.cuda,
        Stream=Stream,
        Event=Stream,
        set_stream=lambda _: None,
        current_stream=lambda device=None: stream,
        default_stream=lambda device=None: stream,
        _exchange_device=select,
        _maybe_exchange_device=hide_frames(gpu.select),
        _raw_device_count_nvml=lambda: 1,
        _is_in_bad_fork=lambda: gpu.bad_fork,
        _cudart=SimpleNamespace(cudaMemGetInfo=memory_info),
        _get_device_properties=lambda _: SimpleNamespace(
            name="NVIDIA A10G", major=8, minor=6, multi_processor_count=80, total_memory=gpu.capacity
        ),
    )
    torch.cuda.graphs._cuda_isCurrentStreamCapturing = lambda: False
    torch.backends.cuda.is_built = lambda: True
    torch.backends.cudnn.is_acceptable = lambda tensor: False
    torch.version.cuda = "13.0"
    torch.Generator = GeneratorType("Generator", (_C.Generator,), {"__module__": "torch"})
    os.register_at_fork(after_in_child=gpu.after_fork)
