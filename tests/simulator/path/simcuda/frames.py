"""Tells the simulator's frames from the user's, and keeps them out of tracebacks."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

Function = Callable[..., Any]
PACKAGE = os.path.dirname(__file__) + os.sep
TORCH_RELAYS = (torch._ops.__file__, torch.overrides.__file__)  # on the stack only because we call them


def is_own_file(filename: str) -> bool:
    return filename.startswith(PACKAGE)


def set_exc_info(*parts: object) -> None:
    references = [ctypes.py_object(part) for part in parts]
    for reference in references:
        ctypes.pythonapi.Py_IncRef(reference)  # the next call steals them
    ctypes.pythonapi.PyErr_SetExcInfo(*references)


def hide_frames(function: Function) -> Function:
    """Keep the simulator out of tracebacks (a bare `raise` adds no frame)."""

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
            if sys.version_info < (3, 11):  # there `raise` takes the traceback from sys.exc_info()
                set_exc_info(type(error), error, entry)
            raise

    return call
