"""The rerun's process: it gives each job to a worker, and supervises it. It runs none of the user's code itself.

It imports the frameworks once and forks the workers. That is safe here, unlike in the kernel, as this process has used
neither CUDA, nor autograd, nor a thread pool. Where there is no fork, and for the GPU, whose driver an import may wake,
each worker is a new process that does its own importing.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from dltriage.rerun import leftovers
from dltriage.rerun.child.scan import weights
from dltriage.rerun.job import BOOT
from dltriage.rerun.protection.setup import install_protection
from dltriage.rerun.protection.supervisor import supervising

IDLE_SECONDS = 600


class _Parent:
    """The process that started this one. It sends the names of jobs, and gets messages."""

    def __init__(self) -> None:
        self._pid, self._requests, self.channel = os.getppid(), os.dup(0), os.dup(1)
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(2 if os.environ.get("DLTRIAGE_DEBUG") else nothing, 1)
        self.jobs: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self) -> None:
        while name := os.read(self._requests, 4096).decode().strip():
            self.jobs.put(name)

    @property
    def is_gone(self) -> bool:
        return not self.reader.is_alive() or os.getppid() != self._pid

    def next_job(self) -> str | None:
        deadline = time.monotonic() + IDLE_SECONDS
        while time.monotonic() < deadline and not self.is_gone:
            with contextlib.suppress(queue.Empty):
                return self.jobs.get(timeout=0.2)
        return None

    def send(self, **message: object) -> None:
        with contextlib.suppress(OSError):
            os.write(self.channel, b"\n" + json.dumps(message).encode() + b"\n")


@dataclass
class _Worker:
    pid: int
    link: socket.socket
    status: Callable[[], int | None]


def main(start: dict[str, Any]) -> None:
    parent = _Parent()
    install_protection()
    if len(sys.argv) > 2:
        _run_and_exit(functools.partial(_be_a_new_worker, start, parent, int(sys.argv[2])))
    try:
        leftovers.adopt_orphans()
        _serve(start, parent)
    finally:
        _leave(start["scratch"])


def _serve(start: dict[str, Any], kernel: _Parent) -> None:
    forks = start["forks"] and hasattr(os, "fork")
    threads = _warm(start, kernel) if forks else None
    ready = None if forks else _spawn(kernel)
    while name := kernel.next_job():
        folder = os.path.join(start["scratch"], name)
        worker = _fork(start, kernel, folder, threads) if forks else (ready or _spawn(kernel))(name)
        with worker.link, supervising(worker.pid, worker.link, folder):
            while (status := worker.status()) is None and not kernel.is_gone:
                time.sleep(0.01)
            leftovers.kill_descendants(os.getpid())
        ready = None
        kernel.send(status=status)


def _fork(start: dict[str, Any], kernel: _Parent, folder: str, threads: int | None) -> _Worker:
    from dltriage.rerun.child.worker import work

    ours, theirs = socket.socketpair()
    with theirs:
        if (pid := os.fork()) == 0:
            ours.close()
            _run_and_exit(functools.partial(work, folder, start["environment"], threads, kernel.send, theirs))

    def status() -> int | None:
        done, code = os.waitpid(pid, os.WNOHANG)
        return os.waitstatus_to_exitcode(code) if done else None

    return _Worker(pid, ours, status)


def _spawn(kernel: _Parent) -> Callable[[str], _Worker]:
    """It starts importing at once. The result gives it its job."""
    ours, theirs = socket.socketpair()
    with theirs:
        passed = [theirs.fileno()] if os.name == "posix" else []
        command = [sys.executable, "-c", BOOT, sys.argv[1], str(next(iter(passed), -1))]
        process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=kernel.channel, pass_fds=passed)

    def give(name: str) -> _Worker:
        with contextlib.suppress(OSError):  # its status tells
            process.stdin and process.stdin.write(name.encode() + b"\n")
        return _Worker(process.pid, ours, process.poll)

    return give


def _be_a_new_worker(start: dict[str, Any], server: _Parent, link: int) -> None:
    def end_with_server() -> None:
        server.reader.join()
        os._exit(1)

    threading.Thread(target=end_with_server, daemon=True).start()
    threads = _warm(start, server)
    from dltriage.rerun.child.worker import work

    folder = os.path.join(start["scratch"], server.jobs.get())
    work(folder, start["environment"], threads, server.send, socket.socket(fileno=link) if link >= 0 else None)


def _warm(start: dict[str, Any], parent: _Parent) -> int | None:
    """Returns how many threads torch would use. Until the fork it gets one, as OpenMP's pool does not survive it."""
    threads, (imports, spare) = None, start["imports"]
    weights.install()
    gc.disable()  # the imports make a million objects and no garbage
    with contextlib.suppress(ImportError):
        if start["uses_torch"]:
            torch = importlib.import_module("torch")
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
    for line in imports:
        with contextlib.suppress(Exception):  # the replay meets the same error, and reports it
            exec(line, {})
    importlib.import_module("dltriage.causes.catalogue").all_rules()
    if threads is not None:
        importlib.import_module("dltriage.rerun.child.watch")
        with contextlib.suppress(ImportError):
            importlib.import_module("dltriage.rerun.child.trial.operations")
    importlib.import_module("dltriage.rerun.child.worker")
    with contextlib.suppress(ImportError):
        importlib.import_module("IPython.core.inputtransformer2")  # it reads a patched cell
    for line in spare:
        if parent.jobs.empty():
            with contextlib.suppress(Exception):
                exec(line, {})
    gc.freeze()
    gc.enable()
    return threads


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    status = 1
    try:
        leftovers.end_with_parent()
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _leave(scratch: str) -> None:
    if sys.exc_info()[1]:
        traceback.print_exc()
    leftovers.kill_descendants(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
