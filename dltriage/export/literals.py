"""Read and replace the strings of code and of settings files, which stay valid. Their comments go."""

from __future__ import annotations

import ast
import contextlib
import copy
import io
import itertools
import json
import re
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dltriage.export.commands import edited
from dltriage.history import syntax
from dltriage.history.source import Source
from dltriage.render.secret_code import names_of_values, text_in
from dltriage.render.secret_forms import is_telling_number

Change = Callable[[str], str]
_QUOTED = re.compile(
    r"""(?P<string>"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*')(?P<is_key>[ \t]*[:=])?|"""
    r"(?P<name>[\w-]+)[ \t]*=|(?P<comment>[ \t]*#.*)|(?<![\w.:+-])(?P<number>\d{4,30})(?![\w.:-])"
)
_INI = re.compile(r"(?m)^[ \t]*[#;!].*|^(?:(?P<name>[^\s\[=:][^\n=:]*?)[ \t]*[=:][ \t]*|[ \t]+)(?P<value>\S.*)")
_NUMERICAL = ("F", "flow", "nn", "np", "numpy", "oneflow", "paddle", "torch")
_NOT_TEXT = re.compile(r"(?i)[-+]?[\d_.]+(e[-+]?\d+)?|true|false|yes|no|on|off|null|none|~|")


@dataclass(frozen=True)
class Literal:
    value: str
    name: str = ""  # of the variable, keyword or setting that gets it, or else of the function
    is_key: bool = False  # it names an entry
    is_data: bool = False  # no code of the user's spells it, so even a short one may be private


def literals_in_code(text: str) -> Iterator[Literal]:
    source = Source(text)
    for node in (part for outer in _outermost(source) for part in _parts(outer)):
        holder = source.parent(node)
        while isinstance(holder, (ast.IfExp, ast.BoolOp)):
            holder = source.parent(holder)
        is_key = isinstance(holder, ast.Subscript) or (isinstance(holder, ast.Dict) and node in holder.keys)
        yield Literal(text_in(node), _receiver(node, holder), is_key)
    numbers = list(_long_numbers(source))
    names = names_of_values(source.tree) if numbers else {}
    for node in numbers:
        if syntax.root_name(source.enclosing(node, ast.Call)) not in _NUMERICAL:
            yield Literal(str(node.value), names.get(node) or _receiver(node, source.parent(node)))


def _receiver(node: ast.AST, holder: ast.AST | None) -> str:
    if isinstance(holder, ast.Assign):
        target = holder.targets[0]
        return (syntax.string(target.slice) or "") if isinstance(target, ast.Subscript) else syntax.last_name(target)
    if isinstance(holder, ast.Dict) and node in holder.values:
        return syntax.string(holder.keys[holder.values.index(node)]) or ""
    if isinstance(holder, ast.Call):
        return syntax.callee_name(holder) if node in holder.args[:1] else ""
    return (holder.arg or "") if isinstance(holder, ast.keyword) else ""


def changed_code(text: str, change: Change) -> str:
    source, edits = Source(text), []
    for node in _outermost(source):
        new = copy.deepcopy(node)
        for part in _parts(new):
            if (value := change(text_in(part))) != text_in(part):
                part.value = value.encode("latin-1", "replace") if isinstance(part.value, bytes) else value
        if ast.dump(new) != ast.dump(node):
            spelled = ast.unparse(new)
            is_simple = spelled.count("'") == 2 and '"' not in spelled and source.segment(node).endswith('"')
            edits.append((*source.offsets(node), spelled.replace("'", '"') if is_simple else spelled))
    for node in _long_numbers(source):
        if (digits := change(str(node.value))) != str(node.value):
            edits.append((*source.offsets(node), _number(digits)))
    lines = _without_comments(edited(text, edits)).split("\n")
    return "\n".join(change(line) if re.match(r"\s*%run\b", line) else line for line in lines)


def _long_numbers(source: Source) -> Iterator[ast.Constant]:
    """A password may be a number."""
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and 10**3 <= node.value < 10**30:
            yield from [node] * (source.segment(node).replace("_", "") == str(node.value))


def _outermost(source: Source) -> Iterator[ast.AST]:
    """Before Python 3.12 the parts of an f-string have no places of their own. Nor have those of a magic."""
    for node in ast.walk(source.tree):
        if (text_in(node) or isinstance(node, ast.JoinedStr)) and not source.enclosing(node, ast.JoinedStr):
            if syntax.root_name(source.parent(node)) != "get_ipython":
                yield node


def _parts(node: ast.AST) -> Iterator[ast.Constant]:
    if isinstance(node, ast.Constant):
        yield from [node] * bool(text_in(node))
    for inner in [node.value] if isinstance(node, ast.FormattedValue) else ast.iter_child_nodes(node):
        yield from _parts(inner)


def _without_comments(text: str) -> str:
    lines: list[str | None] = list(text.split("\n"))
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                row, column = token.start
                lines[row - 1] = (lines[row - 1] or "")[:column].rstrip() or None
    return "\n".join(line for line in lines if line is not None)


def literals_in_file(name: str, text: str) -> Iterator[Literal]:
    if name.endswith(".py"):
        return literals_in_code(text)
    return (literal for _, _, literal, _ in _settings(name, text) if literal)


def changed_file(name: str, text: str, change: Change) -> str:
    if name.endswith(".py"):
        return changed_code(text, change)
    edits = []
    for start, end, literal, spell in _settings(name, text):
        if literal is None:
            edits.append((start, end, ""))
        elif (value := change(literal.value)) != literal.value:
            edits.append((start, end, spell(value)))
    return edited(text, edits)


def may_tell_something(literal: Literal) -> bool:
    """Settings may spell numbers and switches as they do words."""
    return not _NOT_TEXT.fullmatch(literal.value) or is_telling_number(literal.value)


_Place = tuple[int, int, Literal | None, Change]  # a comment has no literal


def _settings(name: str, text: str) -> Iterator[_Place]:
    if name.lower().endswith((".yaml", ".yml")) and (places := _yaml(text)):
        yield from places
    elif name.lower().endswith((".json", ".toml")):
        key = ""
        for found in _QUOTED.finditer(text):
            if found["string"]:
                value = _unquoted(found["string"])
                key = value if found["is_key"] else key
                yield *found.span("string"), Literal(value, key, bool(found["is_key"])), _quoted
            elif found["number"]:
                yield *found.span(), Literal(found["number"], key), _number
            elif found["comment"]:
                yield *found.span(), None, str
            key = found["name"] or key
    else:
        for found in _INI.finditer(text):
            literal = Literal(found["value"], found["name"] or "") if found["value"] else None
            yield *found.span("value" if literal else 0), literal, str


def _yaml(text: str) -> list[_Place]:
    import yaml

    try:
        tokens = list(yaml.scan(text))
    except yaml.YAMLError:
        return []
    places: list[_Place] = []
    key = ""
    for before, token in itertools.pairwise(tokens):
        start, end, gap = token.start_mark.index, token.end_mark.index, before.end_mark.index
        places += [(*found.span(), None, str) for found in re.compile(r"[ \t]*#.*").finditer(text, gap, start)]
        if isinstance(token, yaml.ScalarToken):
            key = token.value if (is_key := isinstance(before, yaml.KeyToken)) else key
            spell = _number if token.plain and token.value.isdigit() else _quoted
            places.append((start, start + len(text[start:end].rstrip()), Literal(token.value, key, is_key), spell))
    return places


def _number(value: str) -> str:
    return value if value.isdigit() else "0"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _unquoted(string: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(string))
    return string[3:-3] if string[:3] in ('"""', "'''") else string[1:-1]
