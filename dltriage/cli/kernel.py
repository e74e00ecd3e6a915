"""A kernel of this very Python, whatever kernels are registered, with its output on ours."""

from __future__ import annotations

import contextlib
import os
import queue
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from dltriage.cli.signal_relay import passing_signals_to
from dltriage.cli.streams import tell
from dltriage.messages import UserError, say
from dltriage.render.terminal import wants_colour
from dltriage.report import MIME_TYPE, Error, Report
from dltriage.rerun.leftovers import Scratch

START_SECONDS = 120
_POLL_SECONDS = 0.5
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


@contextlib.contextmanager
def started_kernel(folder: str, output: TextIO) -> Iterator[Kernel]:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    with Scratch() as private:
        sockets = (
            {"transport": "ipc", "ip": os.path.join(private, "k")} if os.name == "posix" and len(private) < 80 else {}
        )
        specs = KernelSpecManager(kernel_dirs=[])
        manager = KernelManager(
            kernel_spec_manager=specs, connection_file=os.path.join(private, "kernel.json"), **sockets
        )
        with open(os.devnull, "wb") as nothing:  # the kernel sends its output as messages too
            manager.start_kernel(
                cwd=folder, stdout=nothing, stderr=nothing, extra_arguments=["--HistoryManager.hist_file=:memory:"]
            )
        client, kernel = manager.client(), None
        try:
            client.start_channels()
            try:
                client.wait_for_ready(timeout=START_SECONDS)
            except RuntimeError:
                raise UserError(say("The kernel did not start. `python -m ipykernel` shows why.")) from None
            kernel = Kernel(manager, client, private, output)
            with passing_signals_to(kernel.process, is_kernel=True):
                yield kernel
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=kernel is None or kernel.is_busy)


class Kernel:
    def __init__(self, manager: Any, client: Any, private_folder: str, output: TextIO) -> None:
        self._manager, self._client, self._output = manager, client, output
        self.private_folder, self.connection_file = private_folder, str(manager.connection_file)
        self.report: Report | None = None  # of the latest card
        self.process, self.is_busy = manager.provisioner.process, False

    @property
    def exit_status(self) -> int | None:
        return None if self._manager.is_alive() else int(self.process.returncode)

    def execute(self, source: str, cell_id: str | None = None, silent: bool = False) -> Error | None:
        """The error that the cell raised or showed, if any.

        The first Ctrl+C goes to the cell, which may want to save its work, and ends the run after it.
        """
        interrupts: list[int] = []

        def pass_on(number: int, _: object) -> None:
            if interrupts:
                raise KeyboardInterrupt
            interrupts.append(number)
            self._manager.interrupt_kernel()

        before, self.is_busy = signal.getsignal(signal.SIGINT), True
        signal.signal(signal.SIGINT, before if before is signal.SIG_IGN else pass_on)
        try:
            error = self._execute(source, cell_id, silent)
        finally:
            signal.signal(signal.SIGINT, before)
        self.is_busy = False
        if interrupts:
            raise KeyboardInterrupt
        return error

    def _execute(self, source: str, cell_id: str | None, silent: bool) -> Error | None:
        content = {
            "code": source,
            "silent": silent,
            "store_history": not silent,
            "user_expressions": {},
            "allow_stdin": False,
            "stop_on_error": False,
        }
        request = self._client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self._client.shell_channel.send(request)
        own, shown = request["header"]["msg_id"], None
        for message in self._messages(self._client.get_iopub_msg):
            self._print(message["msg_type"], message["content"])  # also what an earlier cell's thread prints
            if message["parent_header"].get("msg_id") == own:
                if message["msg_type"] == "error":  # older kernels reply "ok" when a cell's value cannot be shown
                    shown = _error_in(message["content"])
                elif message["content"].get("execution_state") == "idle":
                    break
        for reply in self._messages(self._client.get_shell_msg):
            if reply["parent_header"].get("msg_id") == own:
                error = _error_in(reply["content"]) if reply["content"]["status"] == "error" else shown
                if error and not shown and error.type != "UsageError":  # IPython prints that one as a line
                    tell(f"{error.type}: {error.message}")
                return error
        self.report, died = None, Error("KernelDied", say("The kernel died while it ran a cell."))
        tell(died.message)
        return died

    def _messages(self, receive: Any) -> Iterator[dict[str, Any]]:
        """Until the kernel is dead, and its last words have been read."""
        while True:
            try:
                yield receive(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self.exit_status is not None:
                    return

    def _print(self, kind: str, content: dict[str, Any]) -> None:
        """Printed lines cannot be taken back, so clearing an output or updating it does nothing, except to a card."""
        data = content.get("data", {})
        if kind == "stream":
            print(content["text"], end="", file=self._output if content["name"] == "stdout" else sys.stderr, flush=True)
        elif kind == "error":
            traceback = "\n".join(content["traceback"])
            print(traceback if wants_colour(sys.stderr) else _COLOURS.sub("", traceback), file=sys.stderr)
        elif kind in ("display_data", "update_display_data") and MIME_TYPE in data:
            self.report = Report.from_dict(data[MIME_TYPE])
        elif kind == "execute_result" or (kind == "display_data" and _reads_as_text(content)):
            print(data.get("text/plain", ""), file=self._output, flush=True)


def _reads_as_text(display: dict[str, Any]) -> bool:
    """The text of a widget or a figure only names its class, and a display with an id is there to be replaced."""
    is_passing = (display.get("transient") or {}).get("display_id") or any("widget" in kind for kind in display["data"])
    return not is_passing and not display["data"].get("text/plain", "<").startswith("<")


def _error_in(content: dict[str, Any]) -> Error:
    return Error(content.get("ename", ""), content.get("evalue", "").strip().partition("\n")[0])
