"""Bytes as people save them -> pieces of text that end at a line's end."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import IO

from dltriage.messages import UserError, say

PIECE = 1 << 18
_SIGNATURES = (b"PK\x03\x04", b"\x89PNG", b"\x7fELF", b"%PDF", b"\x1f\x8b", b"\xff\xd8\xff")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")


def pieces_of(file: IO[bytes], name: str) -> Iterator[str]:
    head = file.read(PIECE)
    encoding = _wide_encoding(head)
    sample = head.decode(encoding, "replace") if encoding else _narrow(head.strip(b"\0"))
    if head.startswith(_SIGNATURES) or len(_CONTROL.findall(sample)) > max(2, len(sample) * 0.08):
        raise UserError(say("{name} is a binary file, not a log.", name=name))
    blocks = _blocks(head, file)
    if encoding:
        return in_whole_lines(codecs.iterdecode(blocks, encoding, "replace"))
    return (_narrow(text.encode("latin-1")) for text in in_whole_lines(block.decode("latin-1") for block in blocks))


def _blocks(head: bytes, file: IO[bytes]) -> Iterator[bytes]:
    while head:
        yield head
        head = file.read(PIECE)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = (head[start:4000:2].count(0) / max(1, len(head[start:4000:2])) for start in (0, 1))
    return "utf-16-le" if odd > 0.5 > 0.05 > even else "utf-16-be" if even > 0.5 > 0.05 > odd else None


def _narrow(data: bytes) -> str:
    """Each piece is judged by itself: a long log may be plain ASCII up to its error."""
    text = data.decode("utf-8", "replace")
    if not (broken := text.count("\ufffd")) or broken <= sum(character > "\x7f" for character in text[:PIECE]) // 10:
        return text
    try:
        return data.replace(b"\xa0 ", b"  ").decode("gb18030") if b"\xa0\xa0" not in data else data.decode("cp1252")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def in_whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """A line without end is cut, so that memory stays bounded."""
    rest = ""
    for text in texts:
        rest += text
        end = max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1
        end = end or (len(rest) - 4000 if len(rest) > 2 * PIECE else 0)
        if end:
            yield rest[:end]
            rest = rest[end:]
    if rest:
        yield rest
