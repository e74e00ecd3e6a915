"""Give a widget's click its turn: on the main thread, between two cells, where an interrupt hits it alone.

ipykernel 7 delivers clicks while a cell awaits, and on another thread if the front end uses subshells.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from typing import Any

RETRY_SECONDS = 0.1


class Turns:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.is_cell_running = False

    @property
    def is_ours(self) -> bool:
        return not self.is_cell_running and threading.current_thread() is threading.main_thread()

    def later(self, work: Callable[[], None]) -> None:
        self._shell.kernel.io_loop.add_callback(self._attempt, work)

    def _attempt(self, work: Callable[[], None]) -> None:
        if self.is_cell_running:
            self._shell.kernel.io_loop.call_later(RETRY_SECONDS, self._attempt, work)
            return
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # an idle kernel ignores it
        try:
            work()
        finally:
            signal.signal(signal.SIGINT, before)
