"""Nothing that the user wrote loses its only use."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from dltriage.history import syntax
from dltriage.history.effects import effects_of
from dltriage.history.source import Source
from dltriage.judge.change import Change, Swap, read_name
from dltriage.judge.comparison import Comparison, Objection
from dltriage.judge.recording import Place
from dltriage.messages import say, shorten

_LOOKING = frozenset({"display", "len", "print", "size"})


def objections(runs: Comparison) -> Iterator[Objection]:
    before, after, change = runs.before, runs.after, runs.change
    ran = {runs.new(call.site.statement) for call in after.calls if call.site.kind == "model"}
    if {*map(runs.old, before.uses_gpu)} & ran - {*map(runs.new, after.uses_gpu)} and not after.model_failed_in:
        yield Objection(say("It gives up the GPU."))
    kinds = {_of_any_rank(layer) for layer in after.layers}
    if gone := sorted(layer for layer in before.layers if _of_any_rank(layer) not in kinds):
        is_replaced = bool({layer[0] for layer in after.layers} - {layer[0] for layer in before.layers})
        slots = {"layer": gone[0][0], "name": gone[0][1]}
        if is_replaced:
            yield Objection(
                say(
                    "It puts another kind of layer in the place of `{layer}`. Is that the model that you want?", **slots
                ),
                is_doubt=True,
            )
        else:
            yield Objection(say("It takes `{layer}.{name}` out of the model.", **slots))
    failed = before.failed
    orphans = (_reads(change.before.values()) - _reads(change.after.values())) & _bound(change)
    old, new = ({name for swap in change.swaps for name in _read_in(side(swap))} for side in (_old, _new))
    is_joining = failed is not None and sum(values.is_computed for values in failed.operands.values()) > 1
    # A layer without weights may well give way to a function.
    operands = set() if any(map(change.is_work, new - old)) else {name for name in old - new if "." not in name}
    for swap in change.swaps:
        is_failing = failed is not None and Place(swap.unit, getattr(swap.old, "lineno", 0)) == failed.site.line
        lost = orphans | (operands if is_joining and is_failing else set())
        if not _is_at_a_table_of_one_row(runs, swap) and runs.symptom not in ("samples-mix", "two-loaders"):
            for name in dict.fromkeys(name for name in _read_in(swap.old) if name in lost and change.is_work(name)):
                yield Objection(say("It no longer uses `{name}`.", name=name))
        yield from _dropped(runs, swap)


def _of_any_rank(weight: tuple[str, str, object]) -> tuple[str, str]:
    """`Conv1d` and `Conv2d` do the same, each for the data that it fits."""
    return re.sub(r"\dd$", "", weight[0]), weight[1]


def _is_at_a_table_of_one_row(runs: Comparison, swap: Swap) -> bool:
    """Which has no use for any id."""
    failed = runs.before.failed
    return (
        failed is not None
        and failed.limit == 1
        and Place(swap.unit, getattr(swap.old, "lineno", 0)) == failed.site.line
    )


def _old(swap: Swap) -> ast.AST | None:
    return swap.old


def _new(swap: Swap) -> ast.AST | None:
    return swap.new


def _reads(sources: Iterable[Source]) -> set[str]:
    return {name for source in sources for name in _read_in(source.tree)}


def _read_in(tree: ast.AST | None) -> Iterator[str]:
    """To print a value, or to ask for its size, is not to use it."""
    if tree is not None and syntax.callee_name(tree) not in _LOOKING and getattr(tree, "attr", "") != "shape":
        if isinstance(getattr(tree, "ctx", None), ast.Load) and (name := read_name(tree)):
            yield name
        for part in ast.iter_child_nodes(tree):
            yield from _read_in(part)


def _bound(change: Change) -> set[str]:
    """The user's names that the edit leaves defined."""
    return change.defined.keys() & Change(change.after, change.after).defined.keys()


def _dropped(runs: Comparison, swap: Swap) -> Iterator[Objection]:
    change, old, new = runs.change, swap.old, swap.new
    come = [part for other in change.swaps if other.new for part in ast.walk(other.new)]
    if isinstance(old, ast.Name) and isinstance(new, ast.Name) and new.id == "_" and old.id not in map(read_name, come):
        if old.id in _reads(change.after.values()):
            yield Objection(
                say("It throws away the new value of `{name}`, which your code goes on to use.", name=old.id)
            )
    match old, new:
        case (ast.Call(ast.Name("len"), [ast.Name(name)]) | ast.Attribute(attr=name), ast.Constant()) if runs.resized:
            if not (runs.before.failed and runs.before.failed.family == "embedding"):
                yield Objection(
                    say("It writes a number for a size that followed `{name}`, so they no longer agree.", name=name)
                )
        case ast.Expr(ast.Call(args=[ast.List() | ast.Dict() | ast.Name() | ast.Call() as given, *_]) as call), None:
            is_made = not isinstance(given, ast.Name) or given.id in change.defined
            if is_made and syntax.callee_name(call) not in _LOOKING and ast.dump(given) not in map(ast.dump, come):
                yield Objection(say("It leaves out your step `{code}`.", code=shorten(ast.unparse(call), 50)))
        case ast.Compare() | ast.Name() | ast.BoolOp(), ast.Constant(False) if _is_a_condition(change, swap):
            yield Objection(say("It leaves out your step `{code}`.", code=shorten(f"if {ast.unparse(old)}", 50)))
        case ast.AugAssign(target, value=added), ast.Assign([same], alone) if ast.dump(added) == ast.dump(alone):
            if read_name(target) == read_name(same):
                yield Objection(say("It leaves out your step `{code}`.", code=shorten(ast.unparse(old), 50)))
        case ast.Name(name), None if runs.is_about_range and name not in map(read_name, come) and change.is_work(name):
            if isinstance(change.before[swap.unit].parent(old), ast.Call) and not _is_at_a_table_of_one_row(runs, swap):
                yield Objection(say("It no longer uses `{name}`.", name=name))
        case ast.Name(name), ast.Constant(None) if isinstance(change.before[swap.unit].parent(old), ast.Dict):
            yield Objection(say("It no longer uses `{name}`.", name=name))
        case ast.Name(name), ast.Name() if (
            _is_there_twice(change.after[swap.unit], new) and runs.before.model_failed_in
        ):
            yield Objection(say("It no longer uses `{name}`.", name=name))
        case ast.Constant(str(name)), ast.Constant(str()) if _is_field_given_twice(change.after[swap.unit], new):
            yield Objection(say("It no longer uses `{name}`.", name=name))
        case ast.Name(name), ast.Name(other) if change.is_work(other) and name not in map(read_name, come):
            function = change.after[swap.unit].function_of(new)
            if (
                isinstance(function, ast.FunctionDef)
                and name in (part.arg for part in function.args.args)
                and other not in effects_of(function).bodies[-1].local_names
            ):
                yield Objection(
                    say("It uses the global `{other}`, whatever `{name}` is given.", name=name, other=other)
                )
    if old and new is None and runs.error and (key := _key_of(change.before[swap.unit], old)):
        is_switch = isinstance(key[1], ast.Constant) and type(key[1].value) in (bool, type(None))
        if f"'{key[0]}'" in runs.error.message and ast.dump(key[1]) not in map(ast.dump, come) and not is_switch:
            yield Objection(say("It drops your setting `{name}`, which then has no effect.", name=key[0]))


def _is_there_twice(source: Source, name: ast.AST | None) -> bool:
    holder = name and source.parent(name)
    parts = holder.elts if isinstance(holder, (ast.List, ast.Tuple)) else []
    return any(part is not name and read_name(part) == read_name(name or part) for part in parts)


def _is_field_given_twice(source: Source, key: ast.AST | None) -> bool:
    field = key and source.parent(key)
    call = source.parent(field) if isinstance(field, ast.Subscript) else None
    is_setting = syntax.callee_name(call)[:1].isupper()  # a layer may well have the same size twice
    return (
        not is_setting and sum(ast.dump(given) == ast.dump(field or given) for given in getattr(call, "args", ())) > 1
    )


def _is_a_condition(change: Change, swap: Swap) -> bool:
    return swap.old is not None and isinstance(change.before[swap.unit].parent(swap.old), ast.If)


def _key_of(source: Source, node: ast.AST) -> tuple[str, ast.expr] | None:
    """The name and the value of a keyword, or of an entry of a dict."""
    holder = source.parent(node)
    if isinstance(node, ast.keyword) and node.arg:
        return node.arg, node.value
    if isinstance(holder, ast.Dict) and node in holder.keys and (name := syntax.string(node)):
        return name, holder.values[holder.keys.index(node)]
    return None
