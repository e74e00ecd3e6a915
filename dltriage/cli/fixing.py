"""`--fix`: write a verified patch, and leave the user with a diff that undoes it."""

from __future__ import annotations

import os
import shlex
import tempfile

from dltriage.cli.output import first_diff, is_printed_exactly, short_path
from dltriage.cli.streams import tell
from dltriage.edits.diffs import Diff
from dltriage.edits.files import write_edits
from dltriage.edits.importers import other_importers
from dltriage.messages import UserError, listing, say
from dltriage.report import Patch, Report


def first_patch(report: Report) -> Patch | None:
    return next((patch for finding in report.findings[:1] for patch in finding.patches), None)


def fix(report: Report, script: str, as_json: bool) -> None:
    if any(finding.patches for finding in report.findings) and (question := report.findings[0].question):
        return tell(say("No file was changed: the right patch depends on your answer. {question}", question=question))
    if (patch := first_patch(report)) is None:
        return tell(say("No file was changed: there is no patch that mends it."))
    if not patch.verified:
        return tell(say("No file was changed: the patch is not verified."))
    if reason := _why_shared(patch, script):
        return tell(reason)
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


def _why_shared(patch: Patch, script: str) -> str | None:
    """The trial ran one script, and says nothing about the others that use a module."""
    for module in (os.path.realpath(edit.path) for edit in patch.edits if edit.path):
        slots = {"module": short_path(module), "script": short_path(os.path.abspath(script))}
        try:
            others = [] if module == os.path.realpath(script) else other_importers(module, script)
        except TimeoutError:
            return say(
                "No file was changed: the project is too large to see what else uses {module}, and the patch was tried "
                "only with {script}. Apply the diff yourself if nothing does.",
                **slots,
            )
        if others:
            return say(
                "No file was changed: {module} is also used by {others}, and the patch was tried only with {script}. "
                "Apply the diff yourself if it suits them too.",
                others=listing(map(short_path, others), 3),
                **slots,
            )
    return None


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
