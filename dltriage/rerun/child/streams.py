"""The rerun's random streams, and whether each is giving the numbers that the real run got."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Iterable, Iterator
from typing import Any

from dltriage.probes.randomness import STREAMS, read_state, write_state
from dltriage.rerun.protection.wrapping import wrap, wrap_when_imported


class Streams:
    def __init__(self) -> None:
        self.exact: set[str] = set()
        self.strayed = False  # numbers were drawn from a side stream of Python's or NumPy's
        self._side: dict[str, Any] = {}
        wrap(random, "seed", functools.partial(self._seed, "random"))
        wrap_when_imported("numpy.random", "seed", functools.partial(self._seed, "numpy"))
        wrap_when_imported("torch", "manual_seed", functools.partial(self._seed, "torch"))

    def _seed(self, stream: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        seeded = any(value is not None for value in (*args, *kwargs.values()))
        self.exact = self.exact | {stream} if seeded else self.exact - {stream}
        return original(*args, **kwargs)

    def restore(self, states: dict[str, Any]) -> None:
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
