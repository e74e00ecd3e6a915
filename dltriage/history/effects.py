"""What one statement or function reads, binds and changes, judged from its syntax alone."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from dltriage.history import syntax
from dltriage.history.source import Function
from dltriage.history.syntax import callee_name, names_in, root_name

# Calls that change neither their receiver nor their arguments.
_HARMLESS = frozenset(
    "argmax copy count describe dict dim display enumerate float format get head hist imshow info int "
    "isinstance item items keys len list max mean min named_parameters numel nunique parameters plot print "
    "range repr round set shape show size sorted state_dict std str sum tail tolist tuple type unique "
    "value_counts values zip".split()
)
# Functions that change their first argument.
_CHANGES_FIRST = frozenset(
    ["copyto", "delattr", "fill_diagonal", "heappop", "heappush", "next", "place", "putmask", "setattr", "shuffle"]
)


@dataclass
class Call:
    name: str
    receiver: str
    arguments: dict[int | str, set[str]]  # by position or keyword: the variables whose memory is passed
    maker: str = ""  # the callee that made its receiver on the spot


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)  # whatever the name held before is gone
    may_bind: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # visibly changed in place
    touches: set[str] = field(default_factory=set)  # given to a call that might change it
    aliases: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    calls: list[Call] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)  # functions, methods and lambdas defined here


@dataclass(eq=False)
class Body:
    """A function: what it does when it is called."""

    name: str
    parameters: list[str]
    local_names: set[str]
    effects: Effects


def effects_of(statement: ast.stmt) -> Effects:
    reader = _Reader()
    reader.visit(statement)
    return reader.finish()


def shared_names(node: ast.AST) -> set[str]:
    """The variables with which the value of an expression may share memory."""
    if isinstance(node, (ast.Tuple, ast.List)):
        return {name for item in node.elts for name in shared_names(item)}
    if isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred)):
        return shared_names(node.value)
    if isinstance(node, ast.Call) and callee_name(node) in _VIEWING_CALLS:
        parts = [node.func, *node.args] if isinstance(node.func, ast.Attribute) else node.args
        return {name for part in parts for name in shared_names(part)}
    return {node.id} if isinstance(node, ast.Name) else set()


_VIEWING_CALLS = (syntax.SHARING_CALLS - {"to", "cuda"}) | {"enumerate", "zip", "items", "values", "tqdm", "split"}
_PARTS_OF_A_MODEL = {start + name for start in ("", "named_") for name in ("children", "modules", "parameters")}


class _Reader(ast.NodeVisitor):
    """Visits in the order of evaluation, so that a name bound earlier in the statement is not a read."""

    def __init__(self) -> None:
        self.effects = Effects()
        self.bound: set[str] = set()
        self.declared_global: set[str] = set()

    def finish(self) -> Effects:
        self.effects.binds = self.bound
        self.effects.may_bind -= self.bound
        return self.effects

    def visit_all(self, *nodes: ast.AST | None) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def branch(self, *nodes: ast.AST | None) -> set[str]:
        """Visit code that may not run; return what is bound after it if it does."""
        before = set(self.bound)
        self.visit_all(*nodes)
        after, self.bound = self.bound, before
        return after

    def bind(self, name: str) -> None:
        self.bound.add(name)
        self.effects.may_bind.add(name)

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        self.visit(target)
        for name in shared_names(target):
            self.effects.aliases[name] |= shared_names(value) if name in self.bound else set()

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store) and node.id not in self.bound:
            self.effects.reads.add(node.id)
        if not isinstance(node.ctx, ast.Load):
            self.bind(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self.effects.changes.add(root_name(node))
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self.assign(target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.visit_all(node.annotation, node.value)
        if node.value:
            self.assign(node.target, node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        self.effects.reads |= names_in(node.target) - self.bound
        self.effects.changes.add(root_name(node.target))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit_all(node.value, node.target)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.visit(node.iter)
        self.effects.touches |= shared_names(node.iter)
        is_of_a_model = isinstance(node.iter, ast.Call) and callee_name(node.iter) in _PARTS_OF_A_MODEL
        self.assign(node.target, node.iter.func if is_of_a_model else node.iter)  # type: ignore[attr-defined]
        self.visit_all(*node.body, *node.orelse)

    visit_AsyncFor = visit_For

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.bound = self.branch(*node.body) & self.branch(*node.orelse)

    def visit_Try(self, node: ast.Try) -> None:
        ends = [self.branch(*node.body, *node.orelse), *(self.branch(handler) for handler in node.handlers)]
        self.bound = set.intersection(*ends)
        self.visit_all(*node.finalbody)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self.bound |= {node.name} if node.name else set()
        self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        outside = set(self.bound)
        for clause in node.generators:
            self.visit(clause.iter)
            self.bound |= names_in(clause.target)
            for name in names_in(clause.target):
                self.effects.aliases[name] |= shared_names(clause.iter)
            self.visit_all(*clause.ifs)
        self.visit_all(*((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)))
        self.bound = outside

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for item in node.names:
            if item.asname or isinstance(node, ast.ImportFrom):
                self.bind(item.asname or item.name)
            else:  # `import a.b` adds to an earlier `import a.c`
                self.effects.may_bind.add(item.name.partition(".")[0])

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global) -> None:
        self.declared_global.update(node.names)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name = callee_name(node)
        receiver = root_name(node.func) if isinstance(node.func, ast.Attribute) else ""
        arguments: dict[int | str, set[str]] = {at: shared_names(item) for at, item in enumerate(node.args)}
        arguments |= {item.arg or "**": shared_names(item.value) for item in node.keywords}
        self.effects.calls.append(Call(name, receiver, arguments, callee_name(getattr(node.func, "value", None))))
        if syntax.changes_in_place(node):
            self.effects.changes |= shared_names(node.func) if receiver else set()
        if name in _CHANGES_FIRST or (name.endswith("_") and receiver in ("torch", "nn", "init", "F")):
            self.effects.changes |= arguments.get(0, set())
        self.effects.changes |= arguments.get("out", set())
        if name not in _HARMLESS:
            self.effects.touches.update(*arguments.values(), [receiver] if receiver else [])

    def visit_Lambda(self, node: Function) -> None:
        self.visit_all(*getattr(node, "decorator_list", []), node.args, getattr(node, "returns", None))
        inner = _Reader()
        inner.bound.update(syntax.all_parameters(node))
        inner.visit_all(*(node.body if isinstance(node.body, list) else [node.body]))
        local_names = (inner.bound | inner.effects.may_bind) - inner.declared_global
        name = getattr(node, "name", "<lambda>")
        self.effects.bodies.append(Body(name, syntax.positional_parameters(node), local_names, inner.finish()))
        for nested in inner.effects.bodies:
            nested.local_names |= local_names
            self.effects.bodies.append(nested)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.visit_Lambda(node)
        # A decorator such as `@engine.on(...)` registers the function with its owner.
        self.effects.touches |= {root_name(decorator) for decorator in node.decorator_list}
        self.bind(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.visit_all(*node.decorator_list, *node.bases, *node.keywords)
        outside = set(self.effects.may_bind)
        self.branch(*node.body)
        self.effects.may_bind = outside
        self.bind(node.name)
