"""Cut a draft down by trial. A cut stays only if the same finding comes back."""

from __future__ import annotations

import functools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, get_args

from dltriage.export import documents
from dltriage.export.code import Piece, mentions
from dltriage.export.data import FEW_ROWS, MOST_ROWS, DataFile
from dltriage.export.draft import Draft
from dltriage.export.made_up import Codes, Inventor, is_a_samples
from dltriage.export.strings import Search, doubtful_strings
from dltriage.export.trial import Outcome, Trials
from dltriage.messages import say

MANY_FILES = 10


@dataclass
class _Document:
    """A file's nested values. What passes for settings may hold a table, and so may a row."""

    content: Any
    runs: list[Any]
    fields: list[str]
    drafted: Callable[[Any], Draft]  # with other content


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
        for document in self._documents():
            self._cut_runs(document)
        self._allow(self._seconds / 2)
        for count in {len(file.rows) for file in self.draft.data if len(file.rows) > MOST_ROWS}:
            self._cut_rows(count, is_strict=False)
        self._cut_statements()
        self._allow(self._seconds)
        for at in range(len(self.draft.data)):
            self._cut_columns(at)
        for document in self._documents():
            self._cut_fields(document)
        for at in range(0 if makes_up_data else len(self.draft.data)):
            self._make_up_unnamed_columns(at)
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

        strings, deadline = doubtful_strings(self.draft, self.outcome.headline), time.monotonic() + seconds
        search = Search(strings, attempt, lambda: time.monotonic() < deadline)
        search.run()
        return search.untried

    def _allow(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _try(self, draft: Draft, doing: str, is_strict: bool = True, keeps_headline: bool = False) -> bool:
        if not self._has_time():
            return False
        outcome = self._trials.run(draft, doing, seconds=10 + 3 * self._trials.slowest)
        self._last = outcome
        if not outcome.is_same_error or outcome.files_changed or (is_strict and outcome.rule != self.outcome.rule):
            return False
        if keeps_headline and outcome.headline != self.outcome.headline:
            return False
        self.draft, self.outcome = draft, outcome
        return True

    def _cut_rows(self, count: int, is_strict: bool) -> None:
        """Files of the same length, such as features and labels, lose the same rows."""
        whole = {at: file for at, file in enumerate(self.draft.data) if len(file.rows) == count}

        def holds(rows: list[int]) -> bool:
            data = [whole[at].with_rows(rows) if at in whole else file for at, file in enumerate(self.draft.data)]
            return self._try(replace(self.draft, data=data), say("Trying {count} rows", count=len(rows)), is_strict)

        _fewest(list(range(count)), holds, self._has_time)

    def _with_file(self, at: int, file: DataFile) -> Draft:
        return replace(self.draft, data=[file if place == at else other for place, other in enumerate(self.draft.data)])

    def _unnamed(self, names: list[Any]) -> list[Any]:
        return [name for name in names if not (isinstance(name, str) and mentions(self.draft.all_code, name))]

    def _cut_columns(self, at: int) -> None:
        if self.draft.data[at].kind == "by key":  # its two columns are our own
            return
        unnamed = [column for column in self._unnamed(self.draft.data[at].columns) if isinstance(column, str)]
        for group in _together_then_singly(unnamed):
            file = self.draft.data[at]
            if set(group) < set(file.columns):
                self._try(self._with_file(at, file.without(set(group))), say("Leaving out columns"))

    def _make_up_unnamed_columns(self, at: int) -> None:
        """Where code counts a table's columns, one that it never reads has to stay, but its values do not."""
        inventor, file = Inventor(self.draft.all_code), self.draft.data[at]
        if file.kind != "csv" or len(file.columns) < 2 or len(file.rows) > MOST_ROWS:
            return
        for group in _together_then_singly(self._unnamed(file.columns)):
            file = before = self.draft.data[at]
            for column in (column for column in group if column not in before.made_up):
                file = inventor.in_column(file, column, keeps_codes="none")
            if file.rows != before.rows:
                self._try(self._with_file(at, file), say("Making up data"), keeps_headline=True)

    def _documents(self) -> Iterator[_Document]:
        for at, file in enumerate(self.draft.data):
            if len(file.rows) <= MOST_ROWS:
                inner = (run for row in file.rows for value in row.values() for run in documents.runs_in(value))
                tables = [run for run in inner if all(isinstance(item, dict) for item in documents.items_of(run))]
                columns = set(file.columns)
                fields = [field for field in documents.fields_in(file.rows) if field not in columns]
                yield _Document(file.rows, tables, fields, functools.partial(self._with_rows, at))
        for at, found in enumerate(self.draft.stand_ins):
            if content := found.settings and documents.loaded(found.name, found.settings):
                drafted = functools.partial(self._with_settings, at)
                yield _Document(content, documents.runs_in(content), documents.fields_in(content), drafted)

    def _with_rows(self, at: int, rows: list[Any]) -> Draft:
        return self._with_file(at, replace(self.draft.data[at], rows=rows))

    def _with_settings(self, at: int, content: Any) -> Draft:
        files, name = list(self.draft.stand_ins), self.draft.stand_ins[at].name
        told = say("`{name}` is embedded, without some of its records or their fields.", name=name)
        files[at] = replace(files[at], settings=documents.dumped(name, content), told=told)
        return replace(self.draft, stand_ins=files)

    def _cut_runs(self, document: _Document) -> None:
        """Runs of the same length lose the same items."""
        kept: dict[int, list[int]] = {}  # by that length

        def holds(count: int, items: list[int]) -> bool:
            cuts = kept | {count: items}
            content = documents.with_items(
                document.content, {id(run): cuts[len(run)] for run in document.runs if len(run) in cuts}
            )
            if has_held := self._try(document.drafted(content), say("Trying {count} rows", count=len(items))):
                kept[count] = items
            return has_held

        for count in sorted(set(map(len, document.runs)), reverse=True):
            _fewest(list(range(count)), functools.partial(holds, count), self._has_time)
            if len(left := kept.get(count, range(count))) > MOST_ROWS:  # it may be only their number that matters
                holds(count, [left[0]] * len(left))

    def _cut_fields(self, document: _Document) -> None:
        content = document.content
        for group in _together_then_singly(self._unnamed(document.fields)):
            if self._has_time() and (cut := documents.without_fields(content, group)) != content:
                content = cut if self._try(document.drafted(cut), say("Leaving out columns")) else content

    def _cut_files(self) -> None:
        for file in (*self.draft.data, *self.draft.stand_ins):
            data = [found for found in self.draft.data if found is not file]
            stand_ins = [found for found in self.draft.stand_ins if found is not file]
            self._try(replace(self.draft, data=data, stand_ins=stand_ins), say("Leaving out files"))

    def _cut_statements(self) -> None:
        tried: set[int] = set()
        while self._has_time():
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
            and not any(mentions(other.text, name) for name in piece.binds for other in pieces if other is not piece)
        ]

    def _without(self, pieces: list[Piece]) -> bool:
        left = [piece for piece in self.draft.pieces if not any(piece is gone for gone in pieces)]
        return self._try(replace(self.draft, pieces=left), say("Trying {count} statements", count=len(left)))

    def _make_up_data(self) -> None:
        code = self.draft.all_code
        inventor, doing = Inventor(code), say("Making up data")
        self._make_up_names(inventor, code, doing)
        for keeps_codes in get_args(Codes):
            for at, file in enumerate(self.draft.data):
                for column in (column for column in file.columns if column not in file.made_up):
                    self._try(self._with_file(at, inventor.in_column(self.draft.data[at], column, keeps_codes)), doing)
        may_lack_heads = re.search(r"header\s*=\s*None|names\s*=|csv\.reader|loadtxt|genfromtxt|\.split\(", code)
        for at, file in enumerate(self.draft.data):
            for column in file.columns if file.kind == "csv" and file.details["has_header"] else ():
                now = self.draft.data[at]
                if mentions(code, column) or self._try(self._with_file(at, inventor.in_head(now, column)), doing):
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
                    data[at] = inventor.in_column(data[at], column, keeps_codes="all")
        renamed = [found.renamed(names.get(found.name, found.name)) for found in draft.stand_ins]
        if names and not self._try(replace(draft, data=data, stand_ins=renamed), doing):
            self.draft = draft.without_files(set(names))


def _together_then_singly(items: list[Any]) -> Iterator[list[Any]]:
    yield from [items] * bool(items)
    yield from ([item] for item in items if len(items) > 1)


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
