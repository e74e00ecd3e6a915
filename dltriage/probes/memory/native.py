"""Raw memory: the few words of a library's C++ object that say who owns its data, which Python is not told."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass

WORD = ctypes.sizeof(ctypes.c_size_t)


@dataclass(frozen=True)
class Block:
    """Addresses that an owner keeps for as long as it lives. The file behind a mapped one can still be cut short."""

    start: int
    size: int
    is_mapped: bool = False

    def within(self, outer: Block | None) -> Block | None:
        """None if the owner has since moved or dropped these addresses."""
        if outer is None or self.start < outer.start or self.start + self.size > outer.start + outer.size:
            return None
        return Block(self.start, self.size, outer.is_mapped)

    def overlaps(self, other: Block) -> bool:
        return max(self.start, other.start) < min(self.start + self.size, other.start + other.size)

    def is_present(self) -> bool:
        """A file loses its end first."""
        return not self.is_mapped or not self.size or copied(self.start + self.size - 1, 1) is not None


def copied(address: int, size: int) -> bytes | None:
    """A few bytes, read by the system, which answers a bad address with an error and not with a signal."""
    try:
        reader, writer = os.pipe()
    except OSError:
        return None
    try:
        written = os.write(writer, memoryview((ctypes.c_char * size).from_address(address)))
        return os.read(reader, size) if written == size else None
    except OSError:
        return None
    finally:
        os.close(reader)
        os.close(writer)


def words(address: int, count: int) -> list[int]:
    """For where the address is a guess. Empty if it is a bad one."""
    return list(memoryview(copied(address, count * WORD) or b"").cast("P"))


def word(address: int, index: int = 0) -> int:
    """Of an object that is known to be alive, and that long."""
    return ctypes.c_size_t.from_address(address + index * WORD).value


def object_at(address: int) -> object:
    """One that a live C++ object is known to hold a reference to."""
    return ctypes.cast(address, ctypes.py_object).value


def capsule_name(capsule: object) -> bytes | None:
    name: bytes | None = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))(
        capsule
    )
    return name


def capsule_pointer(capsule: object) -> int:
    signature = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    return int(signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, capsule_name(capsule)))
