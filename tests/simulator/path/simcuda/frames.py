"""Tells the simulator's frames from the user's, and keeps them out of tracebacks."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

Function = Callable[..., Any]
PACKAGE = os.path.dirname(__file__) + os.sep
TORCH_RELAYS = (torch._ops.__file__, torch.overrides.__file__)  # on the stack only because we call them


def is_own_file(filename: str) -> bool:
    return filename.startswith(PACKAGE)


def hide_frames(function: Function) -> Function:
    """Keep the simulator out of tracebacks (a bare `raise` adds no frame in Python 3.11+)."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            entry, kept = error.__traceback__, []
            while entry:
                filename = entry.tb_frame.f_code.co_filename
                if not is_own_file(filename) and filename not in TORCH_RELAYS:
                    kept.append(entry)
                entry = entry.tb_next
            for outer in reversed(kept):
                outer.tb_next, entry = entry, outer
            error.__traceback__ = entry
            raise

    return call
