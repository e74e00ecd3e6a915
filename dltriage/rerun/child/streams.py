"""The rerun's random streams, and whether each is giving the numbers that the real run got."""

from __future__ import annotations

import contextlib
import functools
import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from dltriage.probes.randomness import STREAMS, read_state, write_state
from dltriage.rerun.protection.wrapping import wrap, wrap_when_imported

PIECE = 1 << 16  # torch draws normal numbers in blocks of 16, so pieces of this size draw the same
MOST_OWED = 4 * 10**9


class Streams:
    def __init__(self) -> None:
        self.exact: set[str] = set()
        self.strayed = False  # numbers were drawn from a side stream of Python's or NumPy's
        self.reshuffled = False  # a loader has shuffled with other numbers than the real run's
        self._side: dict[str, Any] = {}
        self._owed: list[tuple[str, int, Any]] = []
        wrap(random, "seed", functools.partial(self._seed, "random"))
        wrap_when_imported("numpy.random", "seed", functools.partial(self._seed, "numpy"))
        wrap_when_imported("torch", "manual_seed", functools.partial(self._seed, "torch"))
        wrap_when_imported("paddle", "seed", functools.partial(self._seed, "paddle"))
        wrap_when_imported("oneflow", "manual_seed", functools.partial(self._seed, "oneflow"))

    def _seed(self, stream: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        seeded = any(value is not None for value in (*args, *kwargs.values()))
        self.exact = self.exact | {stream} if seeded else self.exact - {stream}
        self._owed = [] if stream == "torch" else self._owed
        return original(*args, **kwargs)

    def owe(self, draw: str, count: int, dtype: Any) -> None:
        """Put off one of torch's draws, such as `normal_`. A new seed or the next cell usually cancels it."""
        self._owed.append((draw, count, dtype))

    def settle(self) -> None:
        """Move torch's stream past the draws that were put off, in pieces that take no memory."""
        owed, self._owed = self._owed, []
        if sum(count for _, count, _ in owed) > MOST_OWED:
            self.exact.discard("torch")
        for draw, count, dtype in owed if "torch" in self.exact else ():
            whole = max(0, count // PIECE - 1)
            for size in (*[PIECE] * whole, count - whole * PIECE):
                getattr(sys.modules["torch"].empty(size, dtype=dtype), draw)()

    def restore(self, states: dict[str, Any]) -> None:
        self._owed = []
        for stream, state in states.items():
            write_state(stream, state)
        self.exact = set(states)

    @contextlib.contextmanager
    def aside(self, streams: Iterable[str] = STREAMS) -> Iterator[None]:
        """Draw what the GPU or a loader's workers would have drawn, and leave the main streams where they are."""
        main = {stream: state for stream in streams if (state := read_state(stream)) is not None}
        exact, self.exact = self.exact, self.exact - main.keys()
        before = {stream: self._side.get(stream, state) for stream, state in main.items()}
        for stream, state in before.items():
            write_state(stream, state)
        try:
            yield
        finally:
            for stream, state in main.items():
                self._side[stream] = read_state(stream)
                self.strayed |= stream != "torch" and self._side[stream] != before[stream]
                write_state(stream, state)
            self.exact = exact
