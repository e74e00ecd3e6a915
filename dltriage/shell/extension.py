"""The extension itself: it watches cells end, and shows a card when one has died of something that it knows."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from dltriage.messages import UserError, harmless, say, sentences, set_language
from dltriage.probes.frameworks import is_any_in_use
from dltriage.probes.skipped_weights import SkippedWeights
from dltriage.shell.commands import CommandListener
from dltriage.shell.crashes import CrashWatch
from dltriage.shell.recorder import Recorder
from dltriage.shell.settings import DLTriage
from dltriage.shell.stderr import AssertionListener

if TYPE_CHECKING:
    from dltriage.report import Report
    from dltriage.repro.export import Wish
    from dltriage.rerun.runner import Limits
    from dltriage.shell.buttons import Actions
    from dltriage.shell.view import View
    from dltriage.workflow import Investigation

SLOW_IMPORT_SECONDS = 0.5


class Extension:
    def __init__(self, shell: Any) -> None:
        self.shell, self.settings, self.recorder = shell, DLTriage(parent=shell), Recorder(shell)
        self.current: Investigation | None = None
        self.card_id = ""  # by which the JupyterLab extension names it
        self._explained: Report | None = None  # of a log or a crash, which leaves the open investigation as it is
        self._listener, self._crashes = AssertionListener(), CrashWatch(shell)
        self._commands: CommandListener | None = None
        self._skipped_weights = SkippedWeights(self._note_warning)
        self._warned: Investigation | None = None  # of the running cell
        self._views: list[View] = []
        self._running: Any = None  # the cell between its two events
        self._is_first_cell, self._is_ready = True, False
        self._error_before = self._identify(getattr(sys, "last_value", None))
        # After an assert the frames are held on purpose: freeing pinned memory could abort the process.
        self._held: list[BaseException] = []
        self._dead_since: int | None = None

    def start(self) -> None:
        self.shell.configurables.append(self.settings)
        self.shell.events.register("pre_run_cell", self._before_cell)
        self.shell.events.register("post_run_cell", self._after_cell)
        self.settings.observe(lambda change: self.set_guard(change["new"]), "guard")
        self.settings.observe(lambda change: set_language(change["new"]), "language")
        set_language(self.settings.language)
        self.settings.observe(self._set_journal, ["journal", "journal_folder"])
        error = getattr(sys, "last_value", None)
        with harmless():
            self._set_journal()
        with harmless():
            self._listener.attach()
            self._skipped_weights.start()
            if self.settings.guard:
                self.set_guard(True)
            if isinstance(error, Exception) and is_any_in_use():
                self._examine(error, self.recorder.position_of_earlier(error))

    def stop(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before_cell)
        self.shell.events.unregister("post_run_cell", self._after_cell)
        self.shell.configurables.remove(self.settings)
        self._stop_listening_to_commands()
        self._listener.detach()
        self._skipped_weights.stop()
        self._crashes.stop()
        self.settings.guard = False
        self._replace(None)

    def _set_journal(self, _: object = None) -> None:
        if not self.settings.journal:
            self._crashes.stop()
            return
        self._crashes.start(self.settings.journal_folder)
        if self.recorder.history.executions:  # at start-up there is no cell to show it in, and it stays news
            self.show_crash(only_news=True)
        earlier = [run.source for run in self.recorder.history.executions[-50:-1] if "def " in run.source.text]
        for source in earlier:
            self._crashes.begin(source.text, source.cell_id, source.cell or 0)
        if earlier:
            self._crashes.end()
        is_silent = (getattr(self.shell, "parent_header", None) or {}).get("content", {}).get("silent")
        if self.recorder.history.executions and not is_silent:  # the rest of the cell that is running can crash too
            running = self.recorder.history.executions[-1].source
            self._crashes.begin(running.text, running.cell_id, running.cell or _next_count(self.shell) - 1)

    def show_crash(self, only_news: bool) -> bool:
        if found := self._crashes.last_crash(self.settings.journal_folder, only_news):
            self._explained = found[0]
            self.show_latest()
        return found is not None

    def _stop_listening_to_commands(self) -> CommandListener | None:
        listener, self._commands = self._commands, None
        if listener:
            listener.close()
        return listener

    def set_guard(self, on: bool) -> None:
        from dltriage.guarding.switch import switch

        try:
            switch.set(on)
        except UserError as error:
            self.settings.guard = False
            print(f"dltriage: {error}", file=sys.stderr)

    @staticmethod
    def _identify(error: object) -> tuple[int, int]:
        """Tells one error from the next without keeping either alive."""
        return id(error), id(getattr(error, "__traceback__", None))

    def _before_cell(self, info: Any) -> None:
        if self._running is not None and not info.store_history:
            return  # `%%capture` and its like run their body as a cell within the cell
        with harmless():
            self._running, self._is_first_cell = info, False
            self._stop_listening_to_commands()
            self._listener.attach()
            if hasattr(self.shell, "kernel") and CommandListener.is_needed_for(info.raw_cell):
                self._commands = CommandListener(info.raw_cell)
            self._crashes.begin(info.raw_cell, self._cell_id(info), _next_count(self.shell))
            self._error_before = self._identify(getattr(sys, "last_value", None))
            self.recorder.begin(info.raw_cell, self._cell_id(info))

    def _cell_id(self, info: Any) -> str | None:
        colab = (getattr(self.shell, "parent_header", None) or {}).get("metadata", {}).get("colab", {})
        found = getattr(info, "cell_id", None) or colab.get("cell_id")
        return found if isinstance(found, str) else None

    def _after_cell(self, result: Any) -> None:
        is_ours = self._running is not None and (result is None or result.info is self._running)
        if not is_ours and not self._is_first_cell:
            return
        self._running, self._is_first_cell = None, False
        with harmless():
            self._crashes.end()
            commands = self._stop_listening_to_commands()
            # `%%time`, `%%capture` and a failing `repr` show an error without putting it in the result.
            shown = getattr(sys, "last_value", None)
            error = (result and result.error_in_exec) or (
                shown if self._identify(shown) != self._error_before else None
            )
            self.recorder.end(result, error)
            if self._warned:
                self._replace(self._warned)
                self._warned = None
                self.show()
            if isinstance(error, Exception) and is_any_in_use():
                self._examine(error, len(self.recorder.history.executions) - 1)
            elif not self._is_ready and is_any_in_use():
                self._get_ready()
            is_commands_fault = error is None or type(error).__name__ == "CalledProcessError"
            if commands and is_commands_fault:
                if report := commands.report(self.shell.user_ns.get("_exit_code"), raised=error is not None):
                    self._explained = report
                    self.show_latest()

    def _note_warning(self, warning: Exception) -> None:
        with harmless():
            from dltriage.workflow import investigate_warning

            for running in self.recorder.history.executions[-1:]:
                running.source.cell = running.source.cell or _next_count(self.shell) - 1
            self._warned = self._warned or investigate_warning(warning, self.recorder.history, self.shell.user_ns)

    def _get_ready(self) -> None:
        """Import what a card needs behind the user's own slow imports, where it is not felt, and not at their error."""
        last = self.recorder.history.executions[-1:]
        if last and last[0].seconds > SLOW_IMPORT_SECONDS and "import " in last[0].source.text:
            self._is_ready = True
            for name in ("dltriage.workflow", "dltriage.shell.view", *["ipywidgets"] * self.settings.widgets):
                importlib.import_module(name)
            importlib.import_module("dltriage.rules.catalogue").all_rules()

    def _examine(self, error: Exception, position: int | None) -> None:
        from dltriage.capture.device_assert import find_device_assert
        from dltriage.capture.failure import capture
        from dltriage.workflow import Investigation

        history, stderr = self.recorder.history, ""
        if find_device_assert(error):
            self._held.append(error)
            if self._dead_since is not None:
                print(
                    say(
                        "dltriage: the GPU is still dead from the fault in In [{cell}]. `%dltriage` shows that "
                        "card; restart the kernel to go on.",
                        cell=self._dead_since,
                    )
                )
                return
            self._dead_since, stderr = (
                (history.executions[position].source.cell if position is not None else 0) or 0,
                self._listener.wait() or self._crashes.output(),
            )
        found = Investigation(capture(error, history, self.shell.user_ns, stderr), self.recorder.ledger, position)
        if not found.report.findings:
            return
        self._replace(found)
        view = self.show()
        if found.report.restart_needed:
            with contextlib.suppress(OSError):  # the rerun says so, if it is asked for
                found.prepare(self._limits())
        if self.settings.auto_rerun and found.report.suggested_rerun:
            self.rerun(view)

    def _replace(self, investigation: Investigation | None) -> None:
        if self.current:
            self.current.close()
        for view in self._views:
            view.retire()
        self.current, self._views, self._explained = investigation, [], None
        self.card_id = os.urandom(16).hex()

    @property
    def latest(self) -> Report | None:
        return self._explained or (self.current.report if self.current else None)

    def explain(self, text: str) -> None:
        from dltriage.explaining.logs import explain_text

        self._explained = explain_text(text)
        self.show_latest()

    def show_latest(self) -> None:
        from dltriage.shell.view import View

        if self._explained:
            actions: Actions = {"markdown": View.show_markdown} if self.settings.widgets else {}
            View(self.shell, self._explained, None, actions).show()
        else:
            self.show()

    def _investigation(self) -> Investigation:
        if self.current is None:
            raise UserError(say("dltriage has seen no failure that it knows yet."))
        return self.current

    def _limits(self, seconds: float | None = None, full: bool = False) -> Limits:
        from dltriage.rerun.runner import Limits

        most_bytes = int(self.settings.rerun_memory * 2**30) or None
        return Limits(seconds or self.settings.rerun_timeout, most_bytes, frozenset(self.settings.rerun_allow), full)

    @property
    def actions(self) -> Actions:
        return {
            "rerun": self.rerun,
            "verify": self.verify,
            "apply": lambda view: view.show_patched_cells(self._investigation().patch(1)),
            "repro": self.export,
            "markdown": lambda view: view.show_markdown(),
        }

    def new_view(self) -> View:
        from dltriage.shell.view import View

        buttons: Actions = {name: functools.partial(self._clicked, action) for name, action in self.actions.items()}
        report, self._explained = self._investigation().report, None
        self._views.append(View(self.shell, report, self.card_id, buttons if self.settings.widgets else None))
        return self._views[-1]

    def show(self) -> View:
        view = self.new_view()
        view.show()
        return view

    @staticmethod
    def _clicked(action: Callable[[View], None], view: View) -> None:
        with harmless():
            try:
                action(view)
            except UserError as error:
                view.tell(str(error))

    def rerun(self, view: View, seconds: float | None = None, device: str | None = None, full: bool = False) -> None:
        with self._working(view):
            self._investigation().rerun(device, self._limits(seconds, full), view.progress, view.show)

    def verify(self, view: View, number: int = 1) -> None:
        with self._working(view):
            self._investigation().verify(number, self._limits(), view.progress)

    def export(self, view: View, wish: Wish | None = None, seconds: float | None = None) -> None:
        from dltriage.repro.export import Wish

        try:
            exported = self._investigation().export(wish or Wish(), self._limits(seconds), view.progress)
        finally:
            view.done()
        for other in self._views:
            other.refresh()
        view.tell(sentences(say("Wrote {path}. Read it before you share it.", path=exported.path), *exported.told))
        if colab := sys.modules.get("google.colab"):
            importlib.import_module(f"{colab.__name__}.files").download(exported.path)

    @contextlib.contextmanager
    def _working(self, view: View) -> Iterator[None]:
        try:
            yield
        finally:
            view.done()
        view.show()
        for other in self._views:
            other.refresh()

    def apply(self, number: int) -> None:
        from IPython.display import display

        from dltriage.render import html, text

        patch = self._investigation().patch(number)
        display(
            {"text/plain": text.render_patched_cells(patch), "text/html": html.render_patched_cells(patch)}, raw=True
        )
        if len(patch.edits) == 1 and patch.edits[0].path is None:
            self.shell.set_next_input(patch.edits[0].after, replace=False)


def _next_count(shell: Any) -> int:
    """IPython 9 moves `execution_count` on before a cell, and 7 after it. Both store its text in between."""
    return len(getattr(shell.history_manager, "input_hist_raw", None) or ()) or int(shell.execution_count)
