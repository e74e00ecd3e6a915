"""What the user's code asked for and did not get, so that a rerun which ends for want of it can say why."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import NoReturn, TypeVar

from dltriage.messages import say
from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import caller_is_user

_Reply = TypeVar("_Reply")

# The kinds of effect that only seemed to happen.
withheld: set[str] = set()
_reasons: list[str] = []
is_offline = False
# Told of each call that would have reached a server, while the user's frame is still running it.
on_reaching_out: Callable[[], None] | None = None


def withhold(kind: str, reply: _Reply) -> _Reply:
    withheld.add(kind)
    if on_reaching_out and (kind in ("network", "databases") or (kind == "trackers" and caller_is_user())):
        on_reaching_out()
    return reply


def refuse(reason: str) -> PermissionError:
    _reasons.append(reason)
    return PermissionError(reason)


def no_connection_to(address: str) -> str:
    return say(
        "A rerun does not connect to `{address}`, as it could change data there. "
        "`%config DLTriage.rerun_allow = ['network']` lets it.",
        address=address,
    )


def no_native_code_of(name: str) -> str:
    return say(
        "This system has no means to keep the native code of `{name}` from changing your data, so a rerun does not "
        "call it. `%config DLTriage.rerun_allow = ['native']` lets it.",
        name=name,
    )


def refuse_native_call(name: str, /, *args: object, **kwargs: object) -> NoReturn:
    raise refuse(no_native_code_of(name))


def is_own_address(address: object) -> bool:
    """Those by which multiprocessing's workers talk to each other."""
    return isinstance(address, str) and address.startswith((overlay.scratch, "\0listener-"))


def note_connection(address: str) -> None:
    """In a file, as it is the worker's parent that refuses them."""
    with open(os.path.join(overlay.folder, "connections"), "a", encoding="utf-8", errors="replace") as file:
        file.write(address.replace("\0", "@") + "\n")


def connections() -> list[str]:
    with contextlib.suppress(OSError), open(os.path.join(overlay.folder, "connections"), encoding="utf-8") as file:
        return file.read().splitlines()
    return []


class Reasons:
    """The refusals from now on."""

    def __init__(self) -> None:
        self._seen = len(_reasons), len(connections())

    def latest(self) -> str | None:
        if own := _reasons[self._seen[0] :]:
            return own[-1]
        if addresses := connections()[self._seen[1] :]:
            withheld.add("network")
            return no_connection_to(addresses[-1])
        return None


def notes_on_protection() -> list[str]:
    notes = {
        "subprocesses": say("Shell commands and subprocesses were not run."),
        "network": say("Network requests were not sent, and got empty replies."),
        "databases": say("Database servers were not asked, and every query got a placeholder for an answer."),
        "trackers": say("Trackers, logins and uploads were switched off."),
        "prompts": say("Prompts for input got empty answers."),
    }
    return [note for kind, note in notes.items() if kind in withheld]
