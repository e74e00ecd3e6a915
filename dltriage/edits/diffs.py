"""A patch to files as a unified diff of their very bytes, which `git apply` and `patch` take in both directions."""

from __future__ import annotations

import contextlib
import difflib
import io
import os
from dataclasses import dataclass
from pathlib import Path

from dltriage.edits.lines import FileLines
from dltriage.report import Edit


@dataclass(frozen=True)
class Diff:
    folder: str  # its paths start here
    content: bytes
    text: str  # for reading: decoded, and without the files' line endings


def unified_diff(edits: list[Edit], context: int = 3) -> Diff | None:
    """None unless all are edits of files whose text is known. The files must not have their edits yet."""
    sides = [found for edit in edits if edit.path and (found := _old_and_new(edit))]
    if not edits or len(sides) < len(edits):
        return None
    paths = [Path(os.path.realpath(str(edit.path))) for edit in edits]  # neither program writes through a link
    here = Path(os.path.realpath(os.curdir))
    tops = (top for top in (here, *here.parents, *paths[0].parents) if top.parent != top or top == here)
    folder = next((top for top in tops if all(path.is_relative_to(top) for path in paths)), Path(paths[0].anchor))
    content, text = b"", ""
    for path, (old, new, encoding) in zip(paths, sides, strict=True):
        name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        head = f"--- {_as_git_writes(f'a/{name}')}\n+++ {_as_git_writes(f'b/{name}')}\n"
        lines = list(difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new), n=context))[2:]
        content += os.fsencode(head) + b"".join(lines)
        text += head + b"".join(lines).decode(encoding, "replace").replace("\r\n", "\n")
    return Diff(str(folder), content, text)


def _old_and_new(edit: Edit) -> tuple[bytes, bytes, str] | None:
    changes = edit._changes
    with contextlib.suppress(OSError, SyntaxError, UnicodeError):
        file = FileLines(Path(str(edit.path)).read_bytes())
        if file.digest == changes.before_sha256:
            return file.content, file.changed(changes.hunks), file.encoding
    if edit.before is None or edit.after is None:
        return None
    # The file has been edited since it ran. The diff may still fit.
    return edit.before.encode(errors="backslashreplace"), edit.after.encode(errors="backslashreplace"), "utf-8"


def _as_git_writes(name: str) -> str:
    if name.isprintable():
        return name + "\t" * (" " in name)  # the tab ends a name that has spaces
    spelled = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in os.fsencode(name))
    return f'"{"".join(spelled)}"'


def _lines(content: bytes) -> list[bytes]:
    return [
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in io.BytesIO(content)
    ]
