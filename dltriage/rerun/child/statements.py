"""Run single statements of the history, in a namespace that looks like a notebook's."""

from __future__ import annotations
import __future__

import ast
import asyncio
import builtins
import copy
import importlib
import inspect
import linecache
import os
import re
import runpy
import shlex
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dltriage.history.log import History, replay_filename

BRIEF_ROUNDS = 2
_CUT = "__dltriage_cut__"


class _Shell:
    """What magics and `!` lines are translated to calls of. Only those that define names or set the stage act."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.user_ns = namespace

    def system(self, command: str) -> None:
        os.system(command)

    def getoutput(self, command: str, *_: object) -> list[str]:
        with os.popen(command) as output:
            return output.read().splitlines()

    def run_line_magic(self, name: str, line: str, *_: object) -> None:
        if name == "run" and (scripts := [word for word in shlex.split(line) if word.endswith(".py")]):
            names = runpy.run_path(scripts[0], self.user_ns, "__main__")
            self.user_ns.update({key: value for key, value in names.items() if not key.startswith("__")})

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name == "writefile":
            *flags, path = shlex.split(line)
            with open(path, "a" if flags else "w", encoding="utf-8") as file:
                file.write(body)
            importlib.invalidate_caches()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *args, **kwargs: None


class _WithoutGpuChecks(ast.NodeTransformer):
    """An assertion about the device is true in the real run, and says nothing about the fault."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        about_gpu = re.search(r"cuda|device_count", ast.unparse(node.test))
        return ast.copy_location(ast.Pass(), node) if about_gpu else node


class Interpreter:
    def __init__(self, history: History) -> None:
        self._history, self._flags = history, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.was_cut = False
        self.rewrite: Callable[[ast.Module, int], ast.Module] = lambda module, position: module
        self.hurry_of_a_loop: Callable[[], Callable[[], bool]] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        self.namespace = vars(main)
        shell = _Shell(self.namespace)
        self.namespace.update(__builtins__=builtins, get_ipython=lambda: shell, display=lambda *args, **kwargs: None)
        self.namespace[_CUT] = self._cut
        for position, execution in enumerate(history.executions):
            name, text = replay_filename(position), execution.source.text
            if execution.source.is_script:
                self.namespace["__file__"] = execution.source.path
                del self.namespace["get_ipython"], self.namespace["display"]
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
            if re.search(r"(?m)^from __future__ import .*annotations", text):
                self._flags |= __future__.annotations.compiler_flag

    def run(self, position: int, index: int, brief: bool = False) -> None:
        node = _WithoutGpuChecks().visit(copy.deepcopy(self._history.executions[position].source.tree.body[index]))
        self.was_cut = False
        module = self.rewrite(ast.Module([node], []), position)
        for loop in (
            ast.walk(node)
            if (brief or self.hurry_of_a_loop) and not isinstance(node, (ast.FunctionDef, ast.ClassDef))
            else ()
        ):
            if isinstance(loop, ast.For):
                loop.iter = ast.copy_location(
                    ast.Call(ast.Name(_CUT, ast.Load()), [loop.iter, ast.Constant(brief)], []), loop.iter
                )
        module = ast.fix_missing_locations(module)
        code = compile(module, replay_filename(position), "exec", flags=self._flags, dont_inherit=True)
        outcome = eval(code, self.namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(outcome)

    def _cut(self, rounds: Iterable[Any], brief: bool) -> Iterator[Any]:
        is_hurried = self.hurry_of_a_loop() if self.hurry_of_a_loop else lambda: False
        for number, item in enumerate(rounds, 1):
            yield item
            if number >= BRIEF_ROUNDS and (brief or is_hurried()):
                self.was_cut = True
                return
