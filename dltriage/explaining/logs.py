"""A log, or a notebook with saved errors -> Report."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

from dltriage.capture.logs.cells import read_notebook
from dltriage.capture.logs.decoding import PIECE, in_whole_lines
from dltriage.capture.logs.first_failure import candidates, is_echo
from dltriage.capture.logs.logged import Logged
from dltriage.capture.logs.notebook import failures_in_cells
from dltriage.capture.logs.reader import LogReader
from dltriage.causes.catalogue import built_in_rules
from dltriage.causes.logs.reading import best_reading
from dltriage.judge.ranking import judged
from dltriage.messages import UserError, listing, say
from dltriage.report import Error, Evidence, Report

_NOTEBOOK = re.compile(r'\ufeff?\s*\{\s*"(cells|metadata|nbformat|worksheets)')


def explain_pieces(pieces: Iterable[str], name: str) -> Report:
    built_in_rules()  # importing them registers the readers
    failures = _failures(pieces, name)
    in_order = candidates(failures)
    read = [(failure, reading) for failure in in_order if (reading := best_reading(failure))]
    sure = [pair for pair in read if pair[1].grounds or pair[0].kind != "exception"]
    if in_order and not is_echo(in_order[0]):  # an error that we do not know is still the cause of what follows it
        is_unknown = (
            not read or (read[0][0].kind != "exception" and in_order[0].kind == "exception") or is_echo(read[0][0])
        )
        if is_unknown and (not read or read[0][0].kind != "kill"):
            first = in_order[0]
            return Report(first.error, notes=[row.value for row in _ranks(first, failures)])
        sure = [pair for pair in sure if pair[0].kind == read[0][0].kind]
    if not read:
        return Report(in_order[0].error if in_order else Error("", ""))
    failure, reading = (sure or read)[0]
    [finding] = judged(reading)
    finding.evidence[:0] = _ranks(failure, failures)
    return Report(failure.error, findings=[finding])


def explain_text(text: str) -> Report:
    pieces = in_whole_lines(text[start : start + PIECE] for start in range(0, len(text), PIECE))
    return explain_pieces(pieces, say("The log"))


def _failures(pieces: Iterable[str], name: str) -> list[Logged]:
    pieces = iter(pieces)
    head = next(pieces, "")
    if _NOTEBOOK.match(head):
        return failures_in_cells(read_notebook(head + "".join(pieces), name).cells)
    reader = LogReader()
    failures = reader.read(itertools.chain([head], pieces))
    if not reader.has_text:
        raise UserError(say("{name} is empty.", name=name))
    return failures


def _ranks(first: Logged, failures: list[Logged]) -> list[Evidence]:
    if first.rank is None or is_echo(first):
        return []
    echoes = sorted(
        {failure.rank for failure in failures if is_echo(failure) and failure.rank not in (None, first.rank)},
        key=lambda rank: rank or 0,
    )
    text = say("Rank {rank} is the first in the log to fail.", rank=first.rank)
    if echoes:
        text = say(
            "Rank {rank} failed first. The other ranks' timeouts and disconnects ({others}) only follow from it.",
            rank=first.rank,
            others=listing(echoes),
        )
    return [Evidence(say("Ranks"), text)]
