"""The device's random numbers, which are a stream apart from the CPU's."""

from __future__ import annotations

import contextlib
import os
import struct
import weakref
from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import _C, Tensor

from .device import CPU, CUDA, as_device, gpu
from .frames import hide_frames


class CudaGenerator(_C.Generator):
    """A counter-based generator: like CUDA's, its state is a seed and an offset (16 bytes)."""

    device, key, offset = CUDA, 67280421310721, 0
    live: ClassVar[weakref.WeakValueDictionary[int, CudaGenerator]] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self.live[self._cdata] = self  # kernels are handed a plain Generator with the same _cdata

    @hide_frames
    def manual_seed(self, seed: int) -> CudaGenerator:
        gpu.check()
        self.key, self.offset = seed % 2**64, 0
        return self

    def initial_seed(self) -> int:
        return self.key

    def seed(self) -> int:
        return self.manual_seed(int.from_bytes(os.urandom(6), "little")).key

    @hide_frames
    def get_state(self) -> Tensor:
        gpu.check()
        return torch.ByteTensor(list(struct.pack("QQ", self.key, self.offset)))

    @hide_frames
    def set_state(self, state: Tensor) -> None:
        if state.numel() != 16:
            raise RuntimeError("RNG state is wrong size")
        key, offset = struct.unpack("QQ", bytes(state.tolist()))
        self.manual_seed(key).offset = offset

    def __reduce__(self) -> tuple:
        return torch.Generator, ("cuda",), self.get_state()

    __setstate__ = set_state

    @contextlib.contextmanager
    def drawing(self) -> Iterator[None]:
        """Let one kernel draw from this generator, and leave the CPU's stream untouched."""
        cpu_state = torch.default_generator.get_state()
        self.offset += 4
        torch.default_generator.manual_seed(hash((self.key, self.offset)))
        try:
            yield
        finally:
            torch.default_generator.set_state(cpu_state)


class GeneratorType(type(_C.Generator)):
    """Makes `torch.Generator("cuda")` work while `isinstance` and CPU generators stay as they are."""

    @hide_frames
    def __call__(cls, device: Any = CPU) -> _C.Generator:
        if as_device(device).type != "cuda":
            return _C.Generator(device)
        gpu.require_visible()
        return CudaGenerator()

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, _C.Generator)
