"""What a rule makes of a logged failure, and the questions that the readers share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.names import with_names
from dltriage.causes.rule import CAUSE, Rule
from dltriage.history.log import History
from dltriage.judge.hypothesis import FITS, Grounds, Hypothesis, hypothesis
from dltriage.judge.ranking import best_of
from dltriage.messages import say, shorten
from dltriage.mismatch.case import MOST_ORIGINS, Case, origins_of
from dltriage.report import Evidence, Finding, Origin

MOST_SEARCHED = 100_000


@dataclass
class Reading:
    rule: str
    headline: str
    explanation: str
    advice: str = ""
    check: str = ""  # one line of code that would settle it; `$x` is the user's name for the role x
    origins: Sequence[Origin] = ()  # beside the frames
    evidence: Sequence[Evidence] = ()
    grounds: Grounds = FITS  # none for a guess

    def finding(self, log: Logged, quoted: int = 0) -> Hypothesis:
        frames = [frame.origin for frame in reversed(log.frames) if frame.is_users]
        origins = {(line.cell, line.path, line.line): line for line in (*self.origins, *frames)}
        evidence, check = [*self.evidence, *_where(log)], with_names(self.check, log)
        evidence += [Evidence(say("Check"), say("To settle it: `{code}`", code=check))] if check else []
        texts, lines = (self.headline, self.explanation, self.advice), list(origins.values())[:MOST_ORIGINS]
        return hypothesis(self.rule, *texts, evidence, lines, grounds=self.grounds, quoted=quoted)


Reader = Callable[[Logged, re.Match[str]], Reading | None]
READERS: list[tuple[re.Pattern[str], Reader]] = []


def reads(wording: str) -> Callable[[Reader], Reader]:
    """Register a reader for the messages that match."""

    def register(reader: Reader) -> Reader:
        READERS.append((re.compile(wording), reader))
        return reader

    return register


class ProcessRule(Rule):
    """A failure of a whole process. Where another process lives to raise an error, only its text tells."""

    group = CAUSE
    wording: ClassVar[str]

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if failure.is_device_assert or not re.search(self.wording, failure.error.message):
            return None
        log = Logged(type=failure.error.type, lines=[failure.error.message])
        log.source = lines_of(failure.history)
        found = best_reading(log)
        if found is None or found.rule != self.name:
            return None
        found.origins += origins_of([case.site])
        return found


def lines_of(history: History) -> list[Origin]:
    """Of the latest cells, newest first."""
    return [
        Origin(run.source.cell, run.source.cell_id, run.source.path, number, line)
        for run in history.executions[:-50:-1]
        for number, line in enumerate(run.source.lines, 1)
    ]


def best_reading(log: Logged) -> Hypothesis | None:
    """Every reader whose wording is in the log may speak."""
    text = log.text[:MOST_SEARCHED]
    matches = ((found, reader) for wording, reader in READERS if (found := wording.search(text)))
    return best_of(reading.finding(log, len(found[0])) for found, reader in matches if (reading := reader(log, found)))


def _where(log: Logged) -> list[Evidence]:
    if (site := log.site) is None:
        return []
    place = re.split(r"[/\\]", site.path)[-1] if site.path else say("In [{cell}]", cell=site.cell or " ")
    slots = {"function": site.function, "place": place, "line": site.line, "code": shorten(site.code, 100)}
    if log.in_worker and not any("worker" in frame.function for frame in log.frames[: log.frames.index(site)]):
        return [Evidence(say("Where"), say("In a DataLoader's worker, for the loop in {place} line {line}.", **slots))]
    if not site.code:
        return [Evidence(say("Where"), say("In `{function}`, {place} line {line}.", **slots))]
    return [Evidence(say("Where"), say("`{code}`, in `{function}`, {place} line {line}.", **slots))]
