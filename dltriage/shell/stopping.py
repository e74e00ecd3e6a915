"""Stop our own work and nothing else.

An interrupt hits whatever runs when it arrives, and the user's child processes too. So the extension's Stop is a
message on the control channel, which a busy kernel still reads. It names one request, and that request ends itself.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from dltriage.probes.budget import interrupt_main_thread

STOP_REQUEST, STOP_REPLY = "dltriage_stop_request", "dltriage_stop_reply"
LINGER_SECONDS = 0.4

_stopped: deque[str] = deque(maxlen=100)
_begun: deque[str] = deque(maxlen=100)
_waiting: set[str] = set()
_lock = threading.Lock()


def listen(kernel: Any) -> None:
    def answer(stream: Any, identities: Any, message: dict[str, Any]) -> None:
        # Each thread writes before it reads, so a request that is said not to have begun never does.
        _stopped.append(ticket := message["content"]["ticket"])
        with _lock:
            if ticket in _waiting:
                _waiting.clear()
                interrupt_main_thread()
        kernel.session.send(stream, STOP_REPLY, {"status": "ok", "has_begun": ticket in _begun}, message, identities)

    kernel.control_handlers[STOP_REQUEST] = answer


def begin(ticket: str) -> None:
    _begun.append(ticket)
    check(ticket)


def check(ticket: str) -> None:
    if ticket in _stopped:
        raise KeyboardInterrupt


@contextlib.contextmanager
def interruptible(ticket: str) -> Iterator[None]:
    """While it waits for somebody else's code, which checks nothing, the main thread alone is interrupted."""
    _waiting.add(ticket)
    try:
        check(ticket)
        yield
    finally:
        with _lock:
            _waiting.discard(ticket)
        check(ticket)


def linger() -> None:
    """Whoever has just read "Interrupt to stop" may do so a moment late. That must not hit a queued cell."""
    until = time.monotonic() + LINGER_SECONDS
    while (left := until - time.monotonic()) > 0:
        with contextlib.suppress(KeyboardInterrupt):
            time.sleep(left)
