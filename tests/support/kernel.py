"""A real ipykernel, driven the way a notebook front end drives it."""

import ast
import contextlib
import functools
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from jupyter_client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

from tests.support import warm
from tests.support.gpu import gpu_environment

REPORT = "application/vnd.dltriage.report+json"
SHORT_TRACEBACKS = ["--InteractiveShell.xmode=Minimal"]  # the long ones take much of a test's time
PRELOADED = (
    "torch",
    "torch._dynamo",
    "pandas",
    "transformers.modeling_utils",
    "transformers.trainer",
    "lightning",
    "dltriage.workflow",
    "ipywidgets",
)
WITHOUT_FRAMEWORKS = ("dltriage.workflow", "ipywidgets")


@functools.cache
def launcher(gpu, preloaded):
    environment = {**os.environ, **(gpu_environment() if gpu else {"CUDA_VISIBLE_DEVICES": ""})}
    environment.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", PYDEVD_DISABLE_FILE_VALIDATION="1")
    environment.pop("PYTEST_CURRENT_TEST", None)  # with it, ipykernel does not capture descriptor 2
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, str(Path(__file__).with_name("launcher.py")), *preloaded]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True)


@dataclass
class Result:
    """What one request gave back."""

    error: str | None = None
    message: str = ""
    text: str = ""
    messages: list = field(default_factory=list)
    payload: list = field(default_factory=list)
    seconds: float = 0.0

    @property
    def bundles(self):
        kinds = ("display_data", "update_display_data", "execute_result")
        return [message["content"]["data"] for message in self.messages if message["msg_type"] in kinds]

    @property
    def cards(self):
        return [bundle for bundle in self.bundles if REPORT in bundle]

    @property
    def kinds(self):
        return [message["msg_type"] for message in self.messages]


class Kernel:
    """A context manager: one kernel, working in an empty folder of its own.

    Its reruns are forked from a warm process. With `real_reruns` each starts a new Python, as a user's does.
    """

    def __init__(self, gpu=True, environment=None, arguments=(), preloaded=PRELOADED, real_reruns=False):
        self._launcher = launcher(gpu, preloaded)
        self._request = {"environment": {"DLTRIAGE_DEBUG": "1", **(environment or {})}, "arguments": list(arguments)}
        self._request["forkers"] = warm.OWNER if "torch" in preloaded and not real_reruns else None

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        root = Path(self._scratch.name)
        self.folder, self.temporary, self.log = root / "work", root / "tmp", root / "kernel.log"
        self.folder.mkdir()
        self.temporary.mkdir()
        connection = str(root / "kernel.json")
        write_connection_file(connection, ip=str(root / "ipc"), transport="ipc", key=uuid.uuid4().hex.encode())
        self._request["environment"].update(
            IPYTHONDIR=str(root / "ipython"), TMPDIR=str(self.temporary), XDG_STATE_HOME=str(root / "state")
        )
        self._request.update(folder=str(self.folder), log=str(self.log), connection=connection)
        print(json.dumps(self._request), file=self._launcher.stdin, flush=True)
        self.pid = int(self._launcher.stdout.readline())
        self._client = BlockingKernelClient(connection_file=connection)
        try:
            self._client.load_connection_file()
            self._client.start_channels(hb=False)
            while True:  # until iopub is subscribed
                self._client.kernel_info(reply=True, timeout=120)
                with contextlib.suppress(queue.Empty):
                    self._client.get_iopub_msg(timeout=0.05)
                    return self
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self._client.stop_channels()
        self._client.context.destroy(linger=0)
        with contextlib.suppress(psutil.Error):
            for child in self.children():
                child.kill()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._scratch.cleanup()

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def send(self, source, cell_id="", **content):
        """It is a new cell, unless `cell_id` is given. None stands for a host that gives no ids."""
        defaults = {
            "code": source,
            "silent": False,
            "store_history": True,
            "allow_stdin": False,
            "stop_on_error": False,
        }
        metadata = {} if cell_id is None else {"cellId": cell_id or uuid.uuid4().hex}
        request = self._client.session.msg("execute_request", defaults | content, metadata=metadata)
        self._client.shell_channel.send(request)
        return request

    def collect(self, request, timeout=300, on_message=None):
        result, start = Result(), time.perf_counter()
        while True:
            message = self._next(self._client.get_iopub_msg, request, start + timeout)
            if message["content"].get("execution_state") == "idle":
                break
            result.messages.append(message)
            result.text += message["content"].get("text", "")
            if on_message:
                on_message(message)
        if request["msg_type"] == "execute_request":
            reply = self._next(self._client.get_shell_msg, request, start + timeout)["content"]
            result.error, result.message, result.payload = (
                reply.get("ename"),
                reply.get("evalue", ""),
                reply.get("payload", []),
            )
            self._expressions = reply.get("user_expressions", {})
        result.seconds = time.perf_counter() - start
        return result

    @staticmethod
    def _next(receive, request, deadline):
        while True:
            message = receive(timeout=max(deadline - time.perf_counter(), 0.01))
            if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
                return message

    def run(self, source, cell_id="", **options):
        """Run one cell exactly as given."""
        return self.collect(self.send(source, cell_id), **options)

    def cell(self, source, **options):
        """Run one cell that is written as an indented block."""
        return self.run(textwrap.dedent(source).strip("\n"), **options)

    def cells(self, *sources):
        """Run cells that must all succeed."""
        for source in sources:
            result = self.cell(source)
            assert result.error is None, f"{result.error}: {result.message}"

    def press(self, shown, label, subshell=None):
        """Press one of the buttons that came with the result `shown`, or with a click on them."""
        opened = [message["content"] for message in shown.messages if message["msg_type"] == "comm_open"]
        [button] = [comm["comm_id"] for comm in opened if comm["data"]["state"].get("description") == label]
        request = self._client.session.msg(
            "comm_msg", {"comm_id": button, "data": {"method": "custom", "content": {"event": "click"}}}
        )
        request["header"].update({"subshell_id": subshell} if subshell else {})
        self._client.shell_channel.send(request)
        return request

    def click(self, shown, label, **options):
        """The same, and wait for what it does."""
        result = self.collect(self.press(shown, label), **options)
        shown.messages += [message for message in result.messages if message["msg_type"] == "comm_open"]
        return result

    def new_subshell(self):
        self._client.control_channel.send(self._client.session.msg("create_subshell_request", {}))
        return self._client.get_control_msg(timeout=60)["content"]["subshell_id"]

    def interrupt(self):
        os.kill(self.pid, signal.SIGINT)

    def value(self, expression):
        """The JSON value of an expression, got without a trace in the history."""
        wanted = {"value": f"__import__('json').dumps({expression})"}
        self.collect(self.send("", silent=True, store_history=False, user_expressions=wanted))
        reply = self._expressions["value"]
        assert reply["status"] == "ok", f"{reply['ename']}: {reply['evalue']}"
        return json.loads(ast.literal_eval(reply["data"]["text/plain"]))

    def report(self):
        """The latest report; empty when there is none."""
        return self.value("(lambda report: report.to_dict() if report else {})(__import__('dltriage').last())")

    def rerun(self, options="", device="cpu"):
        result = self.run(f"%dltriage rerun {device} {options}")
        assert result.error is None, f"{result.error}: {result.message}"
        report = self.report()
        if report["reruns"][-1]["outcome"] == "not-possible":
            print(self.log.read_text()[-3000:], result.text[-3000:])
        return report
