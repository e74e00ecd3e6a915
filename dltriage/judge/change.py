"""An edit as the judge sees it: which old line each new one stands for, and which expressions were changed."""

from __future__ import annotations

import ast
import difflib
import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.history.source import Source
from dltriage.judge.recording import Place, Unit

_OPERATORS = frozenset(kind.__name__ for base in (ast.operator, ast.cmpop) for kind in base.__subclasses__())
_TEXT = "text "
_HOLDERS = (ast.Starred, ast.Slice, ast.JoinedStr, ast.FormattedValue, ast.Constant, ast.Lambda)


@dataclass(frozen=True)
class Wrapping:
    """`outer` has taken the place of `inner`, and is computed from it. An inserted statement wraps its variable."""

    unit: Unit
    inner: ast.expr
    outer: ast.expr | ast.stmt


@dataclass(frozen=True)
class Swap:
    """The smallest pieces of code that differ. Either is None where something was only added or only removed."""

    unit: Unit
    old: ast.AST | None
    new: ast.AST | None


class Change:
    def __init__(self, before: Mapping[Unit, Source], after: Mapping[Unit, Source]) -> None:
        self.before, self.after = before, after
        self._units = [unit for unit in after if unit in before and before[unit].text != after[unit].text]
        self._old_lines: dict[Place, float] = {}
        self._first_lines: dict[Place, float] = {}
        self._edited: set[Place] = set()
        for unit in self._units:
            self._align(unit)

    def _align(self, unit: Unit) -> None:
        old, new = ([line.strip() for line in side[unit].lines] for side in (self.before, self.after))
        for kind, start, end, new_start, new_end in _differences(old, new):
            is_paired = end - start == new_end - new_start
            for at in range(new_start, new_end):
                line = start + 1 + (at - new_start) * is_paired - 0.5 * (kind == "insert")
                self._old_lines[Place(unit, at + 1)] = line
                self._edited |= {Place(unit, at + 1)} if kind != "equal" else set()
            self._first_lines |= {} if is_paired else {Place(unit, at + 1): start + 1 for at in range(start, end)}

    def common(self, place: Place, is_edited_run: bool) -> Place:
        """The same for a line and for what it has become. Lines that were rewritten together count as one."""
        return Place(place.unit, (self._old_lines if is_edited_run else self._first_lines).get(place, place.line))

    def touches(self, place: Place) -> bool:
        return place in self._edited

    @functools.cached_property
    def swaps(self) -> list[Swap]:
        trees = ((unit, self.before[unit].tree, self.after[unit].tree) for unit in self._units)
        return [Swap(unit, *pair) for unit, old, new in trees for pair in _swaps(old, new)]

    @functools.cached_property
    def wrappings(self) -> list[Wrapping]:
        return [found for swap in self.swaps for found in _wrappings(swap, self.after[swap.unit])]

    @functools.cached_property
    def skips(self) -> list[tuple[Unit, ast.If]]:
        """The conditions that the edit adds in order to pass over something."""
        added = ((swap.unit, swap.new) for swap in self.swaps if swap.old is None and isinstance(swap.new, ast.If))
        return [(unit, node) for unit, node in added if _gives_up(node.body[-1])]

    @functools.cached_property
    def defined(self) -> dict[str, list[ast.AST]]:
        """The names that the user's own code gave, each with what it was given to."""
        found: dict[str, list[ast.AST]] = {}
        for source in self.before.values():
            for node in ast.walk(source.tree):
                if name := _name_bound_by(node):
                    parent = source.parent(node)
                    found.setdefault(name, []).append(parent.value if isinstance(parent, ast.Assign) else node)
        return found

    def is_work(self, name: str) -> bool:
        """Whether the user has computed or defined something under this name, beyond a number or a word."""
        return name != "self" and not all(map(is_setting, self.defined.get(name, ())))

    def is_users_own(self, found: Wrapping) -> bool:
        """Whether it adds only a use of the user's own functions and tables."""
        added = _leaves([found.outer]) - _leaves([found.inner])
        return any(map(self.is_work, added)) and self._writes_no_value(added)

    def is_as_its_neighbour(self, found: Wrapping) -> bool:
        """Whether it adds only an index by a variable, which its statement already applied to another value."""
        outer, source = found.outer, self.after[found.unit]
        if not isinstance(outer, ast.Subscript) or not isinstance(outer.slice, ast.Name):
            return False
        new = {wrapping.outer for wrapping in self.wrappings}
        others = (node for node in ast.walk(source.statement_of(outer)) if isinstance(node, ast.Subscript))
        return any(node not in new and read_name(node.slice) == outer.slice.id for node in others)

    @functools.cached_property
    def only_rewires(self) -> bool:
        """Whether the edit only changes what goes where: the order of arguments, a key, a path or a variable."""
        old, new = _leaves(swap.old for swap in self.swaps), _leaves(swap.new for swap in self.swaps)
        computes = any(leaf[1:] in _OPERATORS or leaf[0].isdigit() for leaf in new - old)
        if any(map(self.is_work, new - old)) and not computes:
            return True
        return self._writes_no_value(new - old) and bool(new - old or not old - new)

    @property
    def changes_only_numbers(self) -> bool:
        return all(syntax.number(swap.new) is not None for swap in self.swaps)

    @property
    def only_shortens_a_count(self) -> bool:
        """As `len(series) - window`, which leaves out no data, and only samples that never were."""
        return all(
            ".Sub" in _leaves([swap.new]) and swap.old is not None and "len" in _leaves([self._statement(swap)])
            for swap in self.swaps
        )

    @property
    def only_cleans_a_table(self) -> bool:
        return all(
            syntax.callee_name(swap.new) in ("dropna", "drop_duplicates") or _leaves_out_only_none(swap)
            for swap in self.swaps
        )

    def _statement(self, swap: Swap) -> ast.AST | None:
        return swap.old and self.before[swap.unit].statement_of(swap.old)

    def _writes_no_value(self, added: Iterable[str]) -> bool:
        return all(self.is_work(leaf) or leaf.startswith(_TEXT) or leaf in (".map", ".transform") for leaf in added)


def _leaves_out_only_none(swap: Swap) -> bool:
    added = _leaves([swap.new]) - _leaves([swap.old])
    tests = {leaf for leaf in added if hasattr(ast, leaf[1:]) and leaf[0] == "."}
    return tests == {".IsNot"} and "None" in added


def _leaves(trees: Iterable[ast.AST | None]) -> Counter[str]:
    """The names, methods, operators and literals in some code."""
    found: Counter[str] = Counter()
    for node in (node for tree in trees if tree for node in ast.walk(tree)):
        if name := read_name(node):
            found.update([name] * (name != "self"))
        elif isinstance(node, ast.Constant):
            found[f"{_TEXT}{node.value}" if isinstance(node.value, str) else repr(node.value)] += 1
        elif isinstance(node, (ast.Attribute, ast.operator, ast.cmpop, ast.IfExp)):
            found[f".{getattr(node, 'attr', type(node).__name__)}"] += 1
    return found


def is_setting(node: ast.AST) -> bool:
    """Whether an expression gives a single number or word, written or counted."""
    if isinstance(node, ast.BinOp):
        return is_setting(node.left) or is_setting(node.right)
    if isinstance(node, ast.IfExp):
        return is_setting(node.body) and is_setting(node.orelse)
    if isinstance(node, ast.Subscript):
        return syntax.last_name(node.value) == "shape"
    if isinstance(node, ast.Attribute):
        return node.attr.endswith(("_id", "_size", "_index", "_embeddings", "_length", "_features"))
    counts = syntax.callee_name(node) in ("device", "int", "item", "len", "max", "min", "nunique", "size")
    return counts or isinstance(node, (ast.Constant, ast.JoinedStr)) or syntax.number(node) is not None


def _gives_up(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Return):
        return not any(
            isinstance(part, ast.Name) and part.id not in ("float", "math", "np") for part in ast.walk(statement)
        )
    return isinstance(statement, (ast.Continue, ast.Break))


def _name_bound_by(node: ast.AST) -> str:
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return node.name
    if isinstance(node, ast.arg):
        return node.arg
    return read_name(node) if isinstance(getattr(node, "ctx", None), ast.Store) else ""


def read_name(node: ast.AST) -> str:
    """`x` or `self.x`."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self":
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _differences(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _within(old: ast.AST, new: ast.AST) -> ast.expr | None:
    wanted = ast.dump(old)
    return next((part for part in ast.walk(new) if isinstance(part, ast.expr) and ast.dump(part) == wanted), None)


def _swaps(old: ast.AST, new: ast.AST) -> Iterator[tuple[ast.AST | None, ast.AST | None]]:
    if ast.dump(old) == ast.dump(new):
        return
    pairs = [(value, getattr(new, name, None)) for name, value in ast.iter_fields(old)]
    is_alike = type(old) is type(new) and all(a == b or isinstance(a or b, (ast.AST, list)) for a, b in pairs)
    if not is_alike or isinstance(old, ast.UnaryOp) or (isinstance(old, ast.expr) and _within(old, new)):
        yield old, new
        return
    is_renamed = isinstance(old, ast.Call) and syntax.callee_name(old) != syntax.callee_name(new)
    if is_renamed or any(isinstance(a, (ast.operator, ast.cmpop)) and type(a) is not type(b) for a, b in pairs):
        yield old, new
        return
    for first, second in pairs:
        yield from _swaps_in_lists(*([side] if isinstance(side, ast.AST) else side for side in (first, second)))


def _swaps_in_lists(first: object, second: object) -> Iterator[tuple[ast.AST | None, ast.AST | None]]:
    old, new = (
        [item for item in side if isinstance(item, ast.AST)] if isinstance(side, list) else []
        for side in (first, second)
    )
    for kind, start, end, new_start, new_end in _differences([*map(ast.dump, old)], [*map(ast.dump, new)]):
        gone, come = (old[start:end], new[new_start:new_end]) if kind != "equal" else ([], [])
        while gone and come:
            a, b = (gone[0], come[0]) if len(gone) == len(come) else _most_alike(gone, come)
            gone, come = [item for item in gone if item is not a], [item for item in come if item is not b]
            yield from _swaps(a, b)
        yield from ((item, None) for item in gone)
        yield from ((None, item) for item in come)


def _most_alike(old: list[ast.AST], new: list[ast.AST]) -> tuple[ast.AST, ast.AST]:
    def likeness(pair: tuple[ast.AST, ast.AST]) -> float:
        first, second = (ast.unparse(node)[:400] for node in pair)
        return difflib.SequenceMatcher(None, first, second, autojunk=False).ratio()

    return max(((a, b) for a in old[:20] for b in new[:20]), key=likeness)


def _wrappings(swap: Swap, source: Source) -> Iterator[Wrapping]:
    old, new = swap.old, swap.new
    if isinstance(old, ast.expr) and isinstance(new, ast.expr):
        inner = _within(old, new)
        is_read = isinstance(getattr(new, "ctx", ast.Load()), ast.Load)
        if inner and is_read and not isinstance(inner, _HOLDERS) and not isinstance(new, _HOLDERS):
            yield Wrapping(swap.unit, inner, new)
        elif is_read:
            yield from _new_steps(swap, new, source)
    elif isinstance(old, ast.stmt) and isinstance(new, ast.Assign):
        yield from _new_steps(swap, new.value, source)
    elif old is None and new is not None:
        clause = source.parent(new)
        whole = source.parent(clause) if isinstance(clause, ast.comprehension) else None
        if isinstance(clause, ast.comprehension) and isinstance(whole, ast.ListComp) and len(whole.generators) == 1:
            yield Wrapping(swap.unit, clause.iter, whole)  # a new condition
        for statement in ast.walk(new):
            if variable := _variable_changed_by(statement):
                assert isinstance(statement, ast.stmt)
                yield Wrapping(swap.unit, variable, statement)


def _new_steps(swap: Swap, new: ast.expr, source: Source) -> Iterator[Wrapping]:
    """Of code that was rewritten and not only wrapped: the method that it ends in, and its new slices."""
    holder = source.parent(new)
    whole = holder if isinstance(holder, ast.Subscript) and holder.slice is new else new
    for part in ast.walk(whole):
        match part:
            case ast.Call(ast.Attribute(ast.Call() | ast.Subscript() as inner)) if part is whole:
                yield Wrapping(swap.unit, inner, part)
            case ast.Subscript(inner, index, ast.Load()) if part is whole or isinstance(index, ast.Slice):
                if swap.old and not _within(part, swap.old) and not is_setting(part):
                    yield Wrapping(swap.unit, inner, part)


def _variable_changed_by(statement: ast.AST) -> ast.expr | None:
    """`x` in `x = f(x)`, `x -= 1`, `x[mask] = 0` and `x.clamp_(0)`."""
    match statement:
        case ast.Assign(targets=[target]) | ast.AugAssign(target=target) | ast.Expr(ast.Call(ast.Attribute(target))):
            root = target
            while not read_name(root) and isinstance(root, (ast.Subscript, ast.Attribute)):
                root = root.value
            parts = (part for part in ast.walk(statement) if isinstance(getattr(part, "ctx", None), ast.Load))
            is_read = isinstance(statement, ast.AugAssign) or read_name(root) in map(read_name, parts)
            return root if read_name(root) and is_read else None
    return None
