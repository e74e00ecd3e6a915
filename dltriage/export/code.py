"""Which of the user's statements a reproduction needs, and their text, made fit for another machine."""

from __future__ import annotations

import ast
import os
import re
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.history.effects import effects_of
from dltriage.history.flow import Flow, Statement
from dltriage.history.log import first_position
from dltriage.history.slicing import reads_files, writes_files
from dltriage.history.source import Source

DEVICE = "REPRO_DEVICE"
SLOW_CELL_SECONDS = 5.0
_ONLY_HERE = re.compile(r"get_ipython\(\)\.(system|getoutput|run_)|\bdltriage\b|google\.colab|drive\.mount|login\(")

_READS_A_VARIABLE = re.compile(r"""(?:environ(?:\.get\(|\.pop\(|\[)|getenv\()\s*["'](\w+)["'](?!\]\s*=[^=])""")
_EVERY_MACHINES = re.compile(
    "HOME|USER(NAME|PROFILE)?|PWD|TE?MP(DIR)?|(LD_LIBRARY_|PYTHON)?PATH|CUDA_.*|HIP_.*|XDG_.*|HF_HOME|.*_CACHE"
)


@dataclass(frozen=True)
class Piece:
    """One top-level statement."""

    cell: int  # pieces with the same number share a cell
    text: str
    binds: frozenset[str]  # names that it makes from others; it stays while any of them is mentioned
    is_fixed: bool  # a trial on the CPU cannot show that it is needless


def pieces_of(statements: list[Statement], root: Statement) -> list[Piece]:
    return [_piece(found, found is root) for found in statements if found is root or _is_portable(found)]


def variables_read_by(code: list[str]) -> list[str]:
    """Those of the environment that are set here, and that another machine will lack."""
    names = dict.fromkeys(name for text in code for name in _READS_A_VARIABLE.findall(text))
    return [name for name in names if name in os.environ and not _EVERY_MACHINES.fullmatch(name)]


def mentions(code: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code) is not None


def with_file_writers(flow: Flow, statements: set[Statement], root: Statement) -> set[Statement]:
    """What the notebook itself has written need not be embedded."""
    earlier = flow.statements[: root.order] if any(map(reads_files, statements)) else []
    return {root, *(found for found in earlier if writes_files(found) and found.finished)}


def _is_portable(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, ast.Pass) or (
        isinstance(node, ast.Assert) and re.search("cuda|device_count", ast.unparse(node))
    ):
        return False
    return hasattr(node, "body") or not _ONLY_HERE.search(ast.unparse(node))


def _piece(statement: Statement, is_root: bool) -> Piece:
    source, node = statement.execution.source, statement.node
    is_long = not is_root and statement.trains and statement.execution.seconds > SLOW_CELL_SECONDS
    text = portable(_as_typed(source, node), cuts_loops=is_long or (statement.execution.interrupted and not is_root))
    if not statement.finished and not is_root:
        text = f"try:\n{_indented(text)}\nexcept Exception:\n    pass"
    effects = effects_of(node)
    is_fixed = re.search(rf"seed|cuda|\.to\(|{DEVICE}|\.cpu\(", text) is not None
    is_plain_binding = not isinstance(node, (ast.For, ast.While, ast.With, ast.If, ast.Try))
    binds = frozenset((effects.binds | effects.may_bind) - effects.reads if is_plain_binding else ())
    return Piece(statement.position, text, binds, is_root or (is_fixed and not binds))


def _indented(text: str) -> str:
    """The later lines of a string are its content."""
    strings = (node for node in ast.walk(Source(text).tree) if isinstance(node, (ast.Constant, ast.JoinedStr)))
    inside = {line for node in strings for line in range(node.lineno, node.end_lineno or 0)}
    return "\n".join("    " * (at not in inside) + line for at, line in enumerate(text.split("\n")))


def _as_typed(source: Source, node: ast.stmt) -> str:
    start, end = source.offsets(node)
    if getattr(node, "decorator_list", None):
        start = sum(len(line) + 1 for line in source.lines[: first_position(node)[0] - 1]) + node.col_offset
    first, *rest = source.text[start:end].split("\n")
    return "\n".join([first, *(line.removeprefix(" " * source.parsed.column_shift) for line in rest)])


def portable(text: str, cuts_loops: bool = False) -> str:
    """A GPU that is written into the code follows the notebook's switch, and an unseeded generator gets a seed."""
    source = Source(text)
    edits = [(*source.offsets(part), new) for node in ast.walk(source.tree) for part, new in _rewrites(source, node)]
    for loop in (node for node in source.tree.body if cuts_loops and isinstance(node, ast.For)):
        start, end = source.offsets(loop.iter)
        edits += [(start, start, '__import__("itertools").islice('), (end, end, ", 2)")]
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _rewrites(source: Source, node: ast.AST) -> list[tuple[ast.AST, str]]:
    name, holder = syntax.callee_name(node), source.parent(node)
    if isinstance(node, ast.Call) and name == "cuda" and isinstance(node.func, ast.Attribute):
        line, column = node.func.end_lineno, (node.func.end_col_offset or 0) - len(name)
        ends = {"end_lineno": node.end_lineno, "end_col_offset": node.end_col_offset}
        return [(ast.Pass(lineno=line or 1, col_offset=column, **ends), f"to({DEVICE})")]
    if isinstance(node, ast.Call) and name in ("default_rng", "RandomState") and not (node.args or node.keywords):
        return [(node, f"{source.segment(node.func)}(0)")]
    text = syntax.string(node) or ""
    if text == "gpu" and getattr(holder, "arg", None) == "accelerator":
        return [(node, '"auto"')]
    if not re.fullmatch(r"cuda(:\d)?", text) or isinstance(holder, (ast.Compare, ast.JoinedStr)):
        return []
    around = list(source.ancestors(node))
    is_chosen = any("is_available" in ast.unparse(outer.test) for outer in around if hasattr(outer, "test"))
    return [] if is_chosen or any(syntax.callee_name(outer) == "cuda" for outer in around[:1]) else [(node, DEVICE)]
