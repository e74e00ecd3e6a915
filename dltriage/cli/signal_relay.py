"""A signal meant for `dltriage run` has to reach the script, and reach it once."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator

PATIENCE_SECONDS = 0.2
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGQUIT", "SIGXCPU", "SIGALRM")


@contextlib.contextmanager
def passing_signals_to(process: subprocess.Popen[bytes], is_kernel: bool = False) -> Iterator[None]:
    """Ctrl+C and schedulers signal every process of the job. An idle shell beside the script tells, by dying of it.

    A kernel has a session of its own, and its own way to be interrupted.
    """
    bystanders: list[subprocess.Popen[bytes]] = []

    def pass_on(sent: int, _: object) -> None:
        if not bystanders:
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            bystanders[-1].wait(PATIENCE_SECONDS)
        if bystanders[-1].returncode is None:
            process.send_signal(sent)
        else:
            bystanders.append(_bystander(is_kernel))

    numbers = [number for name in _NAMES[is_kernel:] if (number := getattr(signal, name, None))]
    # The script may heed one that we inherited as ignored.
    before = {number: signal.getsignal(number) for number in numbers}
    for number in before:
        signal.signal(number, pass_on)
    bystanders += [_bystander(is_kernel)] if os.name == "posix" else []
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for bystander in bystanders:
            bystander.communicate()


def _bystander(has_own_session: bool) -> subprocess.Popen[bytes]:
    nothing = subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", "read line"],
        stdin=subprocess.PIPE,
        stdout=nothing,
        stderr=nothing,
        start_new_session=has_own_session,
    )
