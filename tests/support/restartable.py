"""A kernel under Jupyter's own manager, which can die and be restarted as it is in a notebook."""

import os
import textwrap
import time

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from tests.support.kernel import Kernel


class Restartable(Kernel):
    def __init__(self, root, name="kernel", environment=None, arguments=()):
        self.folder, self.journal = root, root / "state" / "dltriage" / "crashes"
        self.manager = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(root / f"{name}.json"),
            transport="ipc",
            ip=f"/tmp/ipc-{os.urandom(6).hex()}",  # a socket's path must be short
        )
        self._arguments = ["--HistoryManager.hist_file=:memory:", "--InteractiveShell.xmode=Minimal", *arguments]
        self._environment = {
            **{name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"},
            "DLTRIAGE_DEBUG": "1",
            "IPYTHONDIR": str(root / "ipython"),
            "XDG_STATE_HOME": str(root / "state"),
            **(environment or {}),
        }

    def __enter__(self):
        self._log = open(self.folder / "kernel.log", "ab")
        self.manager.start_kernel(
            cwd=self.folder, env=self._environment, stdout=self._log, stderr=self._log, extra_arguments=self._arguments
        )
        self._connect()
        return self

    def __exit__(self, *_):
        self._client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self._log.close()

    def _connect(self):
        self._client = self.manager.client()
        self._client.start_channels(hb=False)
        self._client.wait_for_ready(timeout=120)
        self.pid = self.manager.provisioner.process.pid

    def start_cell(self, source):
        """Returns once the cell has printed something."""
        request = self.send(textwrap.dedent(source).strip("\n"))
        while self._next(self._client.get_iopub_msg, request, time.perf_counter() + 120)["msg_type"] != "stream":
            pass

    def wait_for_death(self):
        deadline = time.monotonic() + 120
        while self.manager.is_alive():
            assert time.monotonic() < deadline, "the kernel did not die"
            time.sleep(0.3)

    def restart(self, now=False):
        self._client.stop_channels()
        self.manager.restart_kernel(now=now)
        self._connect()

    def crash(self, source):
        """Run a cell that kills the kernel, restart as Jupyter then does, and load the extension."""
        self.send(textwrap.dedent(source).strip("\n"))
        self.wait_for_death()
        self.restart(now=True)
        return self.run("%load_ext dltriage")
