"""The files that this process has open, and so may have locked."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from dltriage.export.data import MOST_BYTES

_COPY = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"


@contextlib.contextmanager
def safe_to_open(files: list[str]) -> Iterator[dict[str, str | None]]:
    """A path to read each from. To close any descriptor of a file drops all of a process's locks on it, and a
    database is then corrupted by its next user. So another process copies those that are open. None if it is too large.
    """
    held, folder = _open_files(), tempfile.mkdtemp(prefix="dltriage-")
    try:
        yield {file: _copied(file, folder) if _identity(file) in held else file for file in files}
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _open_files() -> set[tuple[int, int]]:
    descriptors = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else []  # Windows has no such locks
    return set(filter(None, (_identity(int(descriptor)) for descriptor in descriptors)))


def _identity(file: int | str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        return (found := os.stat(file)).st_dev, found.st_ino
    return None


def _copied(file: str, folder: str) -> str | None:
    copy = os.path.join(tempfile.mkdtemp(dir=folder), os.path.basename(file))
    if not os.path.isfile(file) or os.path.getsize(file) > MOST_BYTES:
        return None
    return (
        None
        if subprocess.run([sys.executable, "-I", "-c", _COPY, file, copy], capture_output=True).returncode
        else copy
    )
