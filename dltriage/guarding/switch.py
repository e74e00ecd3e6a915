"""Turn the guard on and off. It never imports torch: it waits until the user's code does."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

from dltriage.probes.imports import cancel_when_imported, when_imported
from dltriage.probes.pytorch import guarded


class Switch:
    def __init__(self) -> None:
        self._hooks: Any = None
        self._is_set, self._blocks = False, 0
        self._lock = threading.RLock()

    def set(self, on: bool) -> None:
        with self._lock:
            self._turn(on or self._blocks > 0)
            self._is_set = on

    @contextlib.contextmanager
    def held_on(self) -> Iterator[None]:
        """The blocks of several threads can end in any order."""
        with self._lock:
            self._turn(True)
            self._blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._blocks -= 1
                self._turn(self._is_set or self._blocks > 0)

    def _turn(self, on: bool) -> None:
        if on and not guarded.is_set():
            when_imported("torch", self._install_now if "torch" in sys.modules else self._install_later)
        elif not on:
            cancel_when_imported("torch", self._install_later)
            if self._hooks:
                self._hooks.remove()
            self._hooks = None
        guarded.set() if on else guarded.clear()

    def _install_now(self, _: object) -> None:
        from dltriage.guarding.hooks import Hooks

        self._hooks = Hooks()

    def _install_later(self, torch: object) -> None:
        try:
            self._install_now(torch)
        except Exception as error:  # the user's `import torch` must not fail for our sake
            guarded.clear()
            print(f"dltriage: {error}", file=sys.stderr)


switch = Switch()
