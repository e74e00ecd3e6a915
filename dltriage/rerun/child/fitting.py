"""Repeat the failing expression on its own operands, each through one more step or replaced, and see what works."""

from __future__ import annotations

import ast
import contextlib
import copy
import math
import re
import sys
import time
from collections.abc import Callable, Mapping
from inspect import isclass, ismodule
from typing import Any

from dltriage.causes.repairs.forms import forms_for
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.summary import summary_of
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module

SECONDS = 0.5
MOST_VARIABLES = 60


def operands_of(node: ast.AST) -> list[ast.expr]:
    """The parts that are evaluated before the expression itself, and that have no parts of that kind in turn."""
    found: list[ast.expr] = []
    for part in ast.iter_child_nodes(node):
        is_method = isinstance(part, ast.Attribute) and getattr(node, "func", None) is part
        if is_method or isinstance(part, (ast.keyword, ast.List, ast.Slice, ast.Starred, ast.Tuple)):
            found += operands_of(part)
        elif isinstance(part, ast.expr) and not isinstance(part, ast.Constant):
            found.append(part)
    return found


def forms_that_fit(
    node: ast.AST, values: list[Any], is_computed: Callable[[Any], bool]
) -> dict[tuple[object, ...], set[str]]:
    """By the outline of each operand. One for which there was no time is left out."""
    if not isinstance(node, ast.expr) or any(value is UNKNOWN for value in values):
        return {}
    names = {f"operand_{at}_": value for at, value in enumerate(values)}
    scope = {**names, "torch": sys.modules.get("torch"), "np": sys.modules.get("numpy")}
    code, deadline = _with_names(node, list(names)), time.monotonic() + SECONDS
    found: dict[tuple[object, ...], set[str]] = {}
    for name, seen in zip(names, (summary_of(value, is_computed) for value in values), strict=True):
        fitting = set()
        for _, form, _ in forms_for(seen):
            if time.monotonic() > deadline:
                return found
            with contextlib.suppress(Exception):
                result = eval(code.replace(name, form.replace("{}", name)), scope)
                if not (re.search("None|unsqueeze", form) and _has_swollen(result, values)):
                    fitting.add(form)
        if seen.kind not in ("class", "function", "layer", "module") or fitting:
            found.setdefault(seen.outline, set()).update(fitting)
    return found


def variables_that_fit(node: ast.AST, values: list[Any], variables: Mapping[str, Any]) -> dict[ast.expr, set[str]]:
    """For each operand that is a variable, the others that the expression takes in its place. The newest are tried."""
    if not isinstance(node, ast.expr) or any(value is UNKNOWN for value in values):
        return {}
    names = {f"operand_{at}_": value for at, value in enumerate(values)}
    code, deadline = compile(_with_names(node, list(names)), "", "eval"), time.monotonic() + SECONDS
    others = [pair for pair in reversed(list(variables.items())) if not pair[0].startswith("_")][:MOST_VARIABLES]
    found: dict[ast.expr, set[str]] = {}
    for operand, name in zip(operands_of(node), names, strict=True):
        if isinstance(operand, ast.Name) and operand is not getattr(node, "func", None) and not ismodule(names[name]):
            fitting = set()
            for other, value in others:
                if time.monotonic() > deadline:
                    return found
                with contextlib.suppress(Exception):
                    if not (ismodule(value) or isclass(value)):
                        eval(code, {**names, name: value})
                        fitting.add(other)
            found[operand] = fitting
    return found


def _has_swollen(result: Any, operands: list[Any]) -> bool:
    """With one more axis almost any two tensors broadcast, to something larger than either."""
    sizes = [math.prod(shape_of(value) or ()) for value in operands]
    return not any(map(is_module, operands)) and math.prod(shape_of(result) or ()) > max(sizes)


def _with_names(node: ast.expr, names: list[str]) -> str:
    node = copy.deepcopy(node)
    replacements = dict(zip(operands_of(node), names, strict=True))

    class Renamer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return ast.Name(replacements[node]) if node in replacements else self.generic_visit(node)

    return ast.unparse(Renamer().visit(node))
