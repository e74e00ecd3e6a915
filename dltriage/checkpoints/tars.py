"""Walk a tar archive once, from front to back. `tarfile` takes a cut-off archive for a shorter one."""

from __future__ import annotations

import re
import tarfile
from collections.abc import Iterator

from dltriage.checkpoints.source import Source, damaged
from dltriage.messages import say

_BLOCK, _LONGEST_EXTENSION = 512, 2**16


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def members(source: Source) -> Iterator[tuple[str, int]]:
    """Each plain file's name and size, with the source at the file's start."""
    extended: dict[bytes, bytes] = {}
    while any(block := source.take(_BLOCK)):
        source.budget.step(20)
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.HeaderError:
            raise damaged(say("the tar header at byte {at:,} is broken", at=source.tell() - _BLOCK)) from None
        size, start = int(extended.get(b"size", header.size)), source.tell()
        source.require(size)
        if header.type == tarfile.GNUTYPE_LONGNAME:
            extended = {b"path": source.take(min(size, _LONGEST_EXTENSION)).rstrip(b"\0")}
        elif header.type == tarfile.XHDTYPE:
            lines = source.take(min(size, _LONGEST_EXTENSION))
            extended = dict(re.findall(rb"(?m)^[0-9]+ (path|size(?==[0-9]{1,20}$))=(.*)$", lines))
        else:
            if header.isreg():
                yield extended.get(b"path", b"").decode(errors="replace") or header.name, size
            extended = {}
        source.skip(start + size + -size % _BLOCK - source.tell())
