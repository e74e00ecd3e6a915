"""Give several files new contents, all of them or none.

A file is written in place. A new file under its name would lose its hard links, and perhaps its owner and attributes.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from dltriage.messages import UserError, say


def overwrite(contents: Mapping[str, tuple[bytes, bytes]]) -> None:
    """`contents` has each file's old and new bytes. After an OSError or an interrupt, all hold the old ones."""
    copies: dict[str, str] = {}  # what is left if this process is killed, or a file cannot be put back
    begun = []
    try:
        for path, (old, _) in contents.items():
            folder, name = os.path.split(path)
            with _naming(path):
                place = folder if os.access(folder, os.W_OK) else None
                descriptor, copies[path] = tempfile.mkstemp(".orig", f"{name[:40]}.", place)
                os.close(descriptor)
                _write(copies[path], old)
        for path, (_, new) in contents.items():
            begun.append(path)
            with _naming(path):
                _write(path, new)
    except BaseException:
        kept = {path: copies.pop(path) for path in begun}
        for path in reversed(begun):
            if _restore(path, contents[path][0]):
                copies[path] = kept.pop(path)
        if kept:
            lost = (
                say("{file} could be neither written nor put back. Its old text is in {copy}.", file=path, copy=copy)
                for path, copy in kept.items()
            )
            raise UserError(" ".join(lost)) from None
        raise
    finally:
        for copy in copies.values():
            with contextlib.suppress(OSError):
                os.unlink(copy)


def _write(path: str, content: bytes) -> None:
    """What needs more room goes first, so that a full disk is met before any old byte is gone."""
    with open(path, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(content[size:])
        file.seek(0)
        file.write(content[:size])
        file.truncate(len(content))
        os.fsync(file.fileno())


def _restore(path: str, old: bytes) -> bool:
    with contextlib.suppress(OSError):
        if os.path.getsize(path) > len(old):
            os.truncate(path, len(old))
        if Path(path).read_bytes() != old:
            _write(path, old)
    try:
        return Path(path).read_bytes() == old
    except OSError:
        return False


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = path
        raise
