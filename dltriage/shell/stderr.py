"""Overhear the line that a GPU kernel prints when its assertion fails.

It goes to descriptor 2, not into the exception. Where ipykernel copies that descriptor to `sys.stderr`, it passes here.
"""

from __future__ import annotations

import sys
import threading
from typing import Any

PATIENCE_SECONDS = 0.3
_MARK = "] Assertion `"


class AssertionListener:
    def __init__(self) -> None:
        self.text = ""
        self._heard = threading.Event()
        self._stream: Any = sys.stderr if getattr(sys.stderr, "_should_watch", False) else None
        if self._stream is not None:
            self._had_own, self._write = "write" in vars(self._stream), self._stream.write
            self._stream.write = self._listen

    def _listen(self, text: str) -> Any:
        if not self._heard.is_set() and isinstance(text, str):
            self.text = (self.text[-1000:] + text)[:20_000]  # a line may arrive in two pieces
            if "` failed" in self.text.partition(_MARK)[2]:
                self._heard.set()
        return self._write(text)

    def wait(self) -> str:
        """A thread does the copying, so the text can arrive just after the error."""
        if self._stream is not None:
            self._heard.wait(PATIENCE_SECONDS)
        return self.text

    def close(self) -> None:
        if self._stream is not None and self._stream.write == self._listen:
            if self._had_own:
                self._stream.write = self._write
            else:
                del self._stream.write
