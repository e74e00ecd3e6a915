"""The one simulated GPU: whether it is visible, whether it has faulted, and what memory it holds."""

from __future__ import annotations

import os
import weakref
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .frames import hide_frames
from .wording import ASSERT_ERROR, ASSERTS, ASYNC_HINT, CUBLAS_CALLS, OOM_ERROR, format_bytes

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
CudaError = getattr(torch, "AcceleratorError", RuntimeError)


def as_device(spec: Any) -> torch.device:
    return torch.device("cuda", spec) if isinstance(spec, int) else torch.device(spec)


class Gpu:
    """The state of the one device: its driver, its fault, its memory and its counters."""

    def __init__(self) -> None:
        self.visible: bool | None = None  # fixed when the driver is first asked
        self.bad_fork = self.in_backward = self.ran_backward = self.bad_autograd_fork = False
        self.faulted = self.reported = self.blocking = False
        self.lag = self.capacity = self.allocated = self.peak = self.syncs = self.launches = 0
        self.cublas = ""
        self.blocks: dict[int, tuple[int, weakref.ref]] = {}  # storage id -> (bytes, watcher)

    def count(self) -> int:
        if self.visible is None:
            self.visible = torch.cuda._parse_visible_devices()[:1] == [0]
        return int(self.visible)

    def require_visible(self) -> None:
        if not self.count():
            raise RuntimeError("No CUDA GPUs are available")

    def initialise(self) -> None:
        self.require_visible()
        self.blocking = os.environ.get("CUDA_LAUNCH_BLOCKING") == "1"
        self.lag = int(os.environ.get("SIMCUDA_LAG", 5))
        self.capacity = int(float(os.environ.get("SIMCUDA_MEMORY_MB", 15095)) * 2**20)
        self.cublas = os.environ.get("SIMCUDA_CUBLAS", "")
        if self.cublas not in ("", *CUBLAS_CALLS):
            raise ValueError(f"SIMCUDA_CUBLAS must be one of {', '.join(CUBLAS_CALLS)}")

    def after_fork(self) -> None:
        self.bad_fork, self.bad_autograd_fork = bool(self.visible), self.ran_backward

    def select(self, index: int | None = None) -> int:
        torch.cuda._lazy_init()
        if index is not None and index > 0:
            raise CudaError("CUDA error: invalid device ordinal")
        return 0

    def check(self) -> None:
        """Any call that talks to the driver: it reports a fault, now and for ever."""
        self.select()
        if self.faulted:
            self.reported = True
            error = CudaError(ASSERT_ERROR.format("" if self.blocking else ASYNC_HINT))
            error.error_code = 710
            raise error

    @hide_frames
    def synchronize(self) -> None:
        self.syncs += 1
        self.check()

    def launch(self, wait: bool = False, matmul: bool = False) -> None:
        """Queue a kernel or a copy. A fault shows if the host waits for it, or once the lag is over."""
        if wait:
            self.synchronize()
        self.select()
        self.launches += 1
        self.lag -= self.faulted
        if self.reported or (self.lag < 0 and not self.cublas):
            self.check()
        if self.faulted and self.cublas and matmul:
            self.reported = True
            raise RuntimeError(f"CUDA error: CUBLAS_STATUS_{self.cublas} when calling `{CUBLAS_CALLS[self.cublas]}`")

    def fault(self, kernel: str, bad: Tensor) -> None:
        if not self.faulted:
            self.faulted = True
            where, condition = ASSERTS[kernel]
            os.write(
                2,
                "".join(
                    f"/pytorch/aten/src/ATen/native/cuda/{where}: block: [{at // 128},0,0], thread: "
                    f"[{at % 128},0,0] Assertion `{condition}` failed.\n"
                    for at in bad.flatten().nonzero().flatten()[:32].tolist()
                ).encode(),
            )
        if self.blocking:
            self.check()

    def reserve(self, size: int) -> None:
        if size > (free := self.capacity - self.allocated):
            sizes = map(format_bytes, (size, self.capacity, free, self.allocated))
            raise torch.OutOfMemoryError(OOM_ERROR.format(*sizes))

    def adopt(self, storage: UntypedStorage) -> None:
        """Make `storage` device memory, or account for its new size."""
        key, size = storage._cdata, -(-storage.nbytes() // 512) * 512
        held, watcher = self.blocks.get(key, (0, None))
        self.reserve(size - held)
        self.blocks[key] = size, watcher or weakref.ref(storage, lambda _: self.release(key))
        self.allocated += size - held
        self.peak = max(self.peak, self.allocated)

    def release(self, key: int) -> None:
        self.allocated -= self.blocks.pop(key)[0]


gpu = Gpu()


def stats() -> dict[str, int]:
    """Counters of this process: host syncs, kernel launches, live and peak bytes, the fault."""
    return {name: getattr(gpu, name) for name in ("syncs", "launches", "allocated", "peak", "faulted")}
