"""The latest card, and what its buttons and the magic can do with it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from dltriage.messages import UserError, harmless, say, sentences

if TYPE_CHECKING:
    from dltriage.report import Report
    from dltriage.repro.export import Wish
    from dltriage.rerun.runner import Limits
    from dltriage.shell.buttons import Actions
    from dltriage.shell.settings import DLTriage
    from dltriage.shell.view import View
    from dltriage.workflow import Investigation


class Cards:
    def __init__(self, shell: Any, settings: DLTriage) -> None:
        self._shell, self._settings = shell, settings
        self.current: Investigation | None = None
        self.card_id = ""  # by which the JupyterLab extension names it
        self._explained: Report | None = None  # of a log or a crash, which leaves the open investigation as it is
        self._views: list[View] = []
        self._explained_view: View | None = None

    @property
    def latest(self) -> Report | None:
        return self._explained or (self.current.report if self.current else None)

    def open(self, investigation: Investigation) -> None:
        self.close()
        self.current, self.card_id = investigation, os.urandom(16).hex()
        view = self.new_view()
        view.show()
        if investigation.report.restart_needed:
            with contextlib.suppress(OSError):  # the rerun says so, if it is asked for
                investigation.prepare(self._limits())
        if self._settings.auto_rerun and investigation.report.suggested_rerun:
            self.rerun(view)

    def close(self) -> None:
        if self.current:
            self.current.close()
        for view in self._views:
            view.retire()
        self.current, self._views, self._explained = None, [], None

    def show_explained(self, report: Report) -> None:
        from dltriage.shell.view import View

        self._explained = report
        actions: Actions = {"markdown": View.show_markdown} if self._settings.widgets else {}
        if self._explained_view:
            self._explained_view.retire()
        self._explained_view = View(self._shell, report, None, actions)
        self._explained_view.show()

    def show_latest(self) -> None:
        self.show_explained(self._explained) if self._explained else self.new_view().show()

    def markdown(self) -> str:
        return (self._explained or self._investigation().report).to_markdown()

    def new_view(self) -> View:
        from dltriage.shell.view import View

        buttons: Actions = {name: functools.partial(_clicked, action) for name, action in self.actions.items()}
        report, self._explained = self._investigation().report, None
        self._views.append(View(self._shell, report, self.card_id, buttons if self._settings.widgets else None))
        return self._views[-1]

    @property
    def actions(self) -> Actions:
        return {
            "rerun": self.rerun,
            "verify": self.verify,
            "apply": lambda view: view.show_patched_cells(self._investigation().patch(1)),
            "repro": self.export,
            "markdown": lambda view: view.show_markdown(),
        }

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
        self._refresh()
        view.tell(sentences(say("Wrote {path}. Read it before you share it.", path=exported.path), *exported.told))
        if colab := sys.modules.get("google.colab"):
            importlib.import_module(f"{colab.__name__}.files").download(exported.path)

    def apply(self, number: int) -> None:
        from IPython.display import display

        from dltriage.render import html, text

        patch = self._investigation().patch(number)
        display(
            {"text/plain": text.render_patched_cells(patch), "text/html": html.render_patched_cells(patch)}, raw=True
        )
        if len(patch.edits) == 1 and patch.edits[0].path is None:
            self._shell.set_next_input(patch.edits[0].after, replace=False)

    def _investigation(self) -> Investigation:
        if self.current is None:
            raise UserError(say("dltriage has seen no failure that it knows yet."))
        return self.current

    def _limits(self, seconds: float | None = None, full: bool = False) -> Limits:
        from dltriage.rerun.runner import Limits

        settings = self._settings
        most_bytes = int(settings.rerun_memory * 2**30) or None
        return Limits(seconds or settings.rerun_timeout, most_bytes, frozenset(settings.rerun_allow), full)

    @contextlib.contextmanager
    def _working(self, view: View) -> Iterator[None]:
        try:
            yield
        finally:
            view.done()
        view.show()
        self._refresh()

    def _refresh(self) -> None:
        for view in self._views:
            view.refresh()


def _clicked(action: Callable[[View], None], view: View) -> None:
    with harmless():
        try:
            action(view)
        except UserError as error:
            view.tell(str(error))
