"""The kernel's handle on a rerun's process: start it early, give it jobs, and leave nothing of it behind."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import replace

from dltriage.history.log import History
from dltriage.messages import UserError, say, size_in_words
from dltriage.probes import host_memory
from dltriage.rerun.handover import Handover
from dltriage.rerun.job import BOOT, Result
from dltriage.rerun.leftovers import Scratch, kill_descendants
from dltriage.rerun.plan import Plan
from dltriage.rerun.warming import warm_imports

Progress = Callable[[str], None]


def child_environment(temporary: str, allowed: frozenset[str], device: str) -> dict[str, str]:
    """What differs from the kernel's environment. Most of it is read when a library is imported."""
    offline = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE") if "network" not in allowed else ()
    return {
        **dict.fromkeys(offline, "1"),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary),
        "CUDA_LAUNCH_BLOCKING": "1",
        **({"CUDA_VISIBLE_DEVICES": "-1"} if device == "cpu" else {}),  # Windows would drop an empty value
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "JOBLIB_MULTIPROCESSING": "0",  # its workers are fresh processes, which the protection would not reach
        "MPLBACKEND": "agg",
        "TOKENIZERS_PARALLELISM": "false",
        "TORCH_COMPILE_DISABLE": "1",
        "WANDB_MODE": "disabled",
    }


class TooLarge(UserError):
    pass


class RerunProcess:
    """It imports the frameworks once, and forks a fresh worker for each job where it can."""

    def __init__(self, history: History, allowed: frozenset[str], device: str, has_run: bool = True) -> None:
        self.allowed = allowed
        self._inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        imports, self._scratch = warm_imports(history, has_run), Scratch()
        self._messages: queue.Queue[dict[str, object] | None] = queue.Queue()
        overrides = child_environment(self._scratch.temporary, allowed, device)
        start = {
            "scratch": self._scratch.path,
            "path": [os.path.abspath(entry) for entry in sys.path],
            "imports": imports,
            "uses_torch": "torch" in sys.modules
            or "transformers" in sys.modules
            or (not has_run and bool(re.search("torch|transformers|lightning", str(imports)))),
            "environment": overrides,
            "forks": device == "cpu" and hasattr(os, "fork"),
        }
        try:
            with open(os.path.join(self._scratch.path, "start.json"), "w") as file:
                json.dump(start, file)
            self._process = subprocess.Popen(
                [sys.executable, "-c", BOOT, file.name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("DLTRIAGE_DEBUG") else subprocess.DEVNULL,
                env={**os.environ, **overrides},
                start_new_session=True,  # an interrupt of the kernel is ours to pass on
            )
        except BaseException:
            self._scratch.remove()
            raise
        self.close = weakref.finalize(self, _end, self._process, self._scratch, os.getpid())
        threading.Thread(target=_listen, args=(self._process, self._messages), daemon=True).start()
        threading.Thread(target=_clear_up_after, args=(self._process, self._scratch), daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self.close.alive and self._process.poll() is None

    def run(
        self, plan: Plan, handover: Handover, deadline: float, most_bytes: int | None, progress: Progress
    ) -> Result:
        """Raises TimeoutError at `deadline`, and UserError where the job cannot be done."""
        spare = host_memory.spare_bytes() if most_bytes is None else min(most_bytes, host_memory.spare_bytes())
        if plan.needs_bytes > spare:
            sizes = {"needed": size_in_words(plan.needs_bytes), "free": size_in_words(spare)}
            raise TooLarge(
                say("It needs about {needed} of memory for the weights and data, and {free} can be spared.", **sizes)
            )
        try:
            folder = tempfile.mkdtemp(prefix="job-", dir=self._scratch.path)
            handover.write(plan.handed, os.path.join(folder, "data.pickle"))
            with open(os.path.join(folder, "job.pickle"), "wb") as file:
                # What the process has inherited is not written down, as it may be a key.
                news = plan.job.environment.items() - self._inherited.items()
                pickle.dump(replace(plan.job, environment=dict(news)), file)
            assert self._process.stdin is not None
            self._process.stdin.write(os.path.basename(folder).encode() + b"\n")
            self._process.stdin.flush()
        except OSError as error:
            raise UserError(
                say("The job could not be passed to its process: {reason}.", reason=error.strerror or error)
            ) from None
        status = self._wait(deadline, most_bytes, progress)
        try:
            with open(os.path.join(folder, "result.pickle"), "rb") as file:
                result: Result = pickle.load(file)
        except (OSError, EOFError):
            raise UserError(say("Its process ended without an answer, with status {status}.", status=status)) from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        return result

    def _wait(self, deadline: float, most_bytes: int | None, progress: Progress) -> object:
        doing, next_look, next_check = say("Starting a fresh process"), 0.0, 0.0
        while (now := time.monotonic()) < deadline:
            if now >= next_look:
                next_look = now + 0.25
                progress(doing)
            if now >= next_check:
                next_check = now + 0.05
                self._check_room(most_bytes)
            with contextlib.suppress(queue.Empty):
                message = self._messages.get(timeout=0.05)
                if message is None or "status" in message:
                    return message["status"] if message else self._process.wait()
                doing = str(message["doing"])
        raise TimeoutError(doing)

    def _check_room(self, most_bytes: int | None) -> None:
        if self._scratch.is_filling_the_disk():
            raise UserError(say("It was stopped, as the files that it writes were about to fill the disk."))
        exhausted = host_memory.spare_bytes() == 0
        if exhausted or most_bytes is not None:
            used = host_memory.bytes_used_by(self._process.pid)
            if exhausted or used > (most_bytes or 0):
                raise UserError(
                    say(
                        "It was stopped at {used} of memory, before it could endanger your kernel.",
                        used=size_in_words(used),
                    )
                )


def _listen(process: subprocess.Popen[bytes], messages: queue.Queue[dict[str, object] | None]) -> None:
    assert process.stdout is not None
    with process.stdout:
        for line in process.stdout:
            with contextlib.suppress(ValueError):  # a start-up hook may print
                if isinstance(message := json.loads(line), dict):
                    messages.put(message)
    messages.put(None)


def _clear_up_after(process: subprocess.Popen[bytes], scratch: Scratch) -> None:
    """If it was killed from outside, what it had forked is still running."""
    process.wait()
    _kill_group(process)
    scratch.remove()


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()


def _end(process: subprocess.Popen[bytes], scratch: Scratch, owner: int) -> None:
    if os.getpid() != owner:  # a forked DataLoader worker is exiting
        return
    if process.poll() is None:
        kill_descendants(process.pid)
        _kill_group(process)
    with contextlib.suppress(OSError):
        process.stdin and process.stdin.close()
    process.wait()
    scratch.remove()
