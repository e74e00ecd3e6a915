"""Steps after which a position no longer counts the rows of the whole data: splits, filters, shuffles and joins."""

from __future__ import annotations

import ast
from typing import Any

from dltriage.history import syntax
from dltriage.origin.alterations import filters_rows
from dltriage.origin.expressions import has_moved_on
from dltriage.origin.steps import Scope, Step
from dltriage.probes.memory.owners import is_safe_to_read
from dltriage.probes.objects import attribute, is_a, is_trusted, length, own_attributes
from dltriage.probes.tally import as_array

# What these give may only point into the data, with a list of the positions that it shows.
VIEWS = frozenset("Subset filter random_split select shard shuffle sort train_test_split".split())
_PICKERS = VIEWS | frozenset(
    "ConcatDataset concat concatenate_datasets drop_duplicates dropna explode fit_resample merge permutation query "
    "resample sample sort_values tail take".split()
)


def picks_rows(step: Step) -> bool:
    node, function = step.node, step.scope.function
    if getattr(function, "name", "") == "__getitem__":  # it picks the one sample, unless by way of a list of its own
        return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Subscript) and not _is_lookup(step)
    if _is_run_for_each_sample(step.scope):
        return False
    if not isinstance(node, ast.Subscript):
        is_filter = function is None and isinstance(node, ast.ListComp) and filters_rows(step)
        return is_filter or step.callee_name in _PICKERS
    rows = _row_index(node)
    if isinstance(loop := step.source.parent(node), ast.ListComp) and loop.elt is node:  # `[data[at] for at in rows]`
        is_counted = syntax.callee_name(loop.generators[0].iter) == "range"
        return (
            isinstance(rows, ast.Name)
            and not is_counted
            and length(step.scope.evaluate(node.value)) is not None
            and not _is_lookup(step)
        )
    if isinstance(rows, ast.Slice):
        return bool(rows.lower or rows.step)
    if isinstance(rows, (ast.Constant, ast.List)) or _is_lookup(step):
        return False
    index = as_array(step.scope.evaluate(rows))
    return bool(index.ndim) if index is not None else filters_rows(step) or syntax.draws(rows)


def _is_run_for_each_sample(scope: Scope) -> bool:
    """Such code cuts within a sample."""
    is_called_back = scope.feed is not None or getattr(scope.function, "name", "") == "__getitem__"
    return is_called_back or (scope.call is not None and _is_run_for_each_sample(scope.call.scope))


def _is_lookup(step: Step) -> bool:
    return issubclass(type(step.scope.evaluate(getattr(step.node, "value", step.node))), dict)


def _row_index(node: ast.Subscript) -> ast.expr:
    return node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice


def is_of_an_earlier_turn(step: Step) -> bool:
    """Whether it picks by a variable of a loop that has ended, as for one of many folds."""
    return isinstance(step.node, ast.Subscript) and has_moved_on(step, step.node.slice)


def positions_picked(step: Step) -> tuple[Step, int, Any] | None:
    """For `data[rows]`: the data, its length, and the position in it of each row of the result."""
    import numpy

    if not isinstance(node := step.node, ast.Subscript):
        return None
    whole, index = Step(node.value, step.scope), step.scope.evaluate(_row_index(node))
    size = length(whole.value)
    index = index if type(index) is slice else as_array(index)
    try:
        return (whole, size, numpy.arange(size)[index]) if size and index is not None else None
    except (IndexError, TypeError):
        return None


def behind_views(data: Any, positions: list[Any]) -> tuple[list[Any], int | None] | None:
    """The positions in what a `Subset`, or a selection of a `datasets` table, points into, and the length of that."""
    if is_a(data, "torch.Subset") and is_trusted(data):
        order, whole = as_array(attribute(data, "indices")), attribute(data, "dataset")
        size = length(whole)
    elif is_a(data, "datasets.Dataset") and (kept := own_attributes(data).get("_indices")) is not None:
        order, whole = kept.column(0).to_numpy() if is_safe_to_read(kept.column(0)) else None, None
        size = own_attributes(data)["_data"].num_rows
    else:
        return None
    if order is None or not all(type(at) is int and 0 <= at < len(order) for at in positions):
        return None
    inner = order[positions].tolist()
    return behind_views(whole, inner) or (inner, size)
