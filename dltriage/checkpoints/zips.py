"""Open a zip archive and its members, within the budget."""

from __future__ import annotations

import contextlib
import zipfile
from collections.abc import Iterator
from typing import IO, cast

from dltriage.checkpoints.source import Inflated, Source, Unreadable, damaged
from dltriage.messages import say

LOCAL_HEADER, _AT_LENGTHS = b"PK\x03\x04", 26


def open_zip(source: Source) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(cast(IO[bytes], source))
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError, OverflowError):
        raise Unreadable(
            say("It is truncated or damaged: the directory at the end of the zip archive is missing or broken.")
        ) from None


@contextlib.contextmanager
def member(source: Source, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[Source]:
    if not 0 <= entry.header_offset < source.size:
        raise damaged(say("its zip directory points outside the file"))
    if entry.compress_type == zipfile.ZIP_STORED:
        yield _stored(source, entry)
    elif entry.compress_type == zipfile.ZIP_DEFLATED and not entry.flag_bits & 1:
        try:
            with archive.open(entry) as file:
                yield Inflated(file, min(entry.compress_size, source.size), source.budget)
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise damaged(say("its compressed data cannot be unpacked")) from None
    else:
        raise Unreadable(say("It is a zip archive that is encrypted, or compressed in a way that torch cannot read."))


def _stored(source: Source, entry: zipfile.ZipInfo) -> Source:
    """Straight from the file, as `zipfile` reads all that it is asked to seek over."""
    source.seek(entry.header_offset)
    if not source.take(_AT_LENGTHS).startswith(LOCAL_HEADER):
        raise damaged(say("its zip directory does not match its content"))
    source.skip(source.number(2) + source.number(2))
    return source
