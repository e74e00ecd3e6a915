"""`--fix`: write a verified patch into the user's files, all of them or none."""

from __future__ import annotations

import io
import os
import shutil
import sys
import tempfile
import tokenize
from pathlib import Path

from dltriage.cli.output import short_path
from dltriage.messages import UserError, listing, say
from dltriage.report import Edit, Report


def write_patch(report: Report) -> None:
    try:
        names = listing(short_path(str(edit.path)) for edit in _write(report))
        line = say("The patch was written to {files}.", files=names)
    except UserError as obstacle:
        line = say("No file was changed: {reason}.", reason=obstacle)
    print(f"dltriage: {line}", file=sys.stderr)


def _write(report: Report) -> list[Edit]:
    if not report._patches:
        raise UserError(say("there is no patch"))
    if not (patch := report._patches[0]).verified:
        raise UserError(say("the patch is not verified"))
    drafts: dict[str, str] = {}
    try:
        for edit in patch.edits:
            path = os.path.realpath(str(edit.path))
            content = _patched_bytes(edit, path)
            descriptor, drafts[path] = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".dltriage-")
            with open(descriptor, "wb") as file:
                file.write(content)
            shutil.copymode(path, drafts[path])
        for path, draft in drafts.items():
            os.replace(draft, path)
    except (OSError, UnicodeError, SyntaxError) as error:
        raise UserError(getattr(error, "strerror", None) or str(error)) from None
    finally:
        for draft in drafts.values():
            Path(draft).unlink(missing_ok=True)
    return patch.edits


def _patched_bytes(edit: Edit, path: str) -> bytes:
    """In the file's own encoding and line endings."""
    content = Path(path).read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    text = content.decode(encoding)
    if text.replace("\r\n", "\n").removesuffix("\n") != edit.before.removesuffix("\n"):
        raise UserError(say("{file} has been edited since it was run", file=short_path(path)))
    if not os.access(path, os.W_OK):
        raise UserError(say("{file} is read-only", file=short_path(path)))
    return (edit.after.replace("\n", "\r\n") if "\r\n" in text else edit.after).encode(encoding)
