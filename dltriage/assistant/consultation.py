"""Ask about one failure, judge each edit that comes back, and send back those that fail."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from dltriage.assistant.brief import TOKENS, Brief, Facts, brief_on
from dltriage.assistant.hiding import Hidden, without_data
from dltriage.assistant.reply import Reaching, Reply
from dltriage.history.source import Source
from dltriage.judge.outside import RULE, with_outside_edit, with_outside_words
from dltriage.judge.verdict import Judgement
from dltriage.messages import UserError, listing, say, sentences, shorten
from dltriage.render.card import clipped, no_finding_in_words
from dltriage.render.privacy import scrubbed
from dltriage.report import Edit, Finding, Patch
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import Limits
from dltriage.rerun.verdicts import record_verdict
from dltriage.workflow import Investigation

ROUNDS = 3
MOST_QUOTED = 6000  # characters of a reply that is sent back


@dataclass
class Attempt:
    reply: Reply
    edits: list[Edit]
    judgement: Judgement
    outcome: str  # in one line
    is_final: bool  # another round would bring nothing


class Consultation:
    def __init__(self, found: Investigation) -> None:
        self.found, self._hidden = found, Hidden()
        self._brief: Brief | None = None
        self.sent: list[str] = []  # every prompt of the latest `ask`, as it went

    def brief(self, tokens: int = TOKENS, for_agent: str = "") -> str:
        found = self.found
        facts = Facts(found.report, found.history, found.frames, found.namespace, found.edits_tried)
        self._brief = brief_on(facts, self._hidden, tokens, for_agent)
        return self._brief.text

    def restored(self, pasted: str) -> str:
        return self._hidden.restored(pasted)

    def ask(self, answer: Callable[[str, int], str], tokens: int, limits: Limits, progress: Progress) -> str:
        """`answer` is given a prompt and its round. Whatever has come is on the card, also if this raises."""
        prompt = brief = self.brief(tokens)
        attempts, self.sent = list[Attempt](), []
        try:
            for number in range(1, ROUNDS + 1):
                self.found.prepare(limits, for_a_trial=True)
                self.sent.append(prompt)
                attempts.append(attempt := self._attempt(Reply(answer(prompt, number)), limits, progress))
                if attempt.is_final:
                    break
                prompt = "\n".join([brief, *map(self._sent_back, attempts)])
        finally:
            self.found.close()
            self._show(attempts)
        return _best(attempts).outcome

    def take(self, pasted: str, limits: Limits, progress: Progress) -> Attempt:
        try:
            self._show([attempt := self._attempt(Reply(pasted), limits, progress)])
        finally:
            self.found.close()
        return attempt

    def _attempt(self, reply: Reply, limits: Limits, progress: Progress) -> Attempt:
        try:
            edits = reply.edits(self.found, self._hidden, self._brief.files if self._brief else {})
        except Reaching as refusal:
            outcome = sentences(say("The assistant gave an edit."), str(refusal))
            return Attempt(reply, [], Judgement("unsure", [str(refusal)]), outcome, False)
        except UserError as problem:
            outcome = sentences(say("The assistant's reply could not be used."), str(problem))
            return Attempt(reply, [], Judgement("unsure", [str(problem)]), outcome, False)
        judgement, was_run = self.found.trial_of(edits, limits, progress)
        judgement = replace(judgement, reasons=[without_data(reason, edits) for reason in judgement.reasons])
        lead = {
            "mends": say("The assistant's edit mends the fault."),
            "hides": say("The assistant's edit would only hide the error."),
            "fails": say("The assistant's edit does not work."),
            "unsure": say("The assistant's edit is neither proved nor refuted."),
        }[judgement.verdict]
        outcome = lead if judgement.verdict == "mends" else sentences(lead, *judgement.reasons[:2])
        return Attempt(
            reply, edits, judgement, outcome, judgement.verdict == "mends" or judgement.is_doubt or not was_run
        )

    def _sent_back(self, attempt: Attempt) -> str:
        reasons = scrubbed(attempt.outcome, self._brief.secrets if self._brief else None)
        again = say("Reply again in the same form. Start from the code above, as that edit was not applied.")
        quoted = clipped(attempt.reply.text.strip(), MOST_QUOTED)
        parts = {say("An earlier reply of yours"): quoted, say("The verdict on it"): sentences(reasons, again)}
        return "\n".join(f"## {title}\n{text}\n" for title, text in parts.items())

    def _show(self, attempts: list[Attempt]) -> None:
        if not attempts:
            return
        report, best = self.found.report, _best(attempts)
        report.findings = report.findings or [Finding(RULE, "possible", no_finding_in_words(report))]
        is_offered = bool(best.edits) and best.judgement.verdict in ("mends", "unsure")
        if is_offered:
            places = listing(Source("", cell=edit.cell, path=edit.path).name for edit in best.edits)
            patch = Patch(say("The assistant's edit of {places}", places=places), best.edits)
            record_verdict(patch, best.judgement)
            report.findings = with_outside_edit(report.findings, patch, best.judgement)
            self.found.place_patches()
            report.suggested_rerun = None  # it would put the rerun's findings in this one's place
        refused = [shorten(found.outcome, 400) for found in attempts if found is not best or not is_offered]
        with_outside_words(report.findings[0], best.reply.words, refused)


def _best(attempts: list[Attempt]) -> Attempt:
    return max(
        reversed(attempts),
        key=lambda found: (found.is_final, bool(found.edits) and found.judgement.verdict == "unsure"),
    )
