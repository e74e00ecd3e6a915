"""`dltriage run FILE.ipynb`: execute a notebook in a real kernel, and print the card of its failure."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from dltriage.cli.output import print_report
from dltriage.cli.request import RunRequest
from dltriage.journal import store
from dltriage.journal.watched import is_supported
from dltriage.messages import UserError, say
from dltriage.render.card import device_in_words
from dltriage.report import MIME_TYPE, Error, Report

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def run_notebook(request: RunRequest) -> int:
    if request.fix or request.arguments:
        raise UserError(
            say("`--fix` and arguments after `--` are for scripts, and {path} is a notebook.", path=request.file)
        )
    cells = _code_cells(request.file)
    with _kernel(os.path.dirname(os.path.abspath(request.file))) as (manager, client, journal):
        run = _Run(manager, client, sys.stderr if request.as_json else sys.stdout)
        settings = {"widgets": False, "guard": request.guard, "journal_folder": journal, "language": request.language}
        run.execute(f"get_ipython().config.DLTriage.update({settings!r})\n%load_ext dltriage", silent=True)
        failed = any(not run.execute(source, cell_id) for source, cell_id in cells)
        if failed and request.rerun and run.report and run.report.suggested_rerun:
            device = run.report.suggested_rerun
            print(say("Rerunning on the {device}…", device=device_in_words(device)), file=sys.stderr, flush=True)
            run.execute(f"%dltriage rerun {device}{' --full' * request.full}")
        if failed and run.report and request.repro and manager.is_alive():
            flags = " --made-up-data" * request.made_up_data + " --overwrite" * request.overwrite
            run.execute(f"get_ipython().run_line_magic('dltriage', {f'repro {shlex.quote(request.repro)}{flags}'!r})")
        if not manager.is_alive():
            run.report = _crash(journal, manager) or run.report
    report = run.report or (Report(run.error) if run.error else None) if failed else None
    print_report(report, request.as_json)
    return int(failed)


def _crash(journal: str, manager: Any) -> Report | None:
    from dltriage.explaining.crashes import explain_crash

    status = manager.provisioner.process.returncode
    entry = store.await_death(journal, [f"kernel:{manager.connection_file}"]) if status and is_supported() else None
    return explain_crash(replace(entry, status=status)) if entry else None


def _code_cells(path: str) -> list[tuple[str, str | None]]:
    import nbformat

    try:
        content = Path(path).read_bytes()
        notebook = nbformat.convert(nbformat.reader.reads(content.decode(json.detect_encoding(content))), 4)
        return [
            (cell.source, cell.get("id")) for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()
        ]
    except OSError as error:
        raise UserError(say("{path} cannot be read: {reason}.", path=path, reason=error.strerror)) from None
    except Exception as error:  # nbformat raises many types on a damaged file
        raise UserError(
            say("{path} is not a valid notebook: {reason}", path=path, reason=str(error).partition("\n")[0][:120])
        ) from None


@contextlib.contextmanager
def _kernel(folder: str) -> Iterator[tuple[Any, Any, str]]:
    """A kernel of this very Python, whatever kernels are registered, and a private folder."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    with tempfile.TemporaryDirectory(prefix="dltriage-") as private:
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
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            yield manager, client, private
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=sys.exc_info()[0] is not None)


class _Run:
    def __init__(self, manager: Any, client: Any, output: TextIO) -> None:
        self._manager, self._client, self._output = manager, client, output
        self.report: Report | None = None
        self.error: Error | None = None

    def execute(self, source: str, cell_id: str | None = None, silent: bool = False) -> bool:
        """Whether the cell ran without an error."""
        content = {
            "code": source,
            "silent": silent,
            "store_history": not silent,
            "allow_stdin": False,
            "stop_on_error": False,
        }
        request = self._client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self._client.shell_channel.send(request)
        succeeded = True
        while self._manager.is_alive():
            with contextlib.suppress(queue.Empty):
                message = self._client.get_iopub_msg(timeout=0.5)
                if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                    continue
                if message["content"].get("execution_state") == "idle":
                    reply = self._client.get_shell_msg(timeout=60)["content"]
                    while "execution_count" not in reply and reply.get("status") == "ok":  # a late kernel_info reply
                        reply = self._client.get_shell_msg(timeout=60)["content"]
                    if reply["status"] == "error":
                        self.error = Error(reply["ename"], reply["evalue"].strip().partition("\n")[0])
                    return succeeded and reply["status"] == "ok"
                succeeded &= message["msg_type"] != "error"
                self._print(message["msg_type"], message["content"])
        self.report, self.error = None, Error("KernelDied", say("The kernel died while it ran a cell."))
        print(f"dltriage: {self.error.message}", file=sys.stderr)
        return False

    def _print(self, kind: str, content: dict[str, Any]) -> None:
        data = content.get("data", {})
        if kind == "stream":
            print(content["text"], end="", file=self._output if content["name"] == "stdout" else sys.stderr, flush=True)
        elif kind == "error":
            self.error = Error(content["ename"], content["evalue"].strip().partition("\n")[0])
            traceback = "\n".join(content["traceback"])
            print(
                traceback if sys.stderr.isatty() and "NO_COLOR" not in os.environ else _COLOURS.sub("", traceback),
                file=sys.stderr,
            )
        elif MIME_TYPE in data:
            self.report = Report.from_dict(data[MIME_TYPE])
        elif kind == "execute_result":
            print(data.get("text/plain", ""), file=self._output)
