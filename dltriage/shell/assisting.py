"""What a card does with an assistant, and with edits that come from outside."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from dltriage.assistant.asking import assistant_from
from dltriage.assistant.consultation import Consultation
from dltriage.assistant.reply import is_a_reply
from dltriage.edits.pasted import new_texts_in
from dltriage.history.source import Source
from dltriage.messages import UserError, listing, say
from dltriage.render.text import render_judgement
from dltriage.report import Report
from dltriage.rerun.runner import Limits
from dltriage.shell.failures import Held
from dltriage.shell.settings import DLTriage
from dltriage.shell.view import View
from dltriage.workflow import Investigation


class Desk(Protocol):
    """What it needs of a kernel's cards."""

    settings: DLTriage
    explained: Report | None

    def held(self, view: View | None = None) -> Held: ...
    def new_view(self) -> View: ...
    def limits(self, seconds: float | None = None) -> Limits: ...
    def working(self, view: View) -> AbstractContextManager[Investigation]: ...


class Assisting:
    def __init__(self, cards: Desk) -> None:
        self._cards = cards

    def judge(self, pasted: str, seconds: float | None) -> None:
        if is_a_reply(pasted):
            self.judge_reply(self._cards.new_view(), pasted, seconds)
            return
        found = self._cards.held().investigation
        pasted = self._consultation(None).restored(pasted)
        edits = [found.edit_of(cell, text) for cell, text in new_texts_in(pasted, found.history).items()]
        title = say("Your edit of {cells}", cells=listing(Source("", cell=edit.cell).name for edit in edits))
        view = self._cards.new_view()
        with self._cards.working(view):
            judgement = found.judge(edits, title, self._cards.limits(seconds), view.progress)
        print(render_judgement(title, judgement))
        if judgement.verdict == "mends":
            view.show()

    def judge_reply(self, view: View, reply: str, seconds: float | None = None) -> None:
        with self._cards.working(view):
            attempt = self._consultation(view).take(reply, self._cards.limits(seconds), view.progress)
        view.tell(f"{attempt.outcome}  [{attempt.judgement.verdict}]" if attempt.edits else attempt.outcome)
        view.show()

    def brief(self, view: View, reruns: bool = True) -> str:
        """It is worth most after the rerun, which is therefore made first."""
        with self._cards.working(view) as investigation:
            report = investigation.report
            if reruns and report.suggested_rerun and not report.reruns:
                investigation.rerun(None, self._cards.limits(), view.progress, view.refresh)
                if investigation.was_stopped:
                    raise UserError(say("Stopped, and nothing was sent."))
        return self._consultation(view).brief(self._cards.settings.brief_tokens)

    def save_brief(self, path: str, notebook: str) -> None:
        """For `dltriage run --agent`. The cells are numbered from the top, as that has run them."""
        if self._cards.explained is None:
            Path(path).write_text(self._consultation(None).brief(for_agent=notebook), "utf-8", "replace")

    def print_brief(self, reruns: bool = True) -> None:
        title = say("Copy this for an assistant, and paste its reply under `%%dltriage judge`.")
        if assistant := assistant_from(self._cards.settings.assistant):
            title = say("`%dltriage ask` sends this to {place}. Nothing has been sent.", place=assistant.place)
        print(f"dltriage: {title}\n\n{self.brief(self._cards.new_view(), reruns)}", end="")

    def ask(self, view: View) -> None:
        if (assistant := assistant_from(self._cards.settings.assistant)) is None:
            raise UserError(say("No assistant is set. See `DLTriage.assistant` in the manual."))

        def answer(prompt: str, number: int) -> str:
            view.progress(say("Asking {place}, round {number}", place=assistant.place, number=number))
            with view.interruptible():
                return assistant.ask(prompt)

        self.brief(view)
        consultation = self._consultation(view)
        try:
            with self._cards.working(view):
                outcome = consultation.ask(
                    answer, self._cards.settings.brief_tokens, self._cards.limits(), view.progress
                )
        except KeyboardInterrupt:
            outcome = say("Stopped.")
        except UserError as problem:
            outcome = str(problem)
        view.tell(outcome)
        view.show_sent(say("The last prompt for {place}", place=assistant.place), "".join(consultation.sent[-1:]))

    def _consultation(self, view: View | None) -> Consultation:
        held = self._cards.held(view)
        if held.consultation is None or held.consultation.found is not held.investigation:
            held.consultation = Consultation(held.investigation)
        return held.consultation
