"""The kernel's handle on a rerun's process: start it early, give it jobs, and leave nothing of it behind."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable

from dltriage.history.log import History
from dltriage.messages import UserError, say, size_in_words
from dltriage.probes import host_memory
from dltriage.rerun.handover import Handover
from dltriage.rerun.job import Result
from dltriage.rerun.plan import Plan

Progress = Callable[[str], None]

# Importing these runs none of the user's code, so it may start before the user has asked for anything.
_WARM_PACKAGES = frozenset(
    "accelerate datasets ignite lightning numpy pandas peft pytorch_lightning sklearn timm torch torchvision "
    "transformers".split()
)
_BOOT = (
    "import json, sys; start = json.load(open(sys.argv[1])); sys.path[:] = start['path']; "
    "import dltriage.rerun.child.server as server; server.serve(start)"
)


def child_environment(scratch: str, allowed: frozenset[str], device: str) -> dict[str, str]:
    """What differs from the kernel's environment. Most of it is read when a library is imported."""
    offline = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE") if "network" not in allowed else ()
    return {
        **dict.fromkeys(offline, "1"),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.path.join(scratch, "tmp")),
        "CUDA_LAUNCH_BLOCKING": "1",
        **({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "MPLBACKEND": "agg",
        "TOKENIZERS_PARALLELISM": "false",
        "TORCHDYNAMO_DISABLE": "1",
        "TORCH_COMPILE_DISABLE": "1",
        "WANDB_MODE": "disabled",
    }


def warm_imports(history: History) -> tuple[list[str], list[str]]:
    """Those that a job will need, and those to make while there is none."""
    texts = {run.source.text: run.source for run in history.executions if "import" in run.source.text}
    found = []
    for node in (node for source in texts.values() for node in source.tree.body):
        if isinstance(node, ast.Import):
            found += [(item.name, f"import {item.name}") for item in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [
                (node.module, f"from {node.module} import {item.name}") for item in node.names if item.name != "*"
            ]
    lines = [line for module, line in found if module.partition(".")[0] in _WARM_PACKAGES and module in sys.modules]
    models = [name for name in sys.modules if name.startswith("transformers.models.") and ".modeling_" in name]
    code = "".join(run.source.text for run in history.executions)
    needed = dict.fromkeys(models[:8], "transformers" in code) | {"torch._dynamo": "optim" in code}
    lazy = [(f"import {name}", is_needed) for name, is_needed in needed.items() if name in sys.modules]
    return list(dict.fromkeys([*lines, *(line for line, is_needed in lazy if is_needed)])), [
        line for line, is_needed in lazy if not is_needed
    ]


class TooLarge(UserError):
    pass


class RerunProcess:
    """It imports the frameworks once, and forks a fresh worker for each job."""

    def __init__(self, history: History, allowed: frozenset[str], device: str) -> None:
        self.allowed = allowed
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="dltriage-"))
        self._messages: queue.Queue[dict[str, object] | None] = queue.Queue()
        overrides = child_environment(self.scratch, allowed, device)
        start = {
            "scratch": self.scratch,
            "path": [os.path.abspath(entry) for entry in sys.path],
            "imports": warm_imports(history),
            "uses_torch": "torch" in sys.modules or "transformers" in sys.modules,
            "environment": overrides,
            "forks": device == "cpu" and hasattr(os, "fork"),
        }
        try:
            os.mkdir(overrides["TMPDIR"])
            with open(os.path.join(self.scratch, "start.json"), "w") as file:
                json.dump(start, file)
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, file.name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("DLTRIAGE_DEBUG") else subprocess.DEVNULL,
                env={**os.environ, **overrides},
                start_new_session=True,  # an interrupt of the kernel is ours to pass on
            )
        except BaseException:
            shutil.rmtree(self.scratch, ignore_errors=True)
            raise
        self.close = weakref.finalize(self, _end, self._process, self.scratch, os.getpid())
        threading.Thread(target=_listen, args=(self._process, self._messages), daemon=True).start()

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
            folder = tempfile.mkdtemp(prefix="job-", dir=self.scratch)
            handover.write(plan.handed, os.path.join(folder, "data.pickle"))
            with open(os.path.join(folder, "job.pickle"), "wb") as file:
                pickle.dump(plan.job, file)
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
                self._check_memory(most_bytes)
            with contextlib.suppress(queue.Empty):
                message = self._messages.get(timeout=0.05)
                if message is None or "status" in message:
                    return message["status"] if message else self._process.wait()
                doing = str(message["doing"])
        raise TimeoutError(doing)

    def _check_memory(self, most_bytes: int | None) -> None:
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
    process.wait()


def _end(process: subprocess.Popen[bytes], scratch: str, owner: int) -> None:
    if os.getpid() != owner:  # a forked DataLoader worker is exiting
        return
    with contextlib.suppress(OSError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    with contextlib.suppress(OSError):
        process.stdin and process.stdin.close()
    process.wait()
    shutil.rmtree(scratch, ignore_errors=True)
