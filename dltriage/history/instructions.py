"""The syntax behind an instruction in Python 3.10, whose code objects know lines but no columns.

The code is compiled again with a number of its own as each node's line. Its line table then names the nodes.
"""

from __future__ import annotations

import ast
import dis
import pickle
import re
import warnings
from collections.abc import Iterator
from types import CodeType

# The instructions that can raise. Other ones depend on the line numbers, or on how the code was compiled.
_RAISING = re.compile(
    r"LOAD_(?=NAME|GLOBAL|FAST|DEREF)|LOAD_(ATTR|METHOD)|STORE_(ATTR|SUBSCR)|DELETE_SUBSCR|CALL_|BINARY_|INPLACE_|"
    r"UNARY_|COMPARE_OP|CONTAINS_OP|GET_ITER|FOR_ITER|UNPACK_|FORMAT_VALUE|RAISE_VARARGS|SETUP_WITH|IMPORT_|"
    r"DICT_MERGE|LIST_EXTEND|JUMP_IF_(?=TRUE|FALSE)"
)
# The last instructions of a module are copied into each branch, so it matters whether a statement was the last.
_MORE_CODE = ast.parse("del a, b, c, d, e").body


def node_running(code: CodeType, offset: int, tree: ast.Module, line_shift: int) -> ast.AST | None:
    """None unless exactly one node fits. `line_shift` leads from the lines of `code` to those of `tree`."""
    steps = list(_steps(code))
    line = next((at for at, place, _ in steps if place == offset), None)
    if line is None:
        return None
    on_line = {place: kind for at, place, kind in steps if at == line}
    name = "<module>" if code.co_name.startswith("<cell line:") else code.co_name
    found = set()
    statements = list(_statements_at(tree, line + line_shift, name))
    # IPython compiles the statements of a line one by one, and Python together.
    for body in [statements, *([statement] for statement in statements if len(statements) > 1)]:
        nodes = list(ast.walk(module := ast.Module(body, [])))
        for numbered in _numbered(module):
            named = [(nodes[at - 1], kind) for at, _, kind in _steps(numbered)] if numbered.co_name == name else []
            named = [(node, kind) for node, kind in named if _line_of(node) == line + line_shift]
            if [kind for _, kind in named] == list(on_line.values()):
                node, kind = named[list(on_line).index(offset)]
                if kind == "CALL_" and isinstance(node, ast.Attribute):  # a method's call has its name's line
                    node = next(call for call in nodes if getattr(call, "func", None) is node)
                found.add(node)
    return found.pop() if len(found) == 1 else None


def _steps(code: CodeType) -> Iterator[tuple[int, int, str]]:
    """The line, offset and kind of each instruction that can raise."""
    line = code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = instruction.starts_line or line
        if kind := _RAISING.search(instruction.opname):
            name = instruction.argval if isinstance(instruction.argval, str) else ""
            yield line, instruction.offset, kind[0] + name.rpartition("__")[2]  # private names are mangled


def _statements_at(parent: ast.Module | ast.ClassDef, line: int, name: str) -> Iterator[ast.stmt]:
    """Of a class, one method is enough."""
    for statement in parent.body:
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        if first <= line <= (statement.end_lineno or first):
            if isinstance(statement, ast.ClassDef) and name not in ("<module>", statement.name):
                yield from _statements_at(statement, line, name)
            else:
                yield statement


def _numbered(module: ast.Module) -> list[CodeType]:
    """Every code object of the module, with each node's place in `ast.walk` for a line."""
    try:
        copy = pickle.loads(pickle.dumps(module))  # much quicker than deepcopy
        for number, node in enumerate(ast.walk(copy), 1):
            vars(node).update(lineno=number, end_lineno=number)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            codes = [
                compile(ast.Module(copy.body + after, []), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
                for after in ([], _MORE_CODE)
            ]
    except (SyntaxError, RecursionError):
        return []
    for code in codes:
        codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return codes


def _line_of(node: ast.AST) -> int | None:
    return getattr(node, "end_lineno" if isinstance(node, ast.Attribute) else "lineno", None)
