"""`--fix`: write a verified patch, and leave the user with a diff that undoes it."""

from __future__ import annotations

import os
import shlex
import tempfile

from dltriage.cli.output import first_diff, is_printed_exactly, short_path
from dltriage.cli.streams import tell
from dltriage.edits.diffs import Diff
from dltriage.edits.files import write_edits
from dltriage.messages import UserError, listing, say
from dltriage.report import Report


def fix(report: Report, as_json: bool) -> None:
    if not report._patches:
        return tell(say("No file was changed: there is no patch."))
    if not (patch := report._patches[0]).verified:
        return tell(say("No file was changed: the patch is not verified."))
    diff, saved, written = first_diff(report), None, []
    try:
        saved = _save(diff) if diff and not is_printed_exactly(diff, as_json) else None
        written = write_edits(patch.edits)
        tell(
            say("The patch was written to {files}.", files=listing(map(short_path, written)))
            if written
            else say("No file was changed: the patch is there already.")
        )
    except UserError as obstacle:
        tell(str(obstacle))
    if diff and saved and written:
        tell(say("To undo it: {command}", command=shlex.join(["patch", "-R", "-p1", "-d", diff.folder, "-i", saved])))
    elif saved:
        os.unlink(saved)


def _save(diff: Diff) -> str:
    path = None
    try:
        descriptor, path = tempfile.mkstemp(".diff", "dltriage-fix-")
        with open(descriptor, "wb") as file:
            file.write(diff.content)
    except OSError as error:
        if path:
            os.unlink(path)
        reason = say("the diff that undoes it could not be saved: {reason}", reason=error.strerror)
        raise UserError(say("No file was changed: {reason}.", reason=reason)) from None
    return path
