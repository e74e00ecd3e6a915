"""Choose the statements that must run again, and the values that can be handed over instead."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dltriage.history.flow import Flow, Statement, Value, held_by

WRITERS = ("save", "dump", "write", "to_csv", "to_json", "to_par")
# Whether the kernel still holds `Value` as it was when `Statement` first used it.
Intact = Callable[[Value, Statement], bool]


@dataclass
class Slice:
    statements: set[Statement] = field(default_factory=set)
    rebuilt: set[Value] = field(default_factory=set)
    handed: dict[Value, Statement] = field(default_factory=dict)  # each with the first statement that needs it
    essential: set[Statement] = field(default_factory=set)  # the roots, and whatever visibly makes a needed value
    skipped_training: set[Statement] = field(default_factory=set)


def slice_for(flow: Flow, roots: Iterable[Statement], intact: Intact, is_trained: Callable[[Value], bool]) -> Slice:
    """A value is handed over to all its users or to none, so that they keep sharing one object.

    `is_trained` tells models and optimizers, in which training changes only the numbers, from other values.
    """
    roots = list(roots)
    rebuilt: set[Value] = set()
    while True:
        result, refused = _attempt(flow, roots, intact, is_trained, rebuilt)
        if not refused & result.handed.keys():
            result.rebuilt = refused
            return result
        rebuilt |= refused


def _attempt(
    flow: Flow, roots: list[Statement], intact: Intact, is_trained: Callable[[Value], bool], rebuilt: set[Value]
) -> tuple[Slice, set[Value]]:
    result, refused = Slice(essential=set(roots)), set()
    last = max(root.order for root in roots)
    # Latest first, so that each value is looked at once.
    waiting = sorted(
        -found.order for found in (*roots, *(early for early in flow.statements[:last] if early.is_setting))
    )
    needed_until: dict[Value, int] = {}
    while waiting:
        statement = flow.statements[-heapq.heappop(waiting)]
        if statement in result.statements:
            continue
        result.statements.add(statement)
        values = list(statement.reads)
        while values:
            value = values.pop()
            if value not in rebuilt and intact(value, statement):
                first = result.handed.setdefault(value, statement)
                result.handed[value] = min(first, statement, key=lambda user: user.order)
                continue
            refused.add(value)
            if needed_until.get(value, -1) < statement.order:
                needed_until[value] = statement.order
                values.extend(value.holds)
                for maker in _makers(flow, value, statement, result, is_trained):
                    heapq.heappush(waiting, -maker.order)
    result.skipped_training -= result.statements
    return result, refused


def _makers(
    flow: Flow, value: Value, user: Statement, result: Slice, is_trained: Callable[[Value], bool]
) -> Iterable[Statement]:
    writers = [writer for writer in value.writers if writer.order < user.order]
    for writer in writers:
        defines = value in writer.changes
        existed = value.changers[:1] != [writer]
        if writer.trains and (not defines or (existed and is_trained(value))):
            result.skipped_training.add(writer)
            continue
        if defines:
            result.essential.add(writer)
        yield writer
    if not any(value in writer.changes for writer in writers):
        yield from (statement for statement in flow.statements[: user.order] if statement.binds_unknown_names)


def downstream_of(flow: Flow, changed: set[Statement]) -> set[Value]:
    """The values that differ once the `changed` statements do."""
    dirty: set[Value] = set()
    files_dirty = False
    for statement in flow.statements:
        uses = held_by(statement.reads) if dirty else set()
        if statement in changed or uses & dirty or (files_dirty and reads_files(statement)):
            dirty |= statement.changes | (statement.writes & statement.reads if statement in changed else set())
            files_dirty |= writes_files(statement)
    return dirty


def writes_files(statement: Statement) -> bool:
    return any(name.startswith(WRITERS) for name in statement.calls)


def reads_files(statement: Statement) -> bool:
    return any(name.startswith(("load", "read", "open", "from_pretrained", "from_file")) for name in statement.calls)
