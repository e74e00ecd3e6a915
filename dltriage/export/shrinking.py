"""Cut a draft down by trial. A cut stays only if the same finding comes back."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from dltriage.export.code import Piece
from dltriage.export.data import FEW_ROWS, MOST_ROWS, DataFile
from dltriage.export.draft import Draft
from dltriage.export.made_up import Inventor, is_a_samples
from dltriage.export.strings import Search, doubtful_strings
from dltriage.export.trial import Outcome, Trials
from dltriage.messages import say

MANY_FILES = 10


class Shrinker:
    def __init__(self, draft: Draft, outcome: Outcome, trials: Trials, seconds: float) -> None:
        self.draft, self.outcome, self._trials, self._seconds = draft, outcome, trials, seconds
        self._deadline, self._last = 0.0, outcome

    def shrink(self, makes_up_data: bool) -> None:
        """The data comes first, since only that is private."""
        self._allow(self._seconds)
        for count in {len(file.rows) for file in self.draft.data}:
            self._cut_rows(count, is_strict=True)
        self._allow(self._seconds / 2)
        for count in {len(file.rows) for file in self.draft.data if len(file.rows) > MOST_ROWS}:
            self._cut_rows(count, is_strict=False)
        self._cut_statements()
        self._allow(self._seconds)
        for at in range(len(self.draft.data)):
            self._cut_columns(at)
        if len(self.draft.stand_ins) < MANY_FILES:
            self._cut_files()
        if makes_up_data:
            self._deadline = float("inf")
            self._make_up_data()

    def leave_out_strings(self, seconds: float) -> dict[str, str]:
        """Those that there was no time to try are given back, with their blanks."""

        def attempt(blanks: dict[str, str]) -> str | None:
            self._deadline = float("inf")  # the search keeps the time, as it must know what was not tried
            return (
                None
                if self._try(replace(self.draft, blanks=blanks), say("Leaving out strings"))
                else self._last.message
            )

        deadline = time.monotonic() + seconds
        search = Search(doubtful_strings(self.draft), attempt, lambda: time.monotonic() < deadline)
        search.run()
        return search.untried

    def _allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _try(self, draft: Draft, doing: str, is_strict: bool = True) -> bool:
        if time.monotonic() > self._deadline:
            return False
        outcome = self._trials.run(draft, doing, seconds=10 + 3 * self._trials.slowest)
        self._last = outcome
        if not outcome.is_same_error or outcome.files_changed or (is_strict and outcome.rule != self.outcome.rule):
            return False
        self.draft, self.outcome = draft, outcome
        return True

    def _cut_rows(self, count: int, is_strict: bool) -> None:
        """Files of the same length, such as features and labels, lose the same rows."""
        whole = {at: file for at, file in enumerate(self.draft.data) if len(file.rows) == count}

        def holds(rows: list[int]) -> bool:
            data = [whole[at].with_rows(rows) if at in whole else file for at, file in enumerate(self.draft.data)]
            return self._try(replace(self.draft, data=data), say("Trying {count} rows", count=len(rows)), is_strict)

        _fewest(list(range(count)), holds, lambda: time.monotonic() < self._deadline)

    def _with_file(self, at: int, file: DataFile) -> Draft:
        return replace(self.draft, data=[file if place == at else other for place, other in enumerate(self.draft.data)])

    def _cut_columns(self, at: int) -> None:
        code, columns = "\n".join([*self.draft.code, *self.draft.modules.values()]), self.draft.data[at].columns
        unnamed = [column for column in columns if isinstance(column, str) and not _mentions(code, column)]
        if self.draft.data[at].kind == "by key":  # its two columns are our own
            return
        for group in (unnamed, *([column] for column in unnamed if len(unnamed) > 1)):
            file = self.draft.data[at]
            if group and set(group) < set(file.columns):
                self._try(self._with_file(at, file.without(set(group))), say("Leaving out columns"))

    def _cut_files(self) -> None:
        for file in (*self.draft.data, *self.draft.stand_ins):
            data = [found for found in self.draft.data if found is not file]
            stand_ins = [found for found in self.draft.stand_ins if found is not file]
            self._try(replace(self.draft, data=data, stand_ins=stand_ins), say("Leaving out files"))

    def _cut_statements(self) -> None:
        tried: set[int] = set()
        while time.monotonic() < self._deadline:
            loose = [piece for piece in self._loose() if id(piece) not in tried]
            if not loose:
                return
            if len(loose) == 1 or not self._without(loose):
                for piece in reversed(loose):
                    tried.add(id(piece))
                    self._without([piece])

    def _loose(self) -> list[Piece]:
        """Those that bind no name which another mentions."""
        *earlier, _ = pieces = self.draft.pieces
        return [
            piece
            for piece in earlier
            if not piece.is_fixed
            and not any(_mentions(other.text, name) for name in piece.binds for other in pieces if other is not piece)
        ]

    def _without(self, pieces: list[Piece]) -> bool:
        left = [piece for piece in self.draft.pieces if not any(piece is gone for gone in pieces)]
        return self._try(replace(self.draft, pieces=left), say("Trying {count} statements", count=len(left)))

    def _make_up_data(self) -> None:
        code = "\n".join([*self.draft.code, *self.draft.modules.values()])
        inventor, doing = Inventor(code), say("Making up data")
        self._make_up_names(inventor, code, doing)
        for keeps_codes in (False, True):
            for at, file in enumerate(self.draft.data):
                for column in (column for column in file.columns if column not in file.made_up):
                    self._try(self._with_file(at, inventor.in_column(self.draft.data[at], column, keeps_codes)), doing)
        may_lack_heads = re.search(r"header\s*=\s*None|names\s*=|csv\.reader|loadtxt|genfromtxt|\.split\(", code)
        for at, file in enumerate(self.draft.data):
            for column in file.columns if file.kind == "csv" and file.details["has_header"] else ():
                now = self.draft.data[at]
                if _mentions(code, column) or self._try(self._with_file(at, inventor.in_head(now, column)), doing):
                    continue
                if may_lack_heads:  # a real value would stay, so the file does not count as made up
                    self.draft = self._with_file(at, replace(now, made_up=now.made_up - {column}))

    def _make_up_names(self, inventor: Inventor, code: str, doing: str) -> None:
        """Where each sample has a file, its name and folder tell who is in it. Columns that name it change too."""
        draft = self.draft
        names = {name: inventor.in_name(name) for name in draft.file_names if is_a_samples(name, code)}
        parts = {part for name in names for part in (*PurePath(name).parts, PurePath(name).stem)}
        data = [replace(file, name=names.get(file.name, file.name)) for file in draft.data]
        for at, file in enumerate(draft.data):
            for column in file.columns:
                if any(PurePath(str(row.get(column))).name in parts for row in file.rows):
                    data[at] = inventor.in_column(data[at], column, keeps_codes=True)
        renamed = [found.renamed(names.get(found.name, found.name)) for found in draft.stand_ins]
        if names and not self._try(replace(draft, data=data, stand_ins=renamed), doing):
            self.draft = draft.without_files(set(names))


def _mentions(code: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code) is not None


def _fewest(items: list[int], holds: Callable[[list[int]], bool], has_time: Callable[[], bool]) -> None:
    """Take out ever smaller runs of items, as long as it still holds."""
    size = (len(items) + 1) // 2
    while size and len(items) > FEW_ROWS and has_time():
        start = (len(items) - 1) // size * size
        while start >= 0 and len(items) > FEW_ROWS and has_time():
            rest = items[:start] + items[start + size :]
            if len(rest) >= FEW_ROWS // 2 and holds(rest):
                items = rest
            start -= size
        size //= 2
