"""A file that the code reads, and then writes back, gets what it got before. Else each run would change it again."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.history import syntax
from dltriage.history.slicing import WRITERS
from dltriage.history.source import span_of
from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Place
from dltriage.messages import say, shorten

_READS = re.compile(r"read|load|open$|imread$|genfromtxt$|fromfile$")
_MOVES = ("copy", "copy2", "copyfile", "move", "rename", "replace")
_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Expr, ast.With)
_SHOWS = ("display", "print")


def objections(runs: Comparison) -> Iterator[Objection]:
    """It goes by the text, as a trial need not run the line that writes.

    No list of writers is complete, so any statement counts that hands changed data and its source to a call, for the
    call's effect.
    """
    read, made, changed = set[str](), set[str](), set[str]()
    for unit, source in runs.change.after.items():
        found = (node for node in ast.walk(source.tree) if isinstance(node, _STATEMENTS))
        for statement in sorted(found, key=span_of):
            first, _, last, _ = span_of(statement)
            is_edited = any(runs.change.touches(Place(unit, line)) for line in range(first, last + 1))
            is_changed = is_edited or not changed.isdisjoint(syntax.names_in(getattr(statement, "value", statement)))
            targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
            changed |= {name for target in targets if target and is_changed for name in syntax.names_in(target)}
            for call in _calls_of(statement):
                places = _places_in(call)
                if not _may_write(call, statement):
                    read |= places - made if _READS.match(syntax.callee_name(call)) else set()
                    continue
                is_moved = bool(changed) and syntax.callee_name(call) in _MOVES and ast.unparse(call.args[-1]) in read
                if (is_moved or (is_changed and places & read)) and not _is_of_a_model(statement):
                    reason = say(
                        "It changes what `{code}` writes over your data, on every run. Is that file only a copy?",
                        code=shorten(source.segment(call), 60),
                    )
                    yield Objection(reason, is_doubt=True)
                made |= places if syntax.callee_name(call).startswith((*WRITERS, "to_", "open")) else set()


def _calls_of(statement: ast.stmt) -> list[ast.Call]:
    """With an argument that can name a place. Of a block, only those of its first line."""
    parts = statement.items if isinstance(statement, ast.With) else [statement]
    return [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Call) and node.args]


def _places_in(call: ast.Call) -> set[str]:
    """Its first two arguments hold the path or the connection. A reader's other settings name none."""
    given = [*call.args[: 1 if syntax.callee_name(call) == "open" else 2], syntax.keyword(call, "con")]
    parts = (getattr(part, "value", None) if isinstance(part, ast.keyword) else part for part in given)
    return {ast.unparse(part) for part in parts if part and syntax.number(part) is None}


def _may_write(call: ast.Call, statement: ast.stmt) -> bool:
    name = syntax.callee_name(call)
    if name == "open":
        return not {*"wax+"}.isdisjoint(syntax.string(syntax.argument(call, 1, "mode")) or "")
    is_for_its_effect = isinstance(statement, ast.Expr) and statement.value is call
    return is_for_its_effect and not _READS.match(name) and name not in _SHOWS


def _is_of_a_model(statement: ast.stmt) -> bool:
    """Training is meant to go on from its own checkpoint."""
    names = (syntax.last_name(node) for node in ast.walk(statement) if isinstance(node, (ast.Attribute, ast.Name)))
    return any(re.search(r"(?i)state|model|net$|ckpt|checkpoint", name) for name in names)
