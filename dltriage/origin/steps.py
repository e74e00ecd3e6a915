"""The places that a value passed through, and the trail that they form."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.history.log import History
from dltriage.history.source import Function, Source, span_of
from dltriage.messages import shorten
from dltriage.origin.paths import Path, Selector
from dltriage.origin.writes import Write, writes_in
from dltriage.probes.evaluate import evaluate, item
from dltriage.probes.objects import UNKNOWN, attribute, is_a
from dltriage.report import Origin

# For a function that a library calls: given a parameter's step and position, the steps that feed it.
Feed = Callable[["Step", int], Iterable["Step"]]


@dataclass(frozen=True, eq=False)
class Scope:
    """One activation of a function, or the top level of a cell or file."""

    source: Source
    function: Function | None
    history: History
    globals: Mapping[str, Any]
    anchor: tuple[Source, ast.AST] | None = None  # the top-level code that was running; None for the failure itself
    frame: Frame | None = None
    locals: Mapping[str, Any] = field(default_factory=dict)
    call: Step | None = None  # the call by which the walk entered the function
    receiver: Step | None = None  # what `self` is
    owner: Any = UNKNOWN  # and its live value
    feed: Feed | None = None
    partial: Step | None = None  # the `functools.partial` call that gave some of the arguments
    outer: Scope | None = None
    picks: tuple[tuple[ast.AST, Selector], ...] = ()  # which element each comprehension is followed for

    def lookup(self, name: str, at: ast.AST) -> Any:
        """The value that `name` had at a place, if it still has it."""
        if comprehension_binding(self.source, at, name):
            return self.locals.get(name, UNKNOWN)
        if self.function is None:
            found = self.locals.get(name, self.globals.get(name, vars(builtins).get(name, UNKNOWN)))
            return UNKNOWN if self._rebound_after(name, at) else found
        if name in self.locals:
            return UNKNOWN if self._rebound_after(name, at) else self.locals[name]
        writes = [write for write in writes_in(self.function, name) if write.replaces and not write.into]
        if name in syntax.all_parameters(self.function):
            return UNKNOWN if any(write.after <= span_of(at)[:2] for write in writes) else self._argument(name)
        if writes:
            only = writes[0]
            simple = len(writes) == 1 and not only.select and only.after <= span_of(at)[:2]
            return self.evaluate(only.value) if simple else UNKNOWN
        if self.outer and self.outer.function:
            return self.outer.lookup(name, self.function)
        return self.globals.get(name, vars(builtins).get(name, UNKNOWN))

    @property
    def variables(self) -> Mapping[str, Any]:
        """As they are now, which need not be as they were at any one place."""
        return self.locals or self.globals

    def evaluate(self, node: ast.AST) -> Any:
        return evaluate(node, lambda name: self.lookup(name, node))

    @property
    def is_method(self) -> bool:
        if self.function is None or not (parameters := syntax.positional_parameters(self.function)):
            return False
        is_in_class = isinstance(self.function, ast.FunctionDef) and isinstance(
            self.source.parent(self.function), ast.ClassDef
        )
        return (
            parameters[0] in ("self", "cls")
            or self.tensor_called_on is not None
            or (is_in_class and not getattr(self.function, "decorator_list", None))
        )

    @functools.cached_property
    def tensor_called_on(self) -> tuple[Frame, ast.expr] | None:
        """Paddle's and OneFlow's tensors have plain functions for methods."""
        caller = self.frame.caller if self.frame and self.frame.package in ("oneflow", "paddle") else None
        while caller and not caller.is_users and caller.code.co_flags & inspect.CO_VARARGS:
            caller = caller.caller
        match caller.node if caller and caller.is_users else None:
            case ast.Call(ast.Attribute(owner, name)) if caller and name == getattr(self.function, "name", ""):
                root = caller.locals.get(syntax.root_name(owner), caller.globals.get(syntax.root_name(owner)))
                is_path = not any(isinstance(part, ast.Call) for part in ast.walk(owner))
                return None if is_path and is_a(root, "builtins.module") else (caller, owner)
        return None

    def _argument(self, name: str) -> Any:
        assert self.function is not None
        parameters = syntax.positional_parameters(self.function)
        if self.is_method and name == parameters[0]:
            return self.owner
        if self.partial and isinstance(self.partial.node, ast.Call):
            given = syntax.argument(self.partial.node, None, name)
            return UNKNOWN if given is None else self.partial.scope.evaluate(given)
        if self.call is None or not isinstance(self.call.node, ast.Call):
            return UNKNOWN
        position = parameters.index(name) - self.is_method if name in parameters else None
        given = syntax.argument(self.call.node, position, name)
        return UNKNOWN if given is None else self.call.scope.evaluate(given)

    def _rebound_after(self, name: str, at: ast.AST) -> bool:
        start = span_of(at)[:2]
        later = [write for write in writes_in(self.function or self.source.tree, name) if write.after > start]
        position = None if self.function else self.history.position_of(self.source)
        if position is None:
            stop = self.frame.span[:2] if self.frame and self.frame.span else None
            return any(_rebinds(write) and (stop is None or write.after <= stop) for write in later)
        for execution in self.history.executions[position:]:
            if execution.source is not self.source:
                later = writes_in(execution.source.tree, name) if name in execution.source.text else []
            if any(_rebinds(write) and execution.has_run(write.after) for write in later):
                return True
        return False


def _rebinds(write: Write) -> bool:
    moves = syntax.callee_name(write.value) in ("to", "cuda", "cpu") and syntax.root_name(write.value) == write.name
    return write.replaces and not write.into and not moves and not isinstance(write.value, ast.alias)


def comprehension_binding(
    source: Source, at: ast.AST, name: str
) -> tuple[syntax.Comprehension, ast.comprehension] | None:
    """The comprehension around `at`, and its clause, that binds `name`."""
    inner = at
    for outer in source.ancestors(at):
        if isinstance(outer, syntax.COMPREHENSIONS):
            clauses = outer.generators
            if isinstance(inner, ast.comprehension):
                in_iter = any(node is at for node in ast.walk(inner.iter))
                clauses = clauses[: clauses.index(inner) + (not in_iter)]
            for clause in reversed(clauses):
                if name in syntax.names_in(clause.target):
                    return outer, clause
        inner = outer
    return None


@dataclass(eq=False)
class Step:
    """The part `path` of the value of `node`."""

    node: ast.AST
    scope: Scope
    path: Path = ()
    parent: Step | None = None
    write: Write | None = None  # how this value got into the variable of the parent step
    children: list[Step] = field(default_factory=list)  # without those that the walk had already met
    is_end: bool = True

    def to(self, node: ast.AST, path: Path | None = None, scope: Scope | None = None) -> Step:
        return Step(node, scope or self.scope, self.path if path is None else path, self)

    @property
    def source(self) -> Source:
        return self.scope.source

    @property
    def text(self) -> str:
        return self.source.segment(self.node)

    @property
    def brief(self) -> str:
        return shorten(self.text, 48)

    @property
    def origin(self) -> Origin:
        return self.source.origin(self.node)

    @property
    def order(self) -> tuple[int, int]:
        """Sorts steps by their cells and lines."""
        return self.source.cell or 0, self.origin.line

    @property
    def callee_name(self) -> str:
        return syntax.callee_name(self.node)

    @property
    def receiver(self) -> Step | None:
        """`x` in `x.to(device)`."""
        function = getattr(self.node, "func", None)
        return Step(function.value, self.scope) if isinstance(function, ast.Attribute) else None

    @property
    def arguments(self) -> list[Step]:
        """The positional arguments of a call; none for anything else."""
        return [Step(node, self.scope) for node in self.node.args] if isinstance(self.node, ast.Call) else []

    @property
    def target(self) -> ast.AST | None:
        """What this value is assigned to."""
        return self.write.target if self.write else None

    @property
    def stored_by(self) -> str:
        """The method that put this value into a collection, such as `append`."""
        return syntax.callee_name(self.write.node) if self.write else ""

    @property
    def number(self) -> int | float | None:
        return syntax.number(self.node)

    def equals(self, number: int) -> bool:
        return (type(self.value) is int or is_a(self.value, "numpy.integer")) and self.value == number

    @functools.cached_property
    def value(self) -> Any:
        """The live value of the whole expression, or UNKNOWN."""
        found = self.scope.evaluate(self.node)
        write, parent = self.write, self.parent
        if found is not UNKNOWN or write is None or parent is None or not write.replaces or write.select:
            return found
        if any(sibling.write and sibling is not self and sibling.write.replaces for sibling in parent.children):
            return UNKNOWN
        return select(parent.value, write.into)

    @functools.cached_property
    def content(self) -> Any:
        """The live value of the followed part, where the path leads to a single one."""
        return select(
            self.value, tuple(part for part in self.path if part is not ...) if self._is_column else self.path
        )

    @property
    def _is_column(self) -> bool:
        return all(not isinstance(part, int) for part in self.path)

    @functools.cached_property
    def callee(self) -> Any:
        return self.scope.evaluate(self.node.func) if isinstance(self.node, ast.Call) else UNKNOWN

    def route(self) -> Iterator[Step]:
        """This step and those between it and the start of the trail."""
        step: Step | None = self
        while step:
            yield step
            step = step.parent

    def upstream(self) -> Iterator[Step]:
        waiting = [self]
        for step in waiting:
            yield step
            waiting.extend(step.children)

    @property
    def variable(self) -> str | None:
        """The name that the user gave to this value: its variable, key or keyword."""
        holder = self.source.parent(self.node)
        if isinstance(holder, ast.keyword):
            return holder.arg
        if isinstance(holder, ast.Dict) and self.node in holder.values:
            return syntax.string(holder.keys[holder.values.index(self.node)])
        if isinstance(holder, (ast.Assign, ast.AnnAssign)):
            target = holder.targets[0] if isinstance(holder, ast.Assign) else holder.target
            return self.source.segment(target)
        return self.source.segment(self.write.target) if self.write and self.write.target else None


def select(value: Any, path: Path) -> Any:
    for selector in path:
        if value is UNKNOWN or selector is ... or type(value) is str:
            return UNKNOWN
        found = item(value, selector)
        if found is UNKNOWN and isinstance(selector, str):
            found = item(value, "label") if selector == "labels" else UNKNOWN
            found = attribute(value, selector) if found is UNKNOWN else found
        value = found
    return value


@dataclass
class Trail:
    """Every step found, nearest to the start first. Iterating gives those in the user's code."""

    steps: list[Step] = field(default_factory=list)

    def __iter__(self) -> Iterator[Step]:
        return (step for step in self.steps if step.source.is_users)

    @property
    def first(self) -> Step | None:
        return next((step for step in self if not isinstance(step.node, ast.arg)), None)

    @property
    def given(self) -> Step | None:
        """The first step, if it is an expression for the value itself, and not for something that holds it."""
        first = self.first
        return first if first and not first.path and isinstance(first.node, ast.expr) else None

    def calls(self, *names: str) -> list[Step]:
        return unique(step for step in self if step.callee_name in names)

    def literals(self, value: float) -> list[Step]:
        return unique(step for step in self if step.number == value)

    @property
    def ends(self) -> list[Step]:
        """The last steps of the user's on each branch: where the value was made, or came in from outside."""
        return unique(step for step in self if step.is_end or any(not inner.source.is_users for inner in step.children))


def unique(steps: Iterable[Step]) -> list[Step]:
    """One step for each piece of source."""
    found: dict[ast.AST, Step] = {}
    for step in steps:
        found.setdefault(step.node, step)
    return list(found.values())
