"""Paddle only warns when `set_state_dict` leaves weights out. This makes a failure of that, which is never raised."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

from dltriage.probes.imports import cancel_when_imported, when_imported

METHODS = ("set_state_dict", "set_dict", "load_dict")


class SkippedWeights:
    def __init__(self, tell: Callable[[Exception], None]) -> None:
        self._tell = tell
        self._replaced: list[tuple[type, str, Any, Any]] = []

    def start(self) -> None:
        when_imported("paddle", self._wrap)

    def stop(self) -> None:
        cancel_when_imported("paddle", self._wrap)
        for owner, name, original, wrapper in self._replaced:
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)
        self._replaced = []

    def _wrap(self, paddle: Any) -> None:
        layer = getattr(getattr(paddle, "nn", None), "Layer", None)
        for name in METHODS if layer else ():
            if original := vars(layer).get(name):
                setattr(layer, name, wrapper := _watching(original, self._tell))
                self._replaced.append((layer, name, original, wrapper))  # type: ignore[arg-type]


def _watching(original: Any, tell: Callable[[Exception], None]) -> Any:
    @functools.wraps(original)
    def set_state_dict(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        if type(result) is tuple and result and (missing := result[0]):
            state_dict = args[0] if args else kwargs.get("state_dict")  # noqa: F841 - the rules read this frame
            is_by_structure = args[1] if len(args) > 1 else kwargs.get("use_structured_name", True)
            how = "" if is_by_structure else " by automatic name"
            warning = UserWarning(f"Skip loading{how} for {', '.join(map(str, missing[:5]))}")
            tell(warning.with_traceback(_traceback_to(sys._getframe())))
            del warning  # or this frame and its traceback would keep each other alive
        return result

    return set_state_dict


def _traceback_to(frame: FrameType | None) -> TracebackType | None:
    traceback = None
    while frame is not None:
        traceback, frame = TracebackType(traceback, frame, frame.f_lasti, frame.f_lineno or 0), frame.f_back
    return traceback
