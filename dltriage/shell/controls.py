"""The buttons of a card, and the words that the JupyterLab extension shows around them."""

from __future__ import annotations

import zlib
from typing import Any

from dltriage.edits.lines import withheld_in_words
from dltriage.edits.places import starting_folder
from dltriage.messages import language, say
from dltriage.render.card import choice_in, verdict_of
from dltriage.report import CHECK, Report
from dltriage.shell.applying import not_applied_yet

# On the output that holds the widgets, so that the extension can show nothing in their place.
WIDGETS_MIME_TYPE = "application/vnd.dltriage.buttons+json"


def labels_for(report: Report, has_assistant: bool) -> dict[str, str]:
    """Those that apply to this report, by the name of their action. That of a patch ends in its number."""
    patches, is_warning = report._patches, report.error.type.endswith("Warning")
    is_numbered, is_a_check = len(patches) > 1, report.error.type == CHECK
    can_be_asked = not is_warning and bool(report.findings or not is_a_check)
    labels = {
        "rerun": (say("Rerun on GPU") if report.suggested_rerun == "cuda" else say("Rerun on CPU"))
        * bool(report.suggested_rerun),
        **{
            f"apply-{number}": say("Apply patch {number}", number=number) if is_numbered else say("Apply")
            for number in range(1, len(patches) + 1)
        },
        **{
            f"verify-{number}": say("Verify patch {number}", number=number) if is_numbered else say("Verify")
            for number, patch in enumerate(patches, 1)
            if verdict_of(patch) in (None, "unsure") and not is_warning
        },
        "ask": say("Ask your assistant") * (has_assistant and can_be_asked),
        "brief": say("Copy for an assistant") * can_be_asked,
        "repro": say("Export notebook") * (not is_warning and not is_a_check),
        "markdown": say("Copy as Markdown"),
    }
    return {name: label for name, label in labels.items() if label}


def split_action(name: str) -> tuple[str, list[int]]:
    """What to do, and the number of the patch if it is for one."""
    action, *numbers = name.split("-")
    return action, [int(number) for number in numbers]


def primary_action(report: Report) -> str | None:
    """Of two choices, neither is urged on the user."""
    return (
        "rerun" if report.suggested_rerun else None if choice_in(report) and report.findings[1].patches else "apply-1"
    )


def controls_for(report: Report, identity: str, has_failure: bool, has_assistant: bool) -> dict[str, Any]:
    """A card's metadata. `has_failure` is false for a log or a crash, with which the kernel can do nothing more."""
    labels = labels_for(report, has_assistant) if has_failure else {}
    in_kernel = (name for name in labels if split_action(name)[0] in ("rerun", "verify", "ask", "brief", "repro"))
    actions = [{"name": name, "label": labels[name]} for name in in_kernel]
    has_files = has_failure and any(origin.path for finding in report.findings for origin in finding.origins)
    where = {"folder": starting_folder()} if has_files else {}  # so that a copy of the project opens its own files
    return {
        "id": identity,
        "actions": actions,
        "words": _words(),
        "language": language(),
        "revision": revision_of(report),
        **where,
    }


def revision_of(report: Report) -> int:
    """A page that was reloaded during a rerun knows by it that its card is out of date."""
    return zlib.crc32(repr((report.findings, report.reruns)).encode(errors="replace"))


def _words() -> dict[str, str]:
    """The extension fills the slots."""
    place, places = {"place": "{place}"}, {"places": "{places}"}
    return {
        "apply": say("Apply"),
        "apply_numbered": say("Apply patch {number}", number="{number}"),
        "not_applied": not_applied_yet("{reason}"),
        "untried": say("Trying the patch needs the kernel that had this error."),
        "revert": say("Revert"),
        "recover": say("Apply, restart and run to here"),
        "restart": say("Restart and run to here"),
        "question": say(
            "This restarts the kernel: every variable is lost, and so is any training that you have not saved. It "
            "then runs the {count} code cells from the top to this one, with the patch, and they write their files "
            "again.",
            count="{count}",
        ),
        "skipped": say("Cells that have not run are left out: {count}.", count="{count}"),
        "confirm": say("Restart and run"),
        "cancel": say("Cancel"),
        "stop": say("Stop"),
        "markdown": say("Copy as Markdown"),
        "copied": say(
            "Copied. The secrets and user names that dltriage recognised were removed. Read it before you post it."
        ),
        "brief_copied": say("Copied. Give it to an assistant, and paste the reply here."),
        "reply": say("The assistant's reply"),
        "judge": say("Judge the reply"),
        "applied": say("Patched {places}. Run that again, and the cells after it.", **places),
        "applied_restart": say("Patched {places}. It takes effect after a restart.", **places),
        "receipt": say("dltriage patched {places}.", **places),
        "keep": say("Keep"),
        "not_started": say("Nothing was changed: no kernel could be started."),
        "reverted": say("Reverted {places}.", **places),
        "stale": say("Nothing was changed: {place} has been edited since it ran.", **place),
        "missing": say("{place} is no longer in this notebook.", **place),
        "withheld": withheld_in_words(),
        "locked": say("Nothing was changed: {place} is read-only.", **place),
        "untrusted": say("Nothing was changed: a notebook has to be trusted before its patch may write to files."),
        "ended": say("The dashed buttons need the kernel that had this error."),
        "stopped": say("Stopped before it began. Your cells were not interrupted."),
        "restarted": say("The kernel was restarted before that had finished."),
        "moved": say("That line has been changed since, or removed."),
        "waiting": say("Waiting for the kernel…"),
        "no_kernel": say("This needs a running kernel."),
        "no_package": say("dltriage is not installed in this kernel."),
    }
