"""The record of a notebook's executions, in the order in which they really ran."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from dltriage.history.current_code import current_code_of
from dltriage.history.modules import ModuleTexts
from dltriage.history.source import FUNCTIONS, Function, Source, file_source, span_of

RandomStates = dict[str, Any]


@dataclass(eq=False)
class Execution:
    """One run of one cell. What ran before the extension was loaded is not `observed`: only its text is known."""

    source: Source
    observed: bool = True
    folder: str | None = None
    seconds: float = 0.0
    random_states: RandomStates = field(default_factory=dict)
    streams_used: frozenset[str] = frozenset()
    stopped_at: tuple[int, int] | None = None  # the line and column at which it raised
    interrupted: bool = False

    def has_run(self, position: tuple[int, int]) -> bool:
        return self.stopped_at is None or position <= self.stopped_at

    def statements(self) -> list[ast.stmt]:
        """The top-level statements that started. In a failed cell, the last of them did not finish."""
        return [statement for statement in self.source.tree.body if self.has_run(first_position(statement))]


def first_position(statement: ast.stmt) -> tuple[int, int]:
    decorators = getattr(statement, "decorator_list", None)
    return (decorators[0].lineno, 0) if decorators else span_of(statement)[:2]


def replay_filename(position: int) -> str:
    """The file name under which a rerun compiles the execution at `position`."""
    return f"<dltriage cell {position}>"


@dataclass
class History:
    executions: list[Execution] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # a script's `sys.argv`
    modules: ModuleTexts = field(default_factory=ModuleTexts)

    def source_of(self, code: CodeType, namespace: dict[str, Any]) -> Source | None:
        """The cell or file that `code` was compiled from. `namespace` is its globals."""
        name = code.co_filename
        if name.startswith("<dltriage cell "):
            return self.executions[int(name[:-1].rpartition(" ")[2])].source
        if name.startswith(("<timed ", "<magic-timeit")):
            return next((source for source in self._newest_first() if _is_timed_in(code, source)), None)
        if namespace.get("__name__") == "__main__" and namespace.get("__file__") != name:
            text = "".join(linecache.getlines(name)).strip()
            if not text:
                return None
            longest = max(text.split("\n"), key=lambda line: "get_ipython()" not in line and len(line))
            hint = "" if "get_ipython()" in longest else longest.strip()  # spares parsing every cell
            cells = (source for source in self._newest_first() if hint in source.text)
            return next((source for source in cells if source.parsed.executed.strip() == text), None)
        script = self.executions[0].source if self.executions else None
        return script if script and script.path == name else file_source(name)

    def function_of(self, code: CodeType, namespace: dict[str, Any]) -> tuple[Source, Function] | None:
        source = self.source_of(code, namespace)
        current = source and current_code_of(code, source)
        found = _functions(current, source) if source and current else []
        return (source, found[0]) if source and len(found) == 1 else None

    def position_of(self, source: Source) -> int | None:
        return next((at for at in reversed(range(len(self.executions))) if self.executions[at].source is source), None)

    def _newest_first(self) -> Iterator[Source]:
        return (execution.source for execution in reversed(self.executions))


def line_shift(code: CodeType, source: Source) -> int:
    return 0 if code.co_filename.startswith("<dltriage cell ") else source.parsed.line_shift


def _functions(code: CodeType, source: Source) -> list[Function]:
    line = code.co_firstlineno + line_shift(code, source)
    return [
        node
        for node in ast.walk(source.tree)
        if isinstance(node, FUNCTIONS)
        and getattr(node, "name", "<lambda>") == code.co_name
        and (node.lineno if isinstance(node, ast.Lambda) else first_position(node)[0]) == line
    ]


def _is_timed_in(code: CodeType, source: Source) -> bool:
    """Timed code has no file of its own, so a function in it is recognised by its name and line."""
    if "%time" not in source.text:
        return False
    return code.co_name.startswith("<") or code.co_name == "inner" or bool(_functions(code, source))
