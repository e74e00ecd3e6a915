"""Under `torchrun`, the rank that failed first gets the card, and each of the others one line."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path

from dltriage.cli.streams import tell
from dltriage.messages import say, shorten
from dltriage.report import Error, Evidence, Report

PATIENCE_SECONDS = 3.0


def own_rank() -> int | None:
    rank, size = (os.environ.get(name, "") for name in ("RANK", "WORLD_SIZE"))
    return int(rank) if rank.isdecimal() and size.isdecimal() and int(size) > 1 else None


def _marker() -> Path | None:
    """torchrun gives each attempt a new folder, which the ranks of one machine share."""
    own = Path(os.environ.get("TORCHELASTIC_ERROR_FILE", ""))
    return own.parents[1] / "dltriage-first-failure" if own_rank() is not None and len(own.parts) > 3 else None


def claim_first_failure() -> None:
    with contextlib.suppress(OSError):
        if marker := _marker():
            marker.symlink_to(str(own_rank()))  # it is made with its content in one step, or not at all


def _first_rank() -> int | None:
    try:
        return int(os.readlink(marker)) if (marker := _marker()) else None
    except (OSError, ValueError):
        return None


def as_echo(error: Exception) -> Report | None:
    """The short report of a timeout or a disconnect that follows from another rank's failure."""
    from dltriage.capture.logs.first_failure import is_echo
    from dltriage.capture.logs.logged import Logged
    from dltriage.probes.errors import message_of

    failure = Logged(type=type(error).__name__, lines=message_of(error).strip().split("\n"))
    if not is_echo(failure) or _marker() is None:
        return None
    deadline = time.monotonic() + PATIENCE_SECONDS  # a rank that has crashed is spoken for a moment later
    while _first_rank() is None and time.monotonic() < deadline:
        time.sleep(0.05)
    return None if _first_rank() is None else Report(Error("LostRank", failure.error.message))


def present(report: Report) -> bool:
    """Name the rank on the card. False if one line has been printed in its place."""
    rank, first = own_rank(), _first_rank()
    if rank is None:
        return True
    if first not in (None, rank):
        slots = {"rank": rank, "first": first, "type": report.error.type, "message": shorten(report.error.message, 120)}
        line = say("Rank {rank} failed too, after rank {first}. {type}: {message}", **slots)
        if report.error.type == "LostRank":
            line = say("Rank {rank} only lost contact with rank {first}, which failed first.", **slots)
        tell(line)
        return False
    text = say("Rank {rank} failed.", rank=rank)
    if first == rank:
        text = say("Rank {rank} failed first. Timeouts and disconnects on the others follow from it.", rank=rank)
    if report.findings:
        report.findings[0].evidence.insert(0, Evidence(say("Ranks"), text))
    else:
        report.notes.append(text)
        tell(text)
    return True
