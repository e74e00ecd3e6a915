"""Write edits into the user's files, all of them or none."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
import tokenize
from pathlib import Path

from dltriage.messages import UserError, say
from dltriage.report import Edit


def write_edits(edits: list[Edit]) -> None:
    """A file that already has its edit is left as it is. Raises UserError with the reason."""
    drafts: dict[str, str] = {}
    try:
        for edit in edits:
            path = os.path.realpath(str(edit.path))
            if (content := _patched_bytes(edit, path)) is not None:
                descriptor, drafts[path] = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".dltriage-")
                with open(descriptor, "wb") as file:
                    file.write(content)
                shutil.copymode(path, drafts[path])
        for path, draft in drafts.items():
            os.replace(draft, path)
    except (OSError, UnicodeError, SyntaxError, UserError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
        raise UserError(say("No file was changed: {reason}.", reason=reason)) from None
    finally:
        for draft in drafts.values():
            Path(draft).unlink(missing_ok=True)


def _patched_bytes(edit: Edit, path: str) -> bytes | None:
    """In the file's own encoding and line endings."""
    content = Path(path).read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    text = content.decode(encoding)
    now = text.replace("\r\n", "\n").removesuffix("\n")
    if now == edit.after.removesuffix("\n"):
        return None
    if now != edit.before.removesuffix("\n"):
        raise UserError(say("{file} has been edited since it was run", file=os.path.basename(path)))
    if not os.access(path, os.W_OK):
        raise UserError(say("{file} is read-only", file=os.path.basename(path)))
    return (edit.after.replace("\n", "\r\n") if "\r\n" in text else edit.after).encode(encoding)
