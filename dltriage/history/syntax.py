"""Small questions about syntax that several layers ask."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dltriage.history.source import FUNCTIONS, Function

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
LOOPS = (ast.For, ast.AsyncFor, ast.While)

# Calls whose result may be the same memory as their receiver or first argument.
SHARING_CALLS = frozenset(
    "as_tensor asarray contiguous cpu cuda detach flatten from_numpy long numpy ravel reshape squeeze to "
    "transpose unsqueeze view".split()
)


def callee_name(node: ast.AST | None) -> str:
    """`pad` for both `pad(x)` and `F.pad(x)`; empty for anything that is not such a call."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def last_name(node: ast.AST | None) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST | None) -> str:
    """`a` for `a`, `a.b[0]` and `a.b().c`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def keyword(call: ast.Call, name: str) -> ast.keyword | None:
    return next((item for item in call.keywords if item.arg == name), None)


def argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    """The argument written at `position` or under one of `names`."""
    if found := next((item for item in call.keywords if item.arg in names), None):
        return found.value
    if position is None or position >= len(call.args):
        return None
    return None if any(isinstance(item, ast.Starred) for item in call.args[: position + 1]) else call.args[position]


def number(node: ast.AST | None) -> int | float | None:
    """The value of a literal number, with its sign."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        inner = number(node.operand)
        return None if inner is None else -inner
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)) and not isinstance(node.value, bool):
        return node.value
    return None


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def positional_parameters(function: Function) -> list[str]:
    return [item.arg for item in (*function.args.posonlyargs, *function.args.args)]


def all_parameters(function: Function) -> list[str]:
    others = (*function.args.kwonlyargs, function.args.vararg, function.args.kwarg)
    return positional_parameters(function) + [item.arg for item in others if item]


def walk_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of one function or module in source order, without the insides of those nested in it."""
    waiting = list(ast.iter_child_nodes(scope))[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            waiting.extend(list(ast.iter_child_nodes(node))[::-1])


def is_in_place_name(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def changes_in_place(call: ast.Call) -> bool:
    """Whether a method is known by its name to change its receiver."""
    name = callee_name(call)
    return (
        is_in_place_name(name)
        or name in _CHANGING_METHODS
        or name.startswith(("add_", "set_", "resize_"))
        or keyword(call, "inplace") is not None
    )


_CHANGING_METHODS = frozenset(
    "add append appendleft clear discard extend fill fit fit_transform insert partial_fit pop popitem popleft "
    "put remove reverse setdefault sort update".split()
)


def draws(node: ast.AST) -> bool:
    """Whether code visibly draws random numbers."""
    return any(is_draw(callee_name(inner)) for inner in ast.walk(node))


def is_draw(name: str) -> bool:
    return name in _DRAWS or name.startswith("rand")


_DRAWS = frozenset(
    "bernoulli binomial choice choices gauss integers multinomial normal permutation poisson sample shuffle "
    "standard_normal train_test_split uniform".split()
)
