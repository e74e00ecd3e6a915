"""A named block of shared memory is a file in the scratch folder, which starts as a copy of the user's block."""

from __future__ import annotations

import contextlib
import mmap
import os
import urllib.parse
from typing import Any

from dltriage.messages import say
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import wrap_when_imported


def install() -> None:
    wrap_when_imported("_posixshmem", "shm_open", _open)
    wrap_when_imported("_posixshmem", "shm_unlink", _unlink)
    for package in ("multiprocessing", "multiprocess"):
        # That process would outlive the worker, and unlink the real blocks of these names.
        for name in ("ensure_running", "_send"):
            wrap_when_imported(f"{package}.resource_tracker", f"ResourceTracker.{name}", lambda *_: None)
        if os.name == "nt":
            wrap_when_imported(f"{package}.shared_memory", "SharedMemory.__init__", _only_new_blocks)


def _copy_of(name: str) -> str:
    return os.path.join(overlay.folder, "block-" + urllib.parse.quote(name.lstrip("/"), safe=""))


def _open(original: Any, name: str, flags: int, mode: int = 0o600) -> int:
    if not flags & os.O_EXCL and not os.path.exists(copy := _copy_of(name)):
        with (
            contextlib.suppress(FileNotFoundError),
            open(original(name, os.O_RDONLY), "rb") as block,
            mmap.mmap(block.fileno(), 0, access=mmap.ACCESS_READ) as content,
            open(copy, "wb") as file,
        ):
            file.write(content)
    return os.open(_copy_of(name), flags, mode)


def _unlink(original: Any, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_copy_of(name))


def _only_new_blocks(original: Any, block: Any, name: Any = None, create: bool = False, *args: Any, **more: Any) -> Any:
    if not create:
        raise refusals.refuse(say("On this system a rerun cannot use shared memory without changing yours."))
    return original(block, None, create, *args, **more)
