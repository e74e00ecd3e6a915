"""Link the statements of a history by the values that they make and use.

A `Value` is one binding of a name, from the statement that made it to the next that replaces it.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from dltriage.history.effects import Body, Call, Effects, effects_of
from dltriage.history.log import Execution, History
from dltriage.history.syntax import callee_name, string

T = TypeVar("T")

MOST_REPLACED = 60
_TRAINER = re.compile("trainer|engine|learner", re.IGNORECASE)
_TRAINER_METHODS = frozenset({"fit", "train", "run", "fine_tune", "fit_one_cycle"})
_SETTING = re.compile(r"seed|^set_|^use_|^register|^add_safe_globals$|^enable_|^disable_|^pandas$")


@dataclass(eq=False)
class Value:
    name: str
    writers: list[Statement] = field(default_factory=list)  # every statement that binds it or might change it
    changers: list[Statement] = field(default_factory=list)  # those that visibly do
    holds: set[Value] = field(default_factory=set)  # values that it may keep a reference to
    aliases: set[Value] = field(default_factory=set)  # values whose memory it may share
    bodies: list[Body] = field(default_factory=list)  # functions that using it may run
    imported_from: str | None = None
    is_trainer: bool = False
    is_replaced: bool = False  # its name has since been bound again


@dataclass(eq=False)
class Statement:
    order: int
    position: int  # of its execution in the history
    index: int  # in its cell
    node: ast.stmt
    execution: Execution
    finished: bool
    reads: set[Value] = field(default_factory=set)
    writes: set[Value] = field(default_factory=set)
    changes: set[Value] = field(default_factory=set)  # bound or visibly changed: a part of `writes`
    calls: set[str] = field(default_factory=set)  # also those made by the functions that it calls
    trains: bool = False
    uses_entropy: bool = False  # it takes numbers from the clock or the system, which no recorded state brings back
    is_setting: bool = False  # seeds and switches, which change no variable but govern what follows
    binds_unknown_names: bool = False


class Flow:
    def __init__(self, history: History, is_user_module: Callable[[str], bool]) -> None:
        self.statements: list[Statement] = []
        self.current: dict[str, Value] = {}
        self._is_user_module = is_user_module
        self._functions: dict[str, list[Body]] = defaultdict(list)
        for position, execution in enumerate(history.executions):
            nodes = execution.statements()
            for index, node in enumerate(nodes):
                finished = execution.stopped_at is None or index < len(nodes) - 1
                self._add(Statement(len(self.statements), position, index, node, execution, finished))

    def _value(self, name: str) -> Value:
        return self.current.setdefault(name, Value(name))

    def _values(self, names: Iterable[str]) -> set[Value]:
        return {self._value(name) for name in names if name}

    def _variables(self, names: Iterable[str]) -> set[Value]:
        return {value for value in self._values(names) if value.imported_from is None}

    def _add(self, statement: Statement) -> None:
        node, effects = statement.node, effects_of(statement.node)
        self.statements.append(statement)
        direct = self._values(effects.reads)
        changed, touched = self._changed_by(effects, set()), set(effects.touches)
        statement.reads = set(direct)
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            for body in self._bodies_in_reach(direct, effects.bodies):
                statement.reads |= self._values(body.effects.reads - body.local_names)
                changed |= (self._changed_by(body.effects, {body}) | body.effects.may_bind) - body.local_names
                changed |= body.effects.binds - body.local_names
                touched |= body.effects.touches - body.local_names
            changed |= self._changed_by_their_holders(direct) if effects.calls or effects.touches else set()
        calls = list(self._calls_made(effects))
        statement.calls = {call.name for call in calls}
        statement.trains = any(self._trains(call) for call in calls)
        statement.uses_entropy = any(_uses_entropy(call) for call in calls)
        statement.is_setting = self._is_setting(statement, effects)
        statement.binds_unknown_names = _binds_unknown_names(node)

        changes = self._values(changed - effects.binds | changed & effects.reads)
        if not any(isinstance(inner, (ast.Assign, ast.AugAssign)) for inner in ast.walk(node)):
            changes = {value for value in changes if value.imported_from is None}  # `torch.add(...)` is no change
        statement.changes = _reach(changes, lambda value: value.aliases)
        held = held_by(self._variables(touched - effects.binds) | statement.changes)
        statement.writes = statement.changes | {
            value for value in held if value.imported_from is None and not _is_builtin(value)
        }
        for value in self._variables((touched | changed) & effects.reads):
            if value in statement.changes or any(call.receiver == value.name for call in effects.calls):
                value.holds |= direct - {value}
                value.bodies += effects.bodies
        self._bind(statement, effects, direct)
        for value in statement.writes:
            value.writers.append(statement)
        for value in statement.changes:
            value.changers.append(statement)

    def _bind(self, statement: Statement, effects: Effects, direct: set[Value]) -> None:
        node = statement.node
        if not statement.finished and not hasattr(node, "body"):
            return  # a simple statement that raised has bound nothing
        aliases = {name: self._values(names) for name, names in effects.aliases.items()}
        makes_trainer = any(_TRAINER.search(call.name) for call in effects.calls)
        for name in effects.binds if statement.finished else ():
            self._value(name).is_replaced = True
            self.current[name] = Value(name)
        for value in self._values(effects.binds | effects.may_bind):
            value.holds |= direct - {value}
            value.aliases |= aliases.get(value.name, set()) - {value}
            value.bodies += effects.bodies
            value.is_trainer |= makes_trainer
            value.imported_from = _imported_from(node, value.name)
            statement.changes.add(value)
            statement.writes.add(value)
        for body in effects.bodies:
            kept = self._functions[body.name] if isinstance(node, ast.ClassDef) else []
            self._functions[body.name] = [*kept[-3:], body]

    def _bodies_in_reach(self, values: set[Value], own: list[Body]) -> set[Body]:
        """A function reads its globals when it is called, so they are looked up now."""

        def neighbours(item: Value | Body) -> Iterable[Value | Body]:
            if isinstance(item, Value):
                return (*item.holds, *item.bodies)
            return self._values(item.effects.reads - item.local_names)

        start: set[Value | Body] = {*values, *own}
        return {item for item in _reach(start, neighbours) if isinstance(item, Body)}

    def _callees(self, call: Call) -> list[Body]:
        if call.receiver and self._value(call.receiver).imported_from:
            return []
        bodies = self._functions.get(call.name, [])
        return [body for body in bodies if (body.parameters[:1] in (["self"], ["cls"])) == bool(call.receiver)]

    def _calls_made(self, effects: Effects) -> Iterator[Call]:
        def called(body: Body) -> list[Body]:
            return [callee for call in body.effects.calls for callee in self._callees(call)]

        yield from effects.calls
        for body in closure({body for call in effects.calls for body in self._callees(call)}, called):
            yield from body.effects.calls

    def _changed_by(self, effects: Effects, seen: set[Body]) -> set[str]:
        """The names that code changes in place, also by way of aliases and of the functions that it calls."""
        changed = set(effects.changes)
        for call in effects.calls:
            module = self._value(call.receiver or call.name).imported_from
            if module and self._is_user_module(module) and not call.name[:1].isupper():
                changed.update(*call.arguments.values())  # its source is not in the history, so assume the worst
            for body in set(self._callees(call)) - seen:
                inside = self._changed_by(body.effects, seen | {body})
                changed |= {call.receiver} if call.receiver and "self" in inside else set()
                parameters = body.parameters[1:] if call.receiver else body.parameters
                for at, name in enumerate(parameters):
                    changed |= call.arguments.get(at, call.arguments.get(name, set())) if name in inside else set()
        return closure(changed, lambda name: effects.aliases.get(name, ()))

    def _changed_by_their_holders(self, used: set[Value]) -> set[str]:
        """A dataset may change the data that it was given, each time that a row is read."""

        def changes_itself(body: Body) -> bool:
            return body.name in ("__getitem__", "__iter__", "__next__", "__call__") and "self" in self._changed_by(
                body.effects, {body}
            )

        return {
            data.name
            for value in held_by(used)
            if not value.bodies and any(changes_itself(body) for kind in value.holds for body in kind.bodies)
            for data in value.holds
            if not data.bodies and data.imported_from is None and self.current.get(data.name) is data
        }

    def _trains(self, call: Call) -> bool:
        if call.name == "backward":
            return True
        if call.name not in _TRAINER_METHODS:
            return False
        return bool(_TRAINER.search(f"{call.receiver} {call.maker}")) or self._value(call.receiver).is_trainer

    def _is_setting(self, statement: Statement, effects: Effects) -> bool:
        if not isinstance(statement.node, (ast.Expr, ast.If)) or statement.trains or not effects.calls:
            return False
        if any(self._variables([call.receiver]) for call in effects.calls):
            return False
        return any(_SETTING.search(call.name) for call in effects.calls)


def closure(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    found = set(start)
    waiting = list(found)
    while waiting:
        for item in neighbours(waiting.pop()):
            if item not in found:
                found.add(item)
                waiting.append(item)
    return found


def held_by(values: Iterable[Value]) -> set[Value]:
    return _reach(values, lambda value: value.holds)


def _reach(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """The closure, through the nearest replaced values only: `x = f(x)` in every cell would make it quadratic."""
    waiting, replaced = list(start), 0
    found = set(waiting)
    for item in waiting:
        replaced += getattr(item, "is_replaced", False)
        if replaced <= MOST_REPLACED or not getattr(item, "is_replaced", False):
            new = set(neighbours(item)) - found
            found |= new
            waiting += new
    return found


def _is_builtin(value: Value) -> bool:
    return not value.changers and value.name in vars(builtins)


def _uses_entropy(call: Call) -> bool:
    unseeded = call.name in ("default_rng", "Random", "RandomState", "SeedSequence", "seed") and not call.arguments
    return unseeded or call.name in ("SystemRandom", "now", "time", "time_ns", "urandom", "uuid4")


def _imported_from(statement: ast.stmt, name: str) -> str | None:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return None
    for node in ast.walk(statement):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for item in node.names:
                if name == (item.asname or item.name.partition(".")[0]):
                    return item.name if isinstance(node, ast.Import) else node.module or ""
    return None


def _binds_unknown_names(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        if isinstance(node, ast.alias) and node.name == "*":
            return True
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("exec", "globals"):
            return True
        if callee_name(node) == "run_line_magic" and isinstance(node, ast.Call) and node.args:
            return string(node.args[0]) == "run"
    return False
