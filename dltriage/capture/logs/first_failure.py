"""Tell the first real failure of a log from its echoes, and from errors that the run survived."""

from __future__ import annotations

import re

from dltriage.capture.logs.logged import Logged

SURVIVED_LINES = 3
# What the other processes say when one of them has died.
_ECHO = re.compile(
    r"Connection (closed|reset) by (remote )?peer|Broken pipe|Watchdog caught collective|NCCL (communicator|error|"
    r"timeout)|"
    r"Timed out waiting|[Ss]ocket Timeout|remote process exited|got signal: (15|2|1)\b|exited unexpectedly|"
    r"returned non-zero exit status|monitoredBarrier"
)
_ECHO_TYPES = re.compile(
    r"ChildFailedError|ProcessRaisedException|DistBackendError|DistNetworkError|BrokenPipe|EOFError|Empty$"
)


def is_echo(failure: Logged) -> bool:
    said = " ".join(failure.lines[: 3 if failure.type == "Terminated" else 1])
    return "CUDA error" not in said and bool(_ECHO.search(said) or _ECHO_TYPES.search(failure.type))


def candidates(failures: list[Logged]) -> list[Logged]:
    """The likeliest to be the first real one first."""
    real = [failure for failure in failures if not is_echo(failure)]
    fatal = [
        failure
        for failure in real
        if failure is real[-1] or failure.kind != "exception" or failure.output_after < SURVIVED_LINES
    ]
    # A scheduler's word on a kill comes after the kill's effects.
    kills = [failure for failure in fatal if failure.kind == "kill"]
    effects = [found for found in fatal if kills and re.search(r"Killed|SIGKILL|exitcode: -9", found.error.message)]
    return [
        *(failure for failure in fatal if all(failure is not found for found in effects)),
        *filter(is_echo, failures),
    ]
