"""Replace library functions, also where they were already bound to other names or are imported only later."""

from __future__ import annotations

import functools
import sys
import sysconfig
import types
from collections.abc import Callable
from typing import Any

from dltriage.history.frames import runs_user_code
from dltriage.history.source import is_user_file
from dltriage.probes.imports import when_imported

_STANDARD_LIBRARY = sysconfig.get_paths()["stdlib"]
_preloaded: set[str] = set()


class Replacement:
    """Like a built-in function, and unlike a Python one, it does not bind when it is a class attribute."""

    def __init__(self, original: Any, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._call = functools.partial(function, original)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)  # such as a class's constants

    def __reduce__(self) -> str:
        return str(vars(self)["__qualname__"])


def wrap(owner: Any, name: str, function: Callable[..., Any]) -> None:
    """`function` gets the original first. An attribute that this version of the library lacks is left out."""
    *path, name = name.split(".")
    owner = functools.reduce(lambda outer, part: getattr(outer, part, None), path, owner)
    original = getattr(owner, name, None)
    if original is None:
        return
    replacement: Any = Replacement(original, function)
    if isinstance(owner, type) and not isinstance(vars(owner).get(name), staticmethod):
        replacement = functools.wraps(original)(lambda *args, **kwargs: function(original, *args, **kwargs))
    setattr(owner, name, staticmethod(replacement) if name == "__new__" else replacement)


def rebind_everywhere(*owners: types.ModuleType) -> None:
    """Give the replacements to the modules that had already imported the originals by name."""
    replacements = {
        id(value.__dict__["__wrapped__"]): value
        for owner in owners
        for value in vars(owner).values()
        if isinstance(value, Replacement)
    }
    for name, module in list(sys.modules.items()):
        if (
            name not in ("posix", "nt", "_io")
            and not name.startswith("dltriage.")
            and isinstance(module, types.ModuleType)
        ):
            for key, value in list(vars(module).items()):
                if id(value) in replacements:
                    setattr(module, key, replacements[id(value)])


def wrap_when_imported(module: str, name: str, function: Callable[..., Any]) -> None:
    when_imported(module, lambda loaded: wrap(loaded, name, function))


def note_preloaded_modules() -> None:
    """Whatever is loaded before a job starts is not the user's, wherever its file lies."""
    _preloaded.update(sys.modules.keys() - {"__main__"})


def is_user_frame(frame: types.FrameType) -> bool:
    return runs_user_code(frame) and frame.f_globals.get("__name__") not in _preloaded


def user_frame() -> types.FrameType | None:
    """The innermost running frame of the user's."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and not is_user_frame(frame):
        frame = frame.f_back
    return frame


def caller_is_user() -> bool:
    """Whether the user's code made the current call itself."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).startswith("dltriage."):
        frame = frame.f_back
    return frame is not None and is_user_frame(frame)


def called_by_user(through: str = "torch.overrides") -> bool:
    """Whether the user's code made the current call, directly or through wrappers and the standard library."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and not is_user_frame(frame):
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        standard = file.startswith(("<frozen", _STANDARD_LIBRARY)) and "-packages" not in file
        if not (standard or module.startswith(("dltriage.", through)) or is_user_file(file)):
            return False
        frame = frame.f_back
    return frame is not None
