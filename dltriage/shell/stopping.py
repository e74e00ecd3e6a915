"""Stop our own work and nothing else.

An interrupt hits whatever runs when it arrives, and the user's child processes too. So the extension's Stop is a
message on the control channel, which a busy kernel still reads. It names one request, and that request ends itself.
"""

from __future__ import annotations

import contextlib
import time
from collections import deque
from typing import Any

STOP_REQUEST, STOP_REPLY = "dltriage_stop_request", "dltriage_stop_reply"
LINGER_SECONDS = 0.4

_stopped: deque[str] = deque(maxlen=100)
_begun: deque[str] = deque(maxlen=100)


def listen(kernel: Any) -> None:
    def answer(stream: Any, identities: Any, message: dict[str, Any]) -> None:
        # Each thread writes before it reads, so a request that is said not to have begun never does.
        _stopped.append(ticket := message["content"]["ticket"])
        kernel.session.send(stream, STOP_REPLY, {"status": "ok", "has_begun": ticket in _begun}, message, identities)

    kernel.control_handlers[STOP_REQUEST] = answer


def begin(ticket: str) -> None:
    _begun.append(ticket)
    check(ticket)


def check(ticket: str) -> None:
    if ticket in _stopped:
        raise KeyboardInterrupt


def linger() -> None:
    """Whoever has just read "Interrupt to stop" may do so a moment late. That must not hit a queued cell."""
    until = time.monotonic() + LINGER_SECONDS
    while (left := until - time.monotonic()) > 0:
        with contextlib.suppress(KeyboardInterrupt):
            time.sleep(left)
