"""Single changes to source, and the patch that a set of them makes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.history.magics import timed_column
from dltriage.history.source import Source, StandIn, span_of
from dltriage.report import Edit, Patch

ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.List, ast.ListComp, ast.Dict)


@dataclass(frozen=True)
class Change:
    source: Source
    start: int
    end: int
    text: str
    possible: bool = True


def replace(source: Source, node: ast.AST, text: str) -> Change:
    start, end = source.offsets(node)
    return Change(source, start, end, text, _is_as_typed(source, node))


def operand(source: Source, node: ast.AST) -> str:
    """The text of `node`, in brackets if a method or an operator next to it would bind to a part of it."""
    text = source.segment(node)
    return text if isinstance(node, ATOMS) else f"({text})"


def replace_with_operation(source: Source, node: ast.AST, text: str) -> Change:
    """Put a loosely binding expression such as `x - 1` in the place of `node`, in brackets where needed."""
    holder = source.parent(node)
    tight = isinstance(holder, (ast.BinOp, ast.UnaryOp, ast.Starred, ast.Await))
    tight = tight or (isinstance(holder, (ast.Attribute, ast.Subscript)) and holder.value is node)
    start, end = source.offsets(node)
    bracketed = source.text[start - 1 : start] == "(" and source.text[end : end + 1] == ")"
    return replace(source, node, f"({text})" if tight and not bracketed else text)


def add_to(source: Source, node: ast.AST, amount: int) -> Change:
    """`node + amount`, folded into a constant that is already there."""
    if isinstance(value := syntax.number(node), int):
        return replace(source, node, str(value + amount))
    text = source.segment(node) if isinstance(node, ast.BinOp) and not _is_bitwise(node) else operand(source, node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        if isinstance(constant := syntax.number(node.right), int):
            amount += constant if isinstance(node.op, ast.Add) else -constant
            text = source.segment(node.left) if not amount else operand(source, node.left)
    if not amount:
        return replace(source, node, text)
    return replace_with_operation(source, node, f"{text} {'+' if amount > 0 else '-'} {abs(amount)}")


def _is_bitwise(node: ast.BinOp) -> bool:
    return isinstance(node.op, (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift))


def rename_callee(source: Source, call: ast.Call, name: str) -> Change:
    _, end = source.offsets(call.func)
    return Change(source, end - len(syntax.callee_name(call)), end, name, _is_as_typed(source, call))


def set_keywords(source: Source, call: ast.Call, **values: str) -> list[Change]:
    """Give a call keyword arguments, replacing those that it has."""
    changes = [replace(source, found.value, values[found.arg]) for found in call.keywords if found.arg in values]
    added = ", ".join(f"{name}={text}" for name, text in values.items() if not syntax.keyword(call, name))
    if not added:
        return changes
    given = sorted([*call.args, *call.keywords], key=span_of)
    closing = source.offsets(call)[1] - 1
    if not given:
        return [*changes, Change(source, closing, closing, added, _is_as_typed(source, call))]
    end = source.offsets(given[-1])[1]
    while (bracket := source.text[end:closing].partition("#")[0].find(")")) >= 0:
        end += bracket + 1  # the last argument stands in brackets of its own
    own_line = not source.lines[span_of(given[-1])[0] - 1][: span_of(given[-1])[1]].strip()
    gap = f"\n{' ' * span_of(given[-1])[1]}" if own_line and "\n" in source.text[end:closing] else " "
    return [*changes, Change(source, end, end, f",{gap}{added}", _is_as_typed(source, call))]


def remove_item(source: Source, item: ast.AST, siblings: Iterable[ast.AST]) -> Change:
    """Take one argument or element out of its list, with its comma and its own brackets. Comments beside it stay."""
    ordered, text = sorted(siblings, key=span_of), source.text
    at = ordered.index(item)
    start, end = first, last = source.offsets(item)
    if at:
        start = source.offsets(ordered[at - 1])[1]
        start += _without_comments(text[start:first]).index(",")
        for _ in range(_without_comments(text[start:first]).count("(")):
            end += _without_comments(text[end:]).index(")") + 1
    elif len(ordered) > 1:
        closing = _without_comments(text[end:]).partition(",")[0]
        end = len(text) - len(text[end + len(closing) + 1 :].lstrip())
        for _ in range(closing.count(")")):
            start = text.rindex("(", 0, start)
    comments = re.findall(r"[ \t]*#.*\n[ \t]*", text[start:first] + text[last:end])
    return Change(source, start, end, "".join(comments), _is_as_typed(source, item))


def _without_comments(gap: str) -> str:
    """Of the same length. It holds for the text between two expressions, where there is no string."""
    return re.sub("#.*", lambda comment: " " * len(comment[0]), gap)


def insert_after(source: Source, node: ast.AST, *lines: str) -> Change:
    """New statements after the one that holds `node`, at its depth."""
    statement = source.statement_of(node)
    last = span_of(statement)[2]
    end = sum(len(line) + 1 for line in source.lines[:last]) - 1
    text = "".join(f"\n{indentation(source, statement)}{line}" for line in lines)
    return Change(source, end, end, text, _starts_its_line(source, statement))


def insert_before(source: Source, node: ast.AST, *lines: str) -> Change:
    statement = source.statement_of(node)
    start = source.offsets(statement)[0]
    text = "".join(f"{line}\n{indentation(source, statement)}" for line in lines)
    return Change(source, start, start, text, _starts_its_line(source, statement))


def nest(source: Source, head: str, *statements: ast.stmt) -> Change:
    """Put neighbouring statements into a new block, such as `with torch.no_grad():`."""
    first = statements[0]
    if not _starts_its_line(source, first) or any(map(_has_long_string, statements)):
        return _impossible(source)
    start, end = source.offsets(first)[0], source.offsets(statements[-1])[1]
    lines = f"\n{indentation(source, first)}{source.text[start:end]}".replace("\n", "\n    ")
    return Change(source, start, end, head + lines, _is_as_typed(source, first))


def unnest(source: Source, block: ast.With) -> Change:
    """Put the body of a block in its place."""
    depth = len(indentation(source, block.body[0])) - len(indentation(source, block))
    lines = source.lines[span_of(block.items[-1].context_expr)[2] : span_of(block)[2]]
    if depth <= 0 or _has_long_string(block):
        return _impossible(source)
    start = source.offsets(block)[0] - block.col_offset
    end = sum(len(line) + 1 for line in source.lines[: span_of(block)[2]]) - 1
    return Change(
        source,
        start,
        end,
        "\n".join(line.removeprefix(line[:depth] if line[:depth].isspace() else "") for line in lines),
    )


def remove_lines(source: Source, node: ast.AST) -> Change:
    """Take out a statement or a decorator that has its lines to itself."""
    first, _, last, _ = span_of(node)
    start, end = (sum(len(line) + 1 for line in source.lines[:count]) for count in (first - 1, last))
    before, after = source.text[start : source.offsets(node)[0]], source.text[source.offsets(node)[1] : end]
    is_alone = before.strip() in ("", "@") and not after.partition("#")[0].strip()
    return Change(source, start, min(end, len(source.text)), "", is_alone)


def _has_long_string(node: ast.AST) -> bool:
    """Indenting one would change its text."""
    return any(syntax.string(inner) is not None and span_of(inner)[0] != span_of(inner)[2] for inner in ast.walk(node))


def _impossible(source: Source) -> Change:
    return Change(source, 0, 0, "", possible=False)


def indentation(source: Source, statement: ast.stmt) -> str:
    line = source.lines[statement.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def _starts_its_line(source: Source, statement: ast.stmt) -> bool:
    return len(indentation(source, statement)) == statement.col_offset


def _is_as_typed(source: Source, node: ast.AST) -> bool:
    """False on the line of a magic, where the tree holds IPython's translation."""
    line = source.lines[span_of(node)[0] - 1]
    return not isinstance(node, StandIn) and (timed_column(line) > 0 or not line.lstrip().startswith(("%", "!")))


def make_patch(title: str, changes: Iterable[Change], assumption: str | None = None) -> Patch | None:
    """A patch without an `assumption` is safe. None if the changes cannot be made, or leave invalid code."""
    by_text: dict[tuple[str | None, str], tuple[Source, set[tuple[int, int, str]]]] = {}
    for change in changes:
        if not change.possible or not change.source.is_users:
            return None
        key = change.source.path, change.source.text  # a cell that ran twice is still one cell
        by_text.setdefault(key, (change.source, set()))[1].add((change.start, change.end, change.text))
    edits = []
    for source, spans in by_text.values():
        after, free_until = source.text, len(source.text)
        for start, end, text in sorted(spans, reverse=True):
            if end > free_until:
                return None
            after, free_until = after[:start] + text + after[end:], start
        if after == source.text or not Source(after, path=source.path).tree.body:
            return None
        edits.append(Edit(source.cell, source.cell_id, source.path, source.text, after))
    edits.sort(key=lambda edit: (edit.path or "", edit.cell or 0))
    return Patch(title, edits, "review" if assumption else "safe", assumption) if edits else None
