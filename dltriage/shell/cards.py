"""A kernel's cards, and what their buttons and the magic can do with them."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from dltriage.history.source import Source
from dltriage.messages import UserError, harmless, language, say, sentences, speaking
from dltriage.shell import hosts, stopping
from dltriage.shell.applying import Undecided, needs_trial, not_applied_yet, number_after_trial
from dltriage.shell.failures import Failures, Held
from dltriage.shell.turns import Turns

if TYPE_CHECKING:
    from dltriage.export.exporting import Wish
    from dltriage.history.log import History
    from dltriage.report import Patch, Report
    from dltriage.rerun.fingerprint_log import FingerprintLog
    from dltriage.rerun.runner import Limits
    from dltriage.shell.assisting import Assisting
    from dltriage.shell.buttons import Actions
    from dltriage.shell.settings import DLTriage
    from dltriage.shell.view import View
    from dltriage.workflow import Investigation


class Cards:
    def __init__(self, shell: Any, settings: DLTriage, history: History) -> None:
        self._shell, self.settings, self._history = shell, settings, history
        self.failures, self._turns = Failures(history), Turns(shell)
        self.explained: Report | None = None  # of a log or a crash, which leaves the latest failure as it is
        self._explained_in, self._is_in_vscode = "", False
        self._views: dict[View, set[str | None]] = {}  # with the cells that show each
        self._cell_id: str | None = None
        self.unexplained: tuple[Investigation, int | None] | None = None  # since the latest card

    @property
    def latest(self) -> Report | None:
        return self.explained or (self.failures.latest.investigation.report if self.failures.latest else None)

    def begin_cell(self, cell_id: str | None) -> None:
        """Running a cell erases its output. In a terminal no earlier output can be used."""
        self._cell_id, self._turns.is_cell_running = cell_id, True
        self._is_in_vscode = hosts.is_vscode(self._shell)  # a click does not tell
        for view, cells in list(self._views.items()):
            cells -= {cell_id} if cell_id or not hasattr(self._shell, "kernel") else set()
            if not cells:
                view.retire()
                del self._views[view]

    def make_way_for(self, cell: str) -> None:
        """A rerun's process waits only while the kernel has nothing else to do, or its GPU is dead."""
        if "dltriage" not in cell:
            waits_for_children = re.search(r"\bwait(3|4|id|pid)?\(", cell)
            self.failures.end_processes(but=None if waits_for_children else self.failures.fatal)

    def end_cell(self) -> None:
        self._turns.is_cell_running = False

    def open(self, investigation: Investigation, position: int | None, is_fatal: bool = False) -> None:
        held, self.unexplained = self.failures.add(investigation, position), None
        if is_fatal:
            self.failures.fatal = held
        view = self._show(held)
        self.failures.forget_erased({found.card_id for found in self._views})
        if self.settings.auto_rerun and investigation.report.suggested_rerun:
            self.rerun(view)

    def take_up_unexplained(self) -> None:
        """An error that got no card is one for an assistant all the same, unless an assert has killed the GPU."""
        if self.unexplained and not self.failures.fatal:
            self.failures.add(*self.unexplained)
        self.unexplained = None

    def recall(self, position: int | None, is_echo: bool) -> None:
        """The GPU's fault is the latest failure again after its cell, and after any CUDA error, which is its echo."""
        if (fatal := self.failures.fatal) is None:
            return
        runs = self._history.executions
        first, now = (Source("") if at is None else runs[at].source for at in (fatal.position, position))
        is_same_text = first is not now and bool(first.text) and first.text == now.text
        if not (is_echo or is_same_text):
            return
        self.failures.latest, self.explained = fatal, None
        if is_same_text or (first.cell_id and first.cell_id == now.cell_id):
            self._show(fatal)
        news = say(
            "dltriage: the GPU is still dead from the fault in In [{cell}]. `%dltriage` shows that card.",
            cell=first.cell or 0,
        )
        print(sentences(news, _before_restarting(fatal.investigation.report)))

    def close(self) -> None:
        self.end_cell()
        self.failures.end_processes()
        for view in self._views:
            view.retire()

    def reopen(self, settings: DLTriage) -> None:
        """After `%reload_ext`, which has closed them, or a setting that changes their buttons."""
        self.settings = settings
        for view in self._views:
            view.refresh()

    def show_explained(self, report: Report, is_unfolded: bool = False) -> None:
        from dltriage.shell.view import View

        if report is not self.explained:
            self.explained, self._explained_in = report, language()
        view = View(self._shell, report, None, self._buttons({"markdown": View.show_markdown}), self._explained_in)
        view.is_unfolded = is_unfolded
        self._add(view).show()

    def show_latest(self, is_unfolded: bool) -> None:
        if self.explained:
            self.show_explained(self.explained, is_unfolded)
            return
        view = self.new_view()
        view.is_unfolded = is_unfolded
        view.show()

    @property
    def language(self) -> str:
        """That of the latest card."""
        if self.explained:
            return self._explained_in
        return self.failures.latest.investigation.language if self.failures.latest else language()

    def markdown(self) -> str:
        return (self.explained or self.held().investigation.report).to_markdown()

    def new_view(self) -> View:
        from dltriage.shell.view import View

        held, self.explained = self.held(), None
        found = held.investigation
        return self._add(View(self._shell, found.report, held.id, self._buttons(self.actions), found.language))

    @property
    def assisting(self) -> Assisting:
        from dltriage.shell.assisting import Assisting

        return Assisting(self)

    @property
    def actions(self) -> Actions:
        from dltriage.shell.view import View

        return {
            "rerun": self.rerun,
            "verify": self.verify,
            "apply": self._show_patched_cells,
            "ask": lambda view: self.assisting.ask(view),
            "brief": lambda view: view.show_brief(self.assisting.brief(view)),
            "judge": lambda view, reply: self.assisting.judge_reply(view, reply),
            "repro": self.export,
            "markdown": View.show_markdown,
        }

    def rerun(self, view: View, seconds: float | None = None, device: str | None = None, full: bool = False) -> None:
        with self.working(view) as investigation:
            investigation.rerun(device, self.limits(seconds, full), view.progress, view.show)
        view.show()

    def check(self, fingerprints: FingerprintLog, device: str | None, seconds: float | None) -> None:
        from dltriage.workflow import investigate_training

        try:
            found = investigate_training(self._history, self._shell.user_ns, fingerprints)
        except UserError as nothing:
            print(f"dltriage: {nothing}")
            return
        self.unexplained = None
        self.failures.add(found, len(found.history.executions) - 1)
        self.rerun(self.new_view(), seconds, device)

    def verify(self, view: View, number: int = 1) -> None:
        with self.working(view) as investigation:
            investigation.verify(number, self.limits(), view.progress)
        view.show()

    def try_first(self, view: View, number: int) -> int:
        """The trial before Apply. It gives the patch's number afterwards, or raises UserError to stop there."""
        if not needs_trial(self.held(view).investigation.patch(number)):
            return number
        with self.working(view) as investigation:
            return number_after_trial(investigation, number, self.limits(), view.progress)

    def export(self, view: View, wish: Wish | None = None, seconds: float | None = None) -> None:
        from dltriage.export.exporting import Wish

        with self.working(view) as investigation:
            exported = investigation.export(wish or Wish(), self.limits(seconds), view.progress)
        view.tell(
            sentences(
                say("Wrote {path}. Read it before you share it.", path=_as_the_user_finds_it(exported.path)),
                *exported.told,
            )
        )
        if (colab := sys.modules.get("google.colab")) and not self._is_in_vscode:
            importlib.import_module(f"{colab.__name__}.files").download(exported.path)

    def apply(self, number: int | None) -> None:
        from IPython.display import display

        from dltriage.render import card, html, text

        report = self.held().investigation.report
        if number is None and card.has_rival_patches(report):
            raise UserError(sentences(report.findings[0].question, card.choosing_in_words(report)))
        patch, notes = self._patch(self.new_view(), 1 if number is None else number)
        for note in notes:
            print(f"dltriage: {note}")
        display(
            {"text/plain": text.render_patched_cells(patch), "text/html": html.render_patched_cells(patch)}, raw=True
        )
        if len(cells := [edit for edit in patch.edits if not edit.path]) == 1:
            self._shell.set_next_input(cells[0].after, replace=False)

    def _show_patched_cells(self, view: View, number: int) -> None:
        try:
            patch, notes = self._patch(view, number)
        except UserError:
            view.show_patched_cells(None)  # an earlier click may have left the old text
            raise
        view.show_patched_cells(patch)
        view.tell(sentences(*notes))

    def _patch(self, view: View, number: int) -> tuple[Patch, list[str]]:
        from dltriage.shell.newest import for_newest_text

        held = self.held(view)
        patch, told = held.investigation.patch(number), []
        for_newest_text(patch, self._history, held.position)  # one that no longer fits is not worth a trial
        if needs_trial(patch) and not any(patch is other for other in held.left_to_user):
            try:
                self.try_first(view, number)
            except Undecided as doubt:
                held.left_to_user.append(patch)
                raise UserError(not_applied_yet(str(doubt))) from None
            told = [say("The patch was tried first, and it mends the fault.")]
        patch, notes = for_newest_text(patch, self._history, held.position)
        return patch, [*told, *notes]

    def held(self, view: View | None = None) -> Held:
        held = self.failures.by_id.get(view.card_id or "") if view else self.failures.latest
        if held is None:
            raise UserError(say("dltriage has seen no failure that it knows yet."))
        return held

    def _show(self, held: Held) -> View:
        """Where it is on the page already, both places share one set of widgets."""
        view = next((found for found in self._views if found.card_id == held.id and found.is_shown), None)
        if view and hosts.updates_every_copy(self._shell):
            self.explained = None
            self._add(view).show_again(held.investigation.report)
        else:
            (view := self.new_view()).show()
        if held.investigation.report.restart_needed:
            self.failures.end_processes(but=held)
        if held.investigation.report.restart_needed or not self.failures.fatal:
            with contextlib.suppress(OSError):  # the rerun says so, if it is asked for
                held.investigation.prepare(self.limits())
        return view

    def _add(self, view: View) -> View:
        self._views.setdefault(view, set()).add(self._cell_id)
        return view

    def limits(self, seconds: float | None = None, full: bool = False) -> Limits:
        from dltriage.rerun.runner import Limits

        settings = self.settings
        most_bytes = int(settings.rerun_memory * 2**30) or None
        return Limits(seconds or settings.rerun_timeout, most_bytes, frozenset(settings.rerun_allow), full)

    @contextlib.contextmanager
    def working(self, view: View) -> Iterator[Investigation]:
        held = self.held(view)
        self.failures.end_processes(but=held)
        try:
            yield held.investigation
        finally:
            view.done()
            for other in self._views:
                if other.card_id == held.id:
                    other.refresh()

    def _buttons(self, actions: Actions) -> Actions:
        clicks = {name: functools.partial(self._clicked, action) for name, action in actions.items()}
        return dict(clicks) if self.settings.widgets else {}

    def _clicked(self, action: Callable[..., None], view: View, *numbers: int | str) -> None:
        if not self._turns.is_ours:
            view.wait()
            self._turns.later(lambda: self._clicked(action, view, *numbers))
            return
        with harmless(), speaking(view.language):
            view.done()
            try:
                action(view, *numbers)
            except UserError as error:
                view.tell(str(error))
        if getattr(action, "__name__", "") != "show_markdown":
            stopping.linger()


def _as_the_user_finds_it(path: str) -> str:
    """After `%cd`, a relative path no longer starts beside the notebook."""
    from dltriage.edits.places import starting_folder

    return path if os.getcwd() == starting_folder() else os.path.abspath(path)


def _before_restarting(report: Report) -> str:
    """A restart ends what the card can do."""
    if report.suggested_rerun:
        return say("Rerun it first, and then restart the kernel.")
    if report._patches:
        return say("Take its patch, and restart the kernel.")
    return say("Restart the kernel to go on.")
