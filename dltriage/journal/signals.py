"""Have Python's stack written to the keeper when a fatal signal arrives."""

from __future__ import annotations

import faulthandler
import signal

from dltriage.probes.imports import before_import, cancel_when_imported, when_imported

# It replaces the handlers when it is imported. Put on top of its own, ours runs first and then calls them.
_TAKES_THE_SIGNALS = "paddle"


class StackDumps:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._is_on = self._has_fatal_signals = False

    def start(self) -> None:
        self._put_on()
        before_import(_TAKES_THE_SIGNALS, self._take_off)
        when_imported(_TAKES_THE_SIGNALS, self._put_on)

    def stop(self) -> None:
        cancel_when_imported(_TAKES_THE_SIGNALS, self._take_off)
        cancel_when_imported(_TAKES_THE_SIGNALS, self._put_on)
        self._take_off()

    def _put_on(self, _: object = None) -> None:
        if not self._is_on:
            # There is one slot. A user who has filled it keeps it, and their dump reaches us as output.
            self._is_on, self._has_fatal_signals = True, not faulthandler.is_enabled()
            if self._has_fatal_signals:
                faulthandler.enable(self._descriptor, all_threads=True)
            faulthandler.register(signal.SIGTERM, self._descriptor, all_threads=False, chain=True)
            self._on_termination = signal.getsignal(signal.SIGTERM)

    def _take_off(self, _: object = None) -> None:
        if self._is_on:
            self._is_on, theirs = False, signal.getsignal(signal.SIGTERM)
            faulthandler.unregister(signal.SIGTERM)
            if theirs is not self._on_termination:  # unregistering has put back the handler from before theirs
                signal.signal(signal.SIGTERM, theirs)
            if self._has_fatal_signals:
                faulthandler.disable()
