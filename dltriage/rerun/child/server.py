"""The rerun's process: import the frameworks, then wait for jobs. It runs none of the user's code itself.

Each job gets a forked worker. That is safe here, unlike in the kernel, as this process has used neither CUDA, nor
autograd, nor a thread pool. An import may wake the GPU's driver, so a job on the GPU runs in this process itself.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import shutil
import signal
import sys
import threading
import time
import traceback
from typing import Any, NoReturn

from dltriage.rerun import leftovers
from dltriage.rerun.child.scan import weights
from dltriage.rerun.protection.setup import install_protection

IDLE_SECONDS = 600


def serve(start: dict[str, Any]) -> None:
    requests, channel = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if os.environ.get("DLTRIAGE_DEBUG") else nothing, 1)

    def send(**message: object) -> None:
        with contextlib.suppress(OSError):
            os.write(channel, b"\n" + json.dumps(message).encode() + b"\n")

    kernel = os.getppid()
    try:
        leftovers.adopt_orphans()
        install_protection()
        weights.install()
        threads = _warm(requests, start["uses_torch"], *start["imports"])
        from dltriage.rerun.child.worker import work

        while name := _next_request(requests, kernel):
            folder = os.path.join(start["scratch"], name)
            if not start["forks"]:
                watcher = threading.Thread(target=_leave_with_kernel, args=(requests, start["scratch"]), daemon=True)
                watcher.start()
                work(folder, start["environment"], threads, send)
                send(status=0)
                watcher.join()
            if (worker := os.fork()) == 0:
                _run_and_exit(work, folder, start["environment"], threads, send)
            if (status := _wait_for(worker, requests, kernel)) is None:
                break
            send(status=status)
    finally:
        _leave(start["scratch"])


def _warm(requests: int, uses_torch: bool, imports: list[str], spare: list[str]) -> int | None:
    """Returns how many threads torch would use. Until the fork it gets one, as OpenMP's pool does not survive it."""
    threads = None
    gc.disable()  # the imports make a million objects and no garbage
    with contextlib.suppress(ImportError):
        if uses_torch:
            torch = importlib.import_module("torch")
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
    for line in imports:
        with contextlib.suppress(Exception):  # the replay meets the same error, and reports it
            exec(line, {})
    importlib.import_module("dltriage.rules.catalogue").all_rules()
    if threads is not None:
        importlib.import_module("dltriage.rerun.child.watch")
    for line in spare:
        if hasattr(os, "fork") and not select.select([requests], [], [], 0)[0]:
            with contextlib.suppress(Exception):
                exec(line, {})
    gc.freeze()
    gc.enable()
    return threads


def _run_and_exit(work: Any, *arguments: object) -> NoReturn:
    status = 1
    try:
        leftovers.end_with_parent()
        work(*arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _next_request(requests: int, kernel: int) -> str:
    deadline = time.monotonic() + IDLE_SECONDS
    while hasattr(os, "fork") and not select.select([requests], [], [], 1.0)[0]:
        if time.monotonic() > deadline or os.getppid() != kernel:
            return ""
    return os.read(requests, 4096).decode().strip()


def _wait_for(worker: int, requests: int, kernel: int) -> int | None:
    """The worker's exit status; None if the kernel goes away first."""
    while True:
        done, status = os.waitpid(worker, os.WNOHANG)
        if done:
            return os.waitstatus_to_exitcode(status)
        if select.select([requests], [], [], 0.01)[0] or os.getppid() != kernel:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
            return None


def _leave_with_kernel(requests: int, scratch: str) -> None:
    os.read(requests, 1)  # it returns when the other end closes
    _leave(scratch)


def _leave(scratch: str) -> None:
    if sys.exc_info()[1]:
        traceback.print_exc()
    leftovers.kill_descendants(os.getpid())
    if hasattr(os, "killpg"):
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
