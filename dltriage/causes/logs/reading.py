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
from dltriage.messages import say, shorten
from dltriage.mismatch.case import Case, origins_of
from dltriage.report import Confidence, Evidence, Finding, Origin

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
    is_guess: bool = False

    def finding(self, log: Logged) -> Finding:
        """Nothing is confirmed without live values."""
        frames = [frame.origin for frame in reversed(log.frames) if frame.is_users]
        origins = {(line.cell, line.path, line.line): line for line in (*self.origins, *frames)}
        evidence, check = [*self.evidence, *_where(log)], with_names(self.check, log)
        evidence += [Evidence(say("Check"), say("To settle it: `{code}`", code=check))] if check else []
        confidence: Confidence = "possible" if self.is_guess else "likely"
        return Finding(
            self.rule, confidence, self.headline, self.explanation, self.advice, evidence, list(origins.values())[:5]
        )


Reader = Callable[[Logged, re.Match[str]], Reading | None]
READERS: list[tuple[int, re.Pattern[str], Reader]] = []


def reads(wording: str, rank: int = 50) -> Callable[[Reader], Reader]:
    """Register a reader for the messages that match. Of those that answer, the highest rank wins."""

    def register(reader: Reader) -> Reader:
        READERS.append((rank, re.compile(wording), reader))
        return reader

    return register


class ProcessRule(Rule):
    """A failure of a whole process. Where another process lives to raise an error, only its text tells."""

    group = CAUSE
    rank = 97
    wording: ClassVar[str]

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if failure.is_device_assert or not re.search(self.wording, failure.error.message):
            return None
        log = Logged(type=failure.error.type, lines=[failure.error.message])
        log.source = lines_of(failure.history)
        reading = reading_of(log)
        finding = reading.finding(log) if reading and reading.rule == self.name else None
        if finding:
            finding.origins += origins_of([case.site])
        return finding


def lines_of(history: History) -> list[Origin]:
    """Of the latest cells, newest first."""
    return [
        Origin(run.source.cell, run.source.cell_id, run.source.path, number, line)
        for run in history.executions[:-50:-1]
        for number, line in enumerate(run.source.lines, 1)
    ]


def reading_of(log: Logged) -> Reading | None:
    text = log.text[:MOST_SEARCHED]
    for _, wording, reader in sorted(READERS, key=lambda entry: -entry[0]):
        if (found := wording.search(text)) and (reading := reader(log, found)):
            return reading
    return None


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
