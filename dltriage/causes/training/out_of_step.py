"""The inputs and the labels are in different orders.

They were shuffled or split separately, or come from two loaders that shuffle. The check follows the rows by their
values from one variable to the next, and accuses only where neighbouring inputs share their labels no more than by
chance. The patch draws one order for both.
"""

import ast
import re
from dataclasses import dataclass
from typing import Any

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.report import Finding


class OutOfStep(SymptomRule):
    name = "labels-out-of-step"
    kinds = ("collated-apart", "labels-change", "out-of-step", "two-loaders")

    def explain(self, seen: Seen) -> Finding:
        if seen.symptom.kind == "labels-change":
            return self._in_the_loop(seen)
        if seen.symptom.kind == "collated-apart":
            functions = (line for line in seen.nodes() if getattr(line.node, "name", None) == seen["name"])
            inner = [line.to(node) for line in list(functions)[:1] for node in ast.walk(line.node)]
            return self.finding(
                say("`{name}` sorts the inputs of a batch, and not their labels", name=seen["name"]),
                say("The labels keep their original order, so they no longer belong to the inputs."),
                say("Sort the whole samples first, and then take them apart."),
                [*(line for line in inner if "sort" in syntax.callee_name(line.node)), seen.at("loss")],
            )
        if seen.symptom.kind == "two-loaders":
            loaders = [seen.assignment_of(name) for name in seen["names"]]
            return self.finding(
                say("The inputs and the labels come from two loaders, which shuffle separately"),
                say(
                    "The inputs of rows {first} are given the labels of rows {second}, so they no longer belong "
                    "together.",
                    first=listing(seen["first"]),
                    second=listing(seen["second"]),
                ),
                say("Put both into one dataset, as `TensorDataset` does, and use one loader."),
                [*loaders, seen.at("loss")],
                [
                    changes.make_patch(
                        say("Use one loader for both"), _one_loader(seen, *loaders), say("they were in step before")
                    )
                ],
            )
        sides = [_side(seen, seen[name]) for name in ("inputs", "labels")]
        sides.sort(key=lambda side: (side.line is None, side.statement))
        taken = _taken_before(seen, *sides)
        slots = {
            "inputs": seen["inputs"].name,
            "labels": seen["labels"].name,
            "first": sides[0].name,
            "second": taken[0] if taken else sides[1].name,
        }
        return self.finding(
            say("The labels in `{labels}` no longer belong to the rows of `{inputs}`", **slots),
            say("`{first}` and `{second}` are shuffled separately, so each is in a different order.", **slots)
            if sides[1].line
            else say(
                "`{first}` is shuffled or sorted, and `{second}` is not, so they are in a different order.", **slots
            ),
            say("Draw one permutation, and index both with it."),
            [sides[0].line, taken[1] if taken else sides[1].line, seen.at("loss")],
            [
                changes.make_patch(
                    say("Put both in the same order"),
                    _moved_after(taken[1], sides[0].line) if taken else _in_one_order(*sides),
                    say("they were in step before"),
                )
            ],
        )

    def _in_the_loop(self, seen: Seen) -> Finding:
        draws = (line for line in seen.nodes() if re.search("perm|shuffle", syntax.callee_name(line.node)))
        draw = next(draws, None)
        order = syntax.last_name(getattr(draw.statement, "targets", [None])[0]) if draw else ""
        scope = draw and (draw.source.function_of(draw.node) or draw.source.tree)
        picks = [draw.to(node) for node in ast.walk(scope) if isinstance(node, ast.Subscript)] if draw and scope else []
        shuffled = [line for line in picks if line.to(line.node.slice).text.startswith(f"{order}[")][:1]
        plain = [
            line
            for first in shuffled
            for line in picks
            if first.to(first.node.slice).text == f"{order}[{line.to(line.node.slice).text}]"
            and syntax.root_name(line.node) != order
        ]
        mend = [
            changes.replace(line.source, line.node.slice, f"{order}[{line.to(line.node.slice).text}]") for line in plain
        ]
        return self.finding(
            say("The labels in `{labels}` no longer belong to the rows of `{inputs}`", **seen.symptom.facts),
            say("The same row comes with a different label in each epoch, so the loop shuffles the two separately."),
            say("Draw one permutation, and index both with it."),
            [*plain, *shuffled, draw, seen.at("loss")],
            [changes.make_patch(say("Put both in the same order"), mend, say("they were in step before"))],
        )


@dataclass
class _Side:
    name: str  # of the variable that is reordered, or else of the last before the training
    line: Line | None  # the statement that does it
    statement: tuple[int, int]
    rows: Any
    is_list: bool


def _one_loader(seen: Seen, first: Line | None, second: Line | None) -> list[Change]:
    zips = [line for line in seen.nodes() if syntax.callee_name(line.node) == "zip"]
    zips = [line for line in zips if [line.to(node).text for node in line.node.args] == seen["names"]]
    given = [
        syntax.argument(line.node, 0, "dataset") for line in (first, second) if line and isinstance(line.node, ast.Call)
    ]
    if not (first and second and zips and len(given) == 2 and given[0] and given[1]):
        return []
    both = f"torch.utils.data.StackDataset({first.to(given[0]).text}, {second.to(given[1]).text})"
    loops = (
        changes.replace(line.source, line.node, seen["names"][0]) for line in zips if line.source is zips[0].source
    )
    return [changes.replace(first.source, given[0], both), *loops]


def _side(seen: Seen, rows: Any) -> _Side:
    line = list(rows.line())
    step = next((found for found in reversed(line) if found.is_reordered), None)
    name = step.parent.name if step else line[-1].name
    return _Side(
        name,
        step and seen.top_level(step.statement),
        (step or line[-1]).statement,
        rows,
        type(seen.case.failure.namespace.get(name)) is list,
    )


def _taken_before(seen: Seen, first: _Side, second: _Side) -> tuple[str, Line] | None:
    """The variable that was taken from a table before that was reordered, and its statement."""
    taken = [rows for rows in second.rows.line() if rows.parent and rows.statement < first.statement][-1:]
    line = seen.top_level(taken[0].statement) if taken and second.line is None and first.name == second.name else None
    return (taken[0].name, line) if line else None


def _moved_after(line: Line, other: Line | None) -> list[Change]:
    moved = [changes.insert_after(other.source, other.node, *line.text.split("\n"))] if other else []
    return [changes.remove_lines(line.source, line.node), *moved] if moved else []


def _in_one_order(first: _Side, second: _Side) -> list[Change]:
    one, other = (side.line and _reordering(side.line, side.name) for side in (first, second))
    if first.line is None or not one:
        return []
    if syntax.callee_name(one.node) == "train_test_split":
        return _one_split(one, other) if other else []
    order, drawing = _order_of(one, first.name)
    mend = [changes.insert_before(one.source, one.node, f"{order} = {drawing}")] * bool(drawing)
    mend += [_indexed(one, first, order)] * bool(drawing)
    if other:
        return [*mend, _indexed(other, second, order)] if order else []
    before = (rows for rows in second.rows.line() if rows.statement < first.statement)
    name = next(before, second.rows).name
    later = [rows for rows in second.rows.line() if rows.statement > first.statement and rows.parent]
    is_whole = all(
        len(rows.keys) == len(first.rows.keys) or rows.statement > first.statement for rows in second.rows.line()
    )
    second.name = later[-1].parent.name if later else name
    return (
        [*mend, changes.insert_after(one.source, one.node, f"{second.name} = {_index(second, order)}")]
        if order and (is_whole or later)
        else []
    )


def _reordering(statement: Line, name: str) -> Line | None:
    """The innermost call or subscript that is given the variable."""
    for node in ast.walk(statement.node):
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            holder = statement.source.parent(node)
            if syntax.is_draw(syntax.callee_name(holder)) or (
                isinstance(holder, ast.Subscript) and holder.value is node
            ):
                return statement.to(holder)  # type: ignore[arg-type]
    return None


def _order_of(line: Line, name: str) -> tuple[str, str]:
    """The code of the index, and what it has to be set to first."""
    if isinstance(line.node, ast.Subscript):
        index = line.to(line.node.slice).text
        return ("order", index) if syntax.draws(line.node.slice) else (index, "")
    function = line.to(line.node.func).text
    if function == "random.shuffle":
        return "order", f"random.sample(range(len({name})), len({name}))"
    if "." in function:
        return "order", f"{function.rpartition('.')[0]}.permutation(len({name}))"
    return "order", line.text.replace(f"({name}", f"(list(range(len({name})))", 1)


def _index(side: _Side, order: str) -> str:
    return f"[{side.name}[at] for at in {order}]" if side.is_list else f"{side.name}[{order}]"


def _indexed(line: Line, side: _Side, order: str) -> Change:
    is_in_place = isinstance(line.source.parent(line.node), ast.Expr)
    return changes.replace(line.source, line.node, f"{side.name} = " * is_in_place + _index(side, order))


def _one_split(first: Line, second: Line) -> list[Change]:
    one, other = first.statement, second.statement
    if not (isinstance(one, ast.Assign) and isinstance(other, ast.Assign) and len(first.node.args) == 1):
        return []
    names = f"{first.to(one.targets[0]).text}, {second.to(other.targets[0]).text}"
    given = f"{first.to(first.node.args[0]).text}, {second.to(second.node.args[0]).text}"
    return [
        changes.replace(first.source, one.targets[0], names),
        changes.replace(first.source, first.node.args[0], given),
        changes.remove_lines(second.source, other),
    ]
