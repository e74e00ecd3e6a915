"""Bindings that spell out their signatures say themselves which of their functions take a file or a host."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from collections.abc import Iterator
from typing import Any

from dltriage.probes.imports import when_imported
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.native_files import redirected
from dltriage.rerun.protection.wrapping import Replacement, wrap

# What to wait for, and the modules that it brings.
_BINDINGS = {"cv2": r"cv2(\.\w+)?", "torch": r"torch\._C(\._distributed_c10d)?"}
_SIGNATURE = re.compile(r"(?m)^(?:\d+\. )?\w+\((.*)\)")
_FILE, _HOST = re.compile(r"(?i)file_?name|path"), re.compile(r"host_(name|or_file)")


def install() -> None:
    for package, pattern in _BINDINGS.items():
        when_imported(package, functools.partial(_wrap_all, pattern))


def _wrap_all(pattern: str, _: object) -> None:
    for module in [module for name, module in list(sys.modules.items()) if re.fullmatch(pattern, name)]:
        for owner, name, described in _functions_of(module):
            with contextlib.suppress(TypeError):  # a class that cannot be changed
                _wrap_by_signature(owner, name, described)


def _functions_of(module: Any) -> Iterator[tuple[Any, str, str]]:
    """With the documentation of each. OpenCV's constructors have none, and take what their `open` takes."""
    for name, value in list(vars(module).items()):
        if not isinstance(value, type):
            yield from [(module, name, str(value.__doc__))] * (callable(value) and not isinstance(value, Replacement))
            continue
        for member, function in list(vars(value).items()):
            described = vars(value).get("open", function) if member == "__init__" else function
            yield value, member, str(described.__doc__)


def _wrap_by_signature(owner: Any, name: str, described: str) -> None:
    for signature in _SIGNATURE.findall(described) if re.search("(?i)file|path|host", described) else ():
        names = [re.sub(r"[:=].*|\W", "", part) for part in re.sub(r"(?<=\w)\[[^,].*?\]", "", signature).split(",")]
        names = ["self", *names] if isinstance(owner, type) and names[0] != "self" else names
        if any(map(_HOST.fullmatch, names)):
            return wrap(owner, name, functools.partial(refusals.refuse_native_call, owner.__name__))
        if keyword := next(filter(_FILE.fullmatch, names), None):
            does = f"{owner.__name__}.{name}".lower()
            mode = "w" if re.search("write|save", does) else "r" if re.search("read|load|capture", does) else "a"
            return wrap(owner, name, functools.partial(redirected, names.index(keyword), keyword, mode))
    return None
