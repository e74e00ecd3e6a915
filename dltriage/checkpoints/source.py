"""Reading a file that nobody vouches for: no length in it is believed, and all work is counted."""

from __future__ import annotations

import os
from typing import Any

from dltriage.messages import say, size_in_words

MOST_STEPS, MOST_BYTES = 4_000_000, 128 * 2**20


class Unreadable(Exception):
    """Why a file cannot be read, as a sentence. The caller knows which file."""


def damaged(reason: str) -> Unreadable:
    return Unreadable(say("It is damaged: {reason}.", reason=reason))


def truncated(has: int, needs: int) -> Unreadable:
    return Unreadable(
        say(
            "It is truncated: it has {has:,} bytes and needs at least {needs:,}. Copy or save it again.",
            has=has,
            needs=needs,
        )
    )


class Budget:
    """One for a whole checkpoint, so that many shards cannot multiply it."""

    def __init__(self) -> None:
        self._steps, self._bytes = MOST_STEPS, MOST_BYTES

    def step(self, count: int = 1) -> None:
        self._steps -= count
        if self._steps < 0:
            raise Unreadable(say("Its structure is too large: reading stopped after {most:,} steps.", most=MOST_STEPS))

    def hold(self, count: int) -> None:
        self._bytes -= count
        if self._bytes < 0:
            raise Unreadable(
                say("Its names and headers are too large: reading stopped at {most}.", most=size_in_words(MOST_BYTES))
            )


class Source:
    """A binary stream that ends at `size`. It is enough of a file for `zipfile` to read through it."""

    def __init__(self, file: Any, size: int, budget: Budget) -> None:
        self._file, self.size, self.budget = file, size, budget
        self._at: int = file.tell()

    def take(self, count: int) -> bytes:
        self.require(count)
        data = self.read(count)
        if len(data) < count:
            raise truncated(self._at, self._at - len(data) + count)
        return data

    def number(self, width: int, signed: bool = False) -> int:
        return int.from_bytes(self.take(width), "little", signed=signed)

    def line(self, most: int) -> bytes:
        """Up to `most` bytes, with the newline if it is among them."""
        data: bytes = self._file.readline(min(most, max(0, self.size - self._at)))
        self._at += len(data)
        self.budget.hold(len(data))
        if len(data) < most and not data.endswith(b"\n"):
            raise truncated(self._at, self._at + 1)
        return data

    def skip(self, count: int) -> None:
        self.require(count)
        goal = self._at + count
        if self.seek(goal) < goal:  # a compressed stream stops at its end
            raise truncated(self._at, goal)

    def require(self, count: int) -> None:
        if count < 0:
            raise damaged(say("a length is negative"))
        if self._at + count > self.size:
            raise self._too_short(self._at + count)

    def _too_short(self, needs: int) -> Unreadable:
        return truncated(self.size, needs)

    def read(self, count: int = -1) -> bytes:
        left = max(0, self.size - self._at)
        count = left if count < 0 else min(count, left)
        self.budget.hold(count)
        data: bytes = self._file.read(count)
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = int(self._file.seek(offset, whence))
        return self._at

    def tell(self) -> int:
        return self._at

    def seekable(self) -> bool:
        return True


class Inflated(Source):
    """Compressed data has to be unpacked to be passed over. Weights barely compress, and a bomb does."""

    def __init__(self, file: Any, packed_size: int, budget: Budget) -> None:
        super().__init__(file, 64 * 2**20 + 20 * packed_size, budget)

    def _too_short(self, needs: int) -> Unreadable:
        return Unreadable(
            say("It claims to unpack to more than {most}. If you trust it, unpack it.", most=size_in_words(self.size))
        )
