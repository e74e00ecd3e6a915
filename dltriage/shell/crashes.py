"""The crash journal of a kernel or a terminal: which notebook it belongs to, and what it is told."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any

from dltriage.journal import store
from dltriage.journal.entry import Cell
from dltriage.journal.watched import Journal, is_supported

if TYPE_CHECKING:
    from dltriage.report import Report


class CrashWatch:
    def __init__(self, shell: Any) -> None:
        self._shell, self._kernel = shell, getattr(shell, "kernel", None)
        self._journal: Journal | None = None

    def start(self, folder: str) -> None:
        self.stop()
        with contextlib.suppress(OSError):
            if is_supported():
                # In a terminal, the user has the output before their eyes.
                self._journal = Journal(_chosen(folder), self._owners(), () if self._kernel is None else (2,))
        if self._journal and self._kernel is not None and "do_shutdown" not in vars(self._kernel):
            self._kernel.do_shutdown = self._shut_down

    def stop(self) -> None:
        if self._journal:
            self._journal.stop()
        self._journal = None
        if self._kernel is not None and vars(self._kernel).get("do_shutdown") == self._shut_down:
            del self._kernel.do_shutdown

    def _shut_down(self, restart: bool) -> Any:
        """A busy kernel is killed soon after it is asked to go, and never gets to its exit handlers."""
        if self._journal:
            self._journal.announce_shutdown()
        return type(self._kernel).do_shutdown(self._kernel, restart)  # type: ignore[union-attr]

    def begin(self, text: str, cell_id: str | None, count: int) -> None:
        if self._journal:
            name = self._shell.compile.get_code_name(text, text, count) if len(text) < 100_000 else ""
            self._journal.begin(Cell(text, name, count, cell_id))

    def end(self) -> None:
        if self._journal:
            self._journal.end()

    def output(self) -> str:
        return self._journal.output() if self._journal else ""

    def last_crash(self, folder: str, only_news: bool) -> tuple[Report, str | None] | None:
        """With the id of the cell that was running."""
        found = store.latest_death(_chosen(folder), self._owners()) if is_supported() else None
        if found is None or (only_news and not found[1]):
            return None
        from dltriage.explaining.crashes import explain_crash

        entry = found[0]
        return explain_crash(entry), entry.cells[-1].cell_id if entry.cells else None

    def _owners(self) -> list[str]:
        if self._kernel is None:
            with contextlib.suppress(OSError):
                return [f"terminal:{os.getsid(0)}"]
            return []
        # VS Code gives each launch a new connection file. Jupyter and Colab keep it until the kernel is shut down.
        notebook = self._shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        connection = getattr(self._kernel.parent, "abs_connection_file", None)
        is_path = isinstance(notebook, str) and os.path.isabs(notebook)
        return [*[f"notebook:{notebook}"] * is_path, *[f"kernel:{connection}"] * bool(connection)]


def _chosen(folder: str) -> str:
    return os.path.expanduser(folder) or store.default_folder()
