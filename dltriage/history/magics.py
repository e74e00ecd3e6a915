"""Turn a cell as typed into Python in which every ordinary line keeps its number and its columns."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass

# Cell magics whose body is Python that runs in the user's namespace.
_WRAPPERS = re.compile(r"\s*%%(time|timeit|capture|prun|debug)\b")
_TIMED_LINE = re.compile(r"(\s*)%time (\s*)(?=\S)")
_TIMED_ASSIGNMENT = re.compile(r"(\s*[\w., ]+=\s*)%time (\s*)(?=\S)")


@dataclass(frozen=True)
class ParsedCell:
    tree: ast.Module
    executed: str  # the text that IPython compiled, by which its frames are recognised
    line_shift: int  # add these to a position in a frame to get the position as typed
    column_shift: int


def parse_cell(text: str, executed: str | None = None) -> ParsedCell:
    """A cell that is not valid Python has no statements, as it ran none. With `executed`, IPython is not needed."""
    lines = text.split("\n")
    start = 0
    while start < len(lines) and (not lines[start].strip() or _WRAPPERS.match(lines[start])):
        start += 1
    body = lines[start:]
    indent = len(body[0]) - len(body[0].lstrip()) if body else 0
    try:
        if executed is None:
            from IPython.core.inputtransformer2 import TransformerManager

            executed = TransformerManager().transform_cell("\n".join(body))
    except Exception:  # the transformer's errors on half-typed code are of many types
        return ParsedCell(ast.Module([], []), text, start, 0)
    typed = [line[indent:] if not line[:indent].strip() else line for line in body]
    for candidate in (_keep_layout(typed, executed.split("\n")), executed):
        if tree := parse_python("\n" * start + candidate):
            _shift_columns(tree, indent)
            return ParsedCell(tree, executed, start, indent)
    return ParsedCell(ast.Module([], []), executed, start, indent)


def parse_python(text: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user has already seen these
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            return None


def timed_column(line: str) -> int:
    """Where the statement of a `%time` line starts; 0 on any other line."""
    match = _TIMED_LINE.match(line) or _TIMED_ASSIGNMENT.match(line)
    return len(match.group().encode()) if match else 0


def _keep_layout(typed: list[str], executed: list[str]) -> str:
    """IPython's translation, with continued magics padded to their length and `%time` lines left readable."""
    result, position = [], 0
    for translated in executed:
        line = typed[position] if position < len(typed) else translated
        position += 1
        if line == translated:
            result.append(line)
        elif match := _TIMED_LINE.match(line):
            result.append(f"{match[1]}pass; {line[match.end(1) + len('%time ') :]}")
        elif match := _TIMED_ASSIGNMENT.match(line):
            result.append(match[1].ljust(match.end()) + line[match.end() :])
        else:
            result.append(translated)
            while typed[position - 1 : position] and typed[position - 1].endswith("\\"):
                result.append("")
                position += 1
    return "\n".join(result)


def _shift_columns(tree: ast.Module, shift: int) -> None:
    for node in ast.walk(tree) if shift else ():
        for name in ("col_offset", "end_col_offset"):
            if getattr(node, name, None) is not None:
                setattr(node, name, getattr(node, name) + shift)
