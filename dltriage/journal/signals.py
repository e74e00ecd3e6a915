"""Have Python's stack written to the keeper when a fatal signal arrives. faulthandler has one slot: the user's wins."""

from __future__ import annotations

import faulthandler
import functools
import signal
from typing import Any

from dltriage.probes.imports import before_import, cancel_when_imported, when_imported

# It replaces the handlers when it is imported. Put on top of its own, ours runs first and then calls them.
_TAKES_THE_SIGNALS = "paddle"


class StackDumps:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._originals = {name: getattr(faulthandler, name) for name in ("enable", "register")}
        self._wrappers = {name: self._noting(name) for name in self._originals}
        self._theirs = {"enable"} if faulthandler.is_enabled() else set()
        self._is_on = False

    def start(self) -> None:
        self._put_on()
        vars(faulthandler).update(self._wrappers)
        before_import(_TAKES_THE_SIGNALS, self._take_off)
        when_imported(_TAKES_THE_SIGNALS, self._put_on)

    def stop(self) -> None:
        cancel_when_imported(_TAKES_THE_SIGNALS, self._take_off)
        cancel_when_imported(_TAKES_THE_SIGNALS, self._put_on)
        self._take_off()
        for name, wrapper in self._wrappers.items():
            if getattr(faulthandler, name) is wrapper:
                setattr(faulthandler, name, self._originals[name])

    def refresh(self) -> None:
        """A handler that the user has set for SIGTERM has taken the place of ours, which goes in front again."""
        if self._is_on and signal.getsignal(signal.SIGTERM) is not self._on_termination:
            self._take_off()
            self._put_on()

    def _noting(self, name: str) -> Any:
        @functools.wraps(original := self._originals[name])
        def call(*args: Any, **kwargs: Any) -> Any:
            if name == "enable" or (args[0] if args else kwargs.get("signum")) == signal.SIGTERM:
                self._theirs.add(name)
            return original(*args, **kwargs)

        return call

    def _put_on(self, _: object = None) -> None:
        if not self._is_on:
            self._is_on, self._on_termination = True, signal.getsignal(signal.SIGTERM)
            if "enable" not in self._theirs:
                self._originals["enable"](self._descriptor, all_threads=True)
            if "register" not in self._theirs:
                self._originals["register"](signal.SIGTERM, self._descriptor, all_threads=False, chain=True)

    def _take_off(self, _: object = None) -> None:
        if self._is_on:
            self._is_on, handler = False, signal.getsignal(signal.SIGTERM)
            if "enable" not in self._theirs:
                faulthandler.disable()
            if "register" not in self._theirs:
                faulthandler.unregister(signal.SIGTERM)
                if handler is not self._on_termination:  # unregistering has put back the one from before theirs
                    signal.signal(signal.SIGTERM, handler)
