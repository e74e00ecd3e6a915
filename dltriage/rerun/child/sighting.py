"""Replay the failure from its source, and note what each of the user's expressions gave on the way."""

from __future__ import annotations

import ast
import builtins
import contextlib
import difflib
import importlib.machinery
import itertools
import os
import re
import sys
from collections import Counter, deque
from typing import Any, TypeVar

from dltriage.causes.repairs.leads import FailingTurn, Sightings
from dltriage.history import syntax
from dltriage.history.frames import frames_of
from dltriage.history.source import Source, file_source, is_user_file
from dltriage.history.spots import Spot, spot_of, unit_of
from dltriage.messages import shorten
from dltriage.probes.errors import traceback_of
from dltriage.probes.objects import UNKNOWN, is_a
from dltriage.probes.odd_ones import Look, form_of, odd_ones_in
from dltriage.probes.spread import spread_of
from dltriage.probes.summary import parameters_of, summary_of
from dltriage.probes.tables import RepeatedKeys, misreadings_in, repeated_keys
from dltriage.probes.tensors import is_tensor
from dltriage.rerun.child.fitting import forms_that_fit, operands_of, variables_that_fit
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.replay import PlainReplay
from dltriage.rerun.job import Action, Job, Result
from dltriage.rerun.protection.wrapping import wrap, wrap_when_imported

T = TypeVar("T")
MOST_LOOKS = 8  # at one expression. A tensor is looked at each time, as the last batch may be the odd one.
MOST_MEASURES = 2000
MOST_RECENT = 60
LEAST_TURNS, MOST_TURNS, MOST_ROWS_AS_TEXT = 3, 1_000_000, 20_000
_DATA_FILE = re.compile(r"(?!/(?:dev|proc|sys)/)[^\n]{1,300}\.(?!pyc?$)[a-zA-Z]\w{1,6}")
_READ_OTHERWISE = {"chunksize", "converters", "iterator", "na_filter"}
_NAME = "__dltriage_saw__"


class SightingReplay(PlainReplay):
    def __init__(self, job: Job, data: str, progress: Progress) -> None:
        super().__init__(job, data, progress)
        self._found, self._spots, self._counts = Sightings(), list[Spot](), Counter[int]()
        assert job.sights is not None
        self._leads, self._moments = job.sights, itertools.count()
        self._columns = {link.spot: link.column for link in job.sights.chain}
        self._names: dict[int, str] = {}  # of the spots that are variables or calls
        self._latest: deque[Spot] = deque(maxlen=MOST_RECENT)
        self._site: tuple[Source, ast.AST] | None = None
        self._operands: dict[Spot, Any] = {}  # of the failing expression, with their last values
        self.interpreter.rewrite = lambda tree, at: self._rewritten(tree, job.history.executions[at].source)
        setattr(builtins, _NAME, self._saw)
        wrap(importlib.machinery.SourceFileLoader, "get_code", self._module_code)
        self._repeated: RepeatedKeys | None = None  # of the merge that has just run
        self._seen_when_it_worked = 0
        self._looks: dict[Spot, list[Look]] = {}
        self._file, self._turns = (
            "",
            list[str](),
        )  # the file opened last, now and at each turn of the failing expression
        self._as_written: Any = None  # the table that has just been read, with every cell as text
        sys.addaudithook(self._note_file)
        wrap_when_imported("pandas", "read_csv", self._read)
        for name in ("merge", "DataFrame.merge"):
            wrap_when_imported("pandas", name, self._merge)

    def run(self) -> Result:
        result = super().run()
        result.sightings = self._found
        return result

    def _judge(self, action: Action, error: BaseException) -> Result:
        result = super()._judge(action, error)
        self.progress.stop_counting()
        self._found.latest = list(self._latest)
        early = set(itertools.islice(self._found.summaries, self._seen_when_it_worked))
        self._found.worked = early.intersection(self._spots[at] for at, count in self._counts.items() if count > 1)
        odd_ones = ((spot, odd_ones_in(looks)) for spot, looks in self._looks.items())
        self._found.odd_ones = {spot: found for spot, found in odd_ones if found}
        self._found.failing_turn = self._failing_turn()
        if isinstance(error, AttributeError) and error.name:
            self._found.nearest[error.name] = difflib.get_close_matches(error.name, dir(error.obj), 3)
        if self._site and action is self.job.actions[-1]:
            source, node = self._site
            values = [self._operands[spot_of(source, part)] for part in operands_of(node)]
            self._found.fitting = forms_that_fit(node, values, self._is_computed)
            for frame in [at for at in frames_of(traceback_of(error), self.job.history) if at.is_users][-1:]:
                found = variables_that_fit(node, values, frame.locals).items()
                self._found.fitting_variables = {spot_of(source, operand): names for operand, names in found}
        return result

    def _failing_turn(self) -> FailingTurn | None:
        files = [*self._turns, self._file]
        if self._site is None or len(files) < LEAST_TURNS:
            return None
        source, node = self._site
        given = {source.segment(part): self._operands[spot_of(source, part)] for part in operands_of(node)}
        is_of_tensors = any(map(is_tensor, given.values()))
        file = "" if is_of_tensors and len(set(files)) == 1 else self._file
        texts = ((code, shorten(repr(value), 60)) for code, value in given.items() if type(value) is str and file)
        in_file = len(list(itertools.takewhile(self._file.__eq__, reversed(files))))
        return FailingTurn(len(files), file, in_file, next(texts, None))

    def _note_file(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(path := arguments[0], (str, os.PathLike)):
            self._take_for_the_file(os.fspath(path))

    def _take_for_the_file(self, path: object) -> None:
        if isinstance(path, str) and _DATA_FILE.fullmatch(path) and is_user_file(f"{os.path.abspath(path)}.py"):
            self._file = shorten(path.removeprefix(os.path.join(os.getcwd(), "")), 100)

    def _rewritten(self, tree: ast.Module, source: Source) -> ast.Module:
        site = self._leads.site
        if site and self._site is None and site.unit == unit_of(source) and (node := source.node_at(site.span)):
            self._site = source, node
            self._operands = {spot_of(source, part): UNKNOWN for part in operands_of(node)}
        return ast.fix_missing_locations(_Wrapper(source, self._spots, self._names).visit(tree))  # type: ignore[no-any-return]

    def _module_code(self, original: Any, loader: Any, name: str) -> Any:
        source = file_source(path) if is_user_file(path := os.path.abspath(loader.path)) else None
        if source is None or not source.tree.body:
            return original(loader, name)
        self._found.modules[path] = source
        return compile(self._rewritten(ast.parse(source.text), source), loader.path, "exec", dont_inherit=True)

    def _saw(self, number: int, value: T, is_callee: bool = False) -> T:
        self._counts[number] += 1
        spot, count = self._spots[number], self._counts[number]
        self._latest.appendleft(spot)
        if spot in self._operands:
            self._operands[spot] = value
        try:
            if count <= MOST_LOOKS or is_tensor(value):
                self._found.summaries[spot] = summary_of(value, self._is_computed)
            if count == 1 and number in self._names:
                self._note_first(spot, self._names[number], value)
            if spot == self._leads.site:
                self._seen_when_it_worked = len(self._found.summaries)
                self._turns += [self._file] * (count <= MOST_TURNS)
            if isinstance(value, str) and _DATA_FILE.fullmatch(value) and os.path.isfile(value):
                self._take_for_the_file(value)  # native readers open it unseen
            if (
                count <= MOST_MEASURES
                and (form := form_of(value))
                and not (is_tensor(value) and self._is_computed(value))
            ):
                self._looks.setdefault(spot, []).append(Look(form, self._file))
            if is_callee and count == 1:
                self._found.parameters[spot] = parameters_of(value)
            if count <= MOST_MEASURES and (spot in self._columns or self._leads.is_about_nan):
                self._measure(spot, value)
        except Exception:  # that a value cannot be read must not pass for an error of the user's code
            if os.environ.get("DLTRIAGE_DEBUG"):
                raise
        return value

    def _note_first(self, spot: Spot, name: str, value: Any) -> None:
        if spot.kind == "Name" and is_tensor(value):
            self._found.first_shapes.setdefault(name, self._found.summaries[spot].shape)
        elif name in ("read_csv", "read_table") and is_a(value, "pandas.DataFrame"):
            code = "\n".join(execution.source.text for execution in self.job.history.executions)
            named = {name for name in value.columns if str(name) in code}
            self._found.misreadings[spot] = list(misreadings_in(value, named, self._as_written))
        elif name == "merge" and spot.kind == "Call" and self._repeated:
            self._found.repeated[spot], self._repeated = self._repeated, None

    def _read(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._as_written = None
        if args and isinstance(args[0], (str, os.PathLike)) and not kwargs.keys() & _READ_OTHERWISE:
            with contextlib.suppress(Exception):
                self._as_written = original(*args, **kwargs, dtype=str, keep_default_na=False, nrows=MOST_ROWS_AS_TEXT)
        return original(*args, **kwargs)

    def _merge(self, original: Any, /, left: Any, right: Any, *args: Any, **kwargs: Any) -> Any:
        self._repeated = None
        with contextlib.suppress(Exception):  # such as a merge on the index
            keys = kwargs.get("on") or kwargs.get("right_on") or next(iter(args[1:]), None)
            self._repeated = None if kwargs.get("right_index") else repeated_keys(left, right, keys)
        return original(left, right, *args, **kwargs)

    def _is_computed(self, tensor: Any) -> bool:
        return self.job.failure.framework == "torch" and self.watch.is_made_up(tensor)

    def _measure(self, spot: Spot, value: Any) -> None:
        is_made_up = self.watch.scan and is_tensor(value) and self._is_computed(value)
        if not is_made_up and (found := spread_of(value, self._columns.get(spot), self._leads.offenders)):
            found.moment = next(self._moments)
            self._found.spreads.setdefault(spot, found).add(found)


class _Wrapper(ast.NodeTransformer):
    def __init__(self, source: Source, spots: list[Spot], names: dict[int, str]) -> None:
        self._source, self._spots, self._names = source, spots, names
        self._callees: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.arg, ast.pattern, ast.Constant)):
            return node
        if isinstance(node, ast.AnnAssign):  # its annotation may be kept as text
            node.value = node.value and self.visit(node.value)
            return node
        self._callees |= {node.func} if isinstance(node, ast.Call) else set()
        name = syntax.callee_name(node) or getattr(node, "id", "")
        self.generic_visit(node)
        if isinstance(node, (ast.For, ast.FunctionDef)):
            self._look_at_what_it_binds(node)
        is_read = isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        parts = (node, *getattr(node, "elts", ()))
        if not is_read or isinstance(node, (ast.Starred, ast.FormattedValue, ast.JoinedStr)):
            return node
        if any(isinstance(part, ast.Slice) for part in parts):
            return node
        return self._look(node, node, name)

    def _look(self, at: ast.AST, value: Any, name: str) -> ast.Call:
        self._names |= {len(self._spots): name} if name else {}
        self._spots.append(spot_of(self._source, at))
        given = [ast.Constant(len(self._spots) - 1), value, ast.Constant(at in self._callees)]
        return ast.copy_location(ast.Call(ast.Name(_NAME, ast.Load()), given, []), at)

    def _look_at_what_it_binds(self, node: ast.For | ast.FunctionDef) -> None:
        """One that is never read may be the very one that was meant."""
        bound: list[tuple[ast.AST, str]]
        if isinstance(node, ast.For):
            names = (part for part in ast.walk(node.target) if isinstance(part, ast.Name))
            bound = [(name, name.id) for name in names if isinstance(name.ctx, ast.Store)]
        else:
            bound = [(part, part.arg) for part in (*node.args.args, *node.args.kwonlyargs)]
        after_docstring = int(isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None)
        looks = [ast.Expr(self._look(at, ast.Name(name, ast.Load()), name)) for at, name in bound]
        node.body[after_docstring:after_docstring] = looks
