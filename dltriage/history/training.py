"""The latest training in a history."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.history.flow import Flow, Statement
from dltriage.history.log import History


@dataclass
class Training:
    position: int
    index: int  # of the first statement of its cell that trains
    follows_training: bool


def latest_training(history: History) -> Training | None:
    statements = Flow(history, lambda _: False).statements
    found = list(filter(_trains, statements)) or list(filter(_may_train, statements))
    if not found:
        return None
    own = [statement for statement in found if statement.position == found[-1].position]
    text = own[0].execution.source.text
    return Training(own[0].position, own[0].index, any(other.execution.source.text != text for other in found))


def _may_train(statement: Statement) -> bool:
    """By a function of another module, whose body is not read."""
    calls = (node for node in ast.walk(statement.node) if isinstance(node, ast.Call) and node.args)
    is_named = any(re.fullmatch(r"fit|train(?!_test)\w*", syntax.callee_name(node)) for node in calls)
    return is_named and not isinstance(statement.node, (ast.ClassDef, ast.FunctionDef))


def _trains(statement: Statement) -> bool:
    """Also a loop that has lost its `backward`, and one whose optimizer calls a closure."""
    calls = (node for node in ast.walk(statement.node) if syntax.callee_name(node) == "step")
    has_closure = "step" in statement.calls and any(re.search(r"(?i)opt|bfgs", ast.unparse(node)) for node in calls)
    is_definition = isinstance(statement.node, (ast.ClassDef, ast.FunctionDef))
    return statement.trains or {"step", "zero_grad"} <= statement.calls or (has_closure and not is_definition)


def has_stepped(history: History) -> bool:
    """Whether the last cell trains, and does not only look at gradients."""
    own = [
        found for found in Flow(history, lambda _: False).statements if found.position == len(history.executions) - 1
    ]
    return any(found.trains and found.calls & {"fit", "run", "step", "train"} for found in own)
