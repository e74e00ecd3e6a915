"""Every place in one function or cell that gives a variable its value, or changes a part of it."""

from __future__ import annotations

import ast
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dltriage.history import syntax
from dltriage.history.source import span_of
from dltriage.history.syntax import callee_name, number, string
from dltriage.origin.paths import ELEMENT, Path, Selector

# Attributes that are another face of the same data.
SAME_DATA = frozenset({"T", "at", "cat", "codes", "data", "iat", "iloc", "loc", "str", "values"})
# Changes in place whose result people keep.
_COUNTED = frozenset({"add_special_tokens", "add_tokens"})


@dataclass(frozen=True)
class Write:
    name: str
    node: ast.AST  # the statement or call that writes
    value: ast.AST
    after: tuple[int, int]  # the position from which it is in effect
    select: Path = ()  # the part of `value` that is taken
    into: Path = ()  # the part of the variable that is written
    replaces: bool = True
    target: ast.AST | None = None
    skips: int = 0  # `first, *rest = value`: positions in the variable lie this far on in the value
    argument: int | None = None  # the variable is only passed to the call `value`, at this position
    through: ast.AST | None = None  # written by way of another name, which got its memory from this expression


_cache: weakref.WeakKeyDictionary[ast.AST, dict[str, list[Write]]] = weakref.WeakKeyDictionary()


def writes_in(scope: ast.AST, name: str) -> list[Write]:
    """The writes to `name` in a function or module, in order."""
    if scope not in _cache:
        direct = [write for node in syntax.walk_scope(scope) for write in _writes_of(node)]
        table = defaultdict(list)
        for write in sorted(_with_shared_memory(direct), key=lambda write: write.after):
            if write.node is not scope:
                table[write.name].append(write)
        _cache[scope] = table
    return _cache[scope].get(name, [])


def place_of(node: ast.AST) -> tuple[str, Path] | None:
    """`batch["labels"][mask]` is the variable `batch` and the path ("labels", ELEMENT)."""
    if isinstance(node, ast.Name):
        return node.id, ()
    if not isinstance(node, (ast.Attribute, ast.Subscript)) or not (outer := place_of(node.value)):
        return None
    if isinstance(node, ast.Subscript):
        return outer[0], (*outer[1], selector_of(node.slice))
    is_same = node.attr in SAME_DATA and outer != ("self", ())
    return outer if is_same else (outer[0], (*outer[1], node.attr))


def selector_of(key: ast.AST) -> Selector:
    if isinstance(key, ast.Tuple) and key.elts and (column := string(key.elts[-1])) is not None:
        return column  # frame.loc[rows, "label"]
    position = number(key)
    return name if (name := string(key)) is not None else position if isinstance(position, int) else ELEMENT


def _end(node: ast.AST) -> tuple[int, int]:
    return span_of(node)[2:]


def _writes_of(node: ast.AST) -> Iterator[Write]:
    match node:
        case ast.Assign(targets=targets, value=value):
            for target in targets:
                yield from unpack(target, value, (), node, _end(node))
        case ast.AnnAssign(target=target, value=value) | ast.NamedExpr(target=target, value=value) if value:
            yield from unpack(target, value, (), node, _end(node))
        case ast.AugAssign(target=target) if place := place_of(target):
            yield Write(place[0], node, node, _end(node), into=place[1], replaces=False, target=target)
        case ast.For(target=target, iter=source) | ast.AsyncFor(target=target, iter=source):
            yield from unpack(target, source, (ELEMENT,), node, _end(source))
        case ast.With(items=items) | ast.AsyncWith(items=items):
            for item in items:
                if item.optional_vars:
                    yield from unpack(item.optional_vars, item.context_expr, (), node, _end(item.optional_vars))
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield Write(name, node, node, _end(node))
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            yield from (Write(item.asname or item.name.partition(".")[0], node, item, _end(node)) for item in names)
        case ast.Expr(value=ast.Call() as call):
            yield from _writes_of_call(call)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and callee_name(node.value) in _COUNTED:
        yield from _writes_of_call(node.value)
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        kept_as = [place_of(target) for target in node.targets]
        for write in _writes_to_arguments(node.value):
            if (write.name, write.into) not in kept_as:
                yield replace(write, through=node.value.args[write.argument or 0])


def unpack(target: ast.AST, value: ast.AST, select: Path, node: ast.AST, after: tuple[int, int]) -> Iterator[Write]:
    if not isinstance(target, (ast.Tuple, ast.List)):
        if place := place_of(target):
            whole = all(isinstance(selector, str) for selector in place[1]) and not _has_row_index(target)
            yield Write(place[0], node, value, after, select, place[1], whole, target)
        return
    starred = next((at for at, item in enumerate(target.elts) if isinstance(item, ast.Starred)), None)
    for at, item in enumerate(target.elts):
        if isinstance(item, ast.Starred):
            yield from (replace(write, skips=at) for write in unpack(item.value, value, select, node, after))
        elif not select and isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
            yield from unpack(item, value.elts[at], (), node, after)
        else:
            position = at if starred is None or at < starred else at - len(target.elts)
            yield from unpack(item, value, (*select, position), node, after)


def _has_row_index(target: ast.AST) -> bool:
    return isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Tuple)


def _writes_of_call(call: ast.Call) -> Iterator[Write]:
    name, after = callee_name(call), _end(call)
    place = place_of(call.func.value) if isinstance(call.func, ast.Attribute) else None
    if place and call.args and name in ("append", "add", "insert", "appendleft", "setdefault"):
        yield Write(place[0], call, call.args[-1], after, into=(*place[1], ELEMENT), replaces=False)
    elif place and call.args and name in ("extend", "update"):
        yield Write(place[0], call, call.args[0], after, into=place[1], replaces=False)
    elif place and len(call.args) > 1 and name in ("register_buffer", "add_module") and string(call.args[0]):
        yield Write(place[0], call, call.args[1], after, into=(*place[1], selector_of(call.args[0])))
    elif place and syntax.changes_in_place(call):
        yield Write(place[0], call, call, after, into=place[1], replaces=False)
    else:
        yield from _writes_to_arguments(call)


def _writes_to_arguments(call: ast.Call) -> Iterator[Write]:
    for position, given in enumerate(call.args if isinstance(call.func, ast.Name) else ()):
        if place := _shared_place(given):
            yield Write(place[0], call, call, _end(call), into=place[1], replaces=False, argument=position)


def _shared_place(node: ast.AST) -> tuple[str, Path] | None:
    while isinstance(node, ast.Call) and callee_name(node) in syntax.SHARING_CALLS:
        node = node.func.value if isinstance(node.func, ast.Attribute) else node.func
    return place_of(node)


def _with_shared_memory(writes: list[Write]) -> list[Write]:
    """After `labels = ids` or `batch = {"ids": ids}`, a change in place to either name is one to the other too."""
    links = [link for write in writes if write.replaces for link in _links(write)]
    writes = [*writes, *_mirrored(writes, links)]
    return [*writes, *_mirrored(writes, [replace(link, written=link.shared, shared=link.written) for link in links])]


@dataclass(frozen=True)
class _Link:
    written: tuple[str, Path]
    shared: tuple[str, Path]
    expression: ast.AST
    after: tuple[int, int]


def _links(alias: Write) -> Iterator[_Link]:
    parts: list[tuple[Path, ast.AST]] = [((), alias.value)]
    if isinstance(alias.value, ast.Dict):
        entries = zip(alias.value.keys, alias.value.values, strict=True)
        parts = [((selector_of(key),), value) for key, value in entries if key]
    for key, value in parts:
        if (place := _shared_place(value)) and place != (alias.name, alias.into):
            yield _Link((alias.name, (*alias.into, *key)), (place[0], (*place[1], *alias.select)), value, alias.after)


def _mirrored(writes: list[Write], links: list[_Link]) -> Iterator[Write]:
    by_name = defaultdict(list)
    for write in sorted(writes, key=lambda write: write.after):
        by_name[write.name].append(write)
    for link in links:
        (name, part), (other, its_part) = link.written, link.shared
        rebound = (write.after for write in by_name[other] if write.replaces and not write.into)
        until = next((after for after in rebound if after > link.after), None)
        for write in by_name[name]:
            if write.after <= link.after or write.through is link.expression:
                continue
            if (until and write.after > until) or (write.replaces and write.into == part[: len(write.into)]):
                break
            if write.into[: len(part)] == part:
                into = (*its_part, *write.into[len(part) :])
                yield replace(write, name=other, into=into, replaces=False, through=write.through or link.expression)
