"""Whether a step on a trail changes the values, or leaves rows out."""

from __future__ import annotations

import ast

from dltriage.history import syntax
from dltriage.origin.steps import Step
from dltriage.origin.writes import SAME_DATA
from dltriage.probes.tally import as_array

_ENCODERS = frozenset(
    "abs bucketize cut digitize exp factorize fit_transform log log1p qcut searchsorted sign sqrt transform".split()
)
_KEEP_VALUES = syntax.SHARING_CALLS | frozenset(
    "array astype cast clone copy expand expand_as float int len permute size t tensor to_numpy to_tensor tolist "
    "type".split()
)
_MASK_MAKERS = frozenset("between isin isna isnan notna notnull".split())


def alters_values(step: Step) -> bool:
    """Whether the step's value is computed from what came before it."""
    node = step.node
    if step.callee_name in _ENCODERS or (syntax.last_name(node) == "codes" and isinstance(node, ast.Attribute)):
        return True
    if step.callee_name in ("arange", "integers", "randint", "randrange", "range"):
        return True
    if isinstance(node, ast.BinOp):
        return not _joins_lists(node) and type(step.value) is not list
    return isinstance(node, ast.AugAssign) and step.source.segment(node).count("[") == 0


def keeps_values(node: ast.AST) -> bool:
    """Whether an expression only moves, casts or reshapes what it starts from, so that both hold the same values."""
    if isinstance(node, ast.Attribute) and node.attr not in SAME_DATA:
        return True  # a field, which is a value of its own
    name = syntax.callee_name(node)
    if name and name not in _KEEP_VALUES and not name.endswith("Tensor"):
        return False
    inner = [getattr(node.func, "value", None), *node.args[:1]] if isinstance(node, ast.Call) else []
    inner += [node.value] if isinstance(node, (ast.Attribute, ast.Subscript)) else []
    return syntax.string(getattr(node, "slice", None)) is not None or all(map(keeps_values, filter(None, inner)))


def _joins_lists(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _joins_lists(node.left) or _joins_lists(node.right)
    if isinstance(node, ast.IfExp):
        return _joins_lists(node.body) or _joins_lists(node.orelse)
    return isinstance(node, (ast.List, ast.ListComp)) or syntax.callee_name(node) in ("list", "to_list", "tolist")


def is_unaltered(step: Step) -> bool:
    return not any(alters_values(later) for later in step.route() if later is not step)


def is_given_by_encoder(step: Step) -> bool:
    """Whether it is what an encoder was told to give for unknown values, which its `transform` does not alter."""
    altering = [later.callee_name for later in step.route() if later is not step and alters_values(later)]
    return step.variable in ("unknown_value", "encoded_missing_value") and all("transform" in name for name in altering)


def picked_column(step: Step) -> int | None:
    """2 in `table[:, 2]`."""
    parts = getattr(getattr(step.node, "slice", None), "elts", [])
    at = syntax.number(parts[-1]) if len(parts) > 1 else None
    return at if type(at) is int else None


def filters_rows(step: Step) -> bool:
    """Whether the step keeps only some rows for good, so that what came before it is not the data in use."""
    node = step.node
    if isinstance(node, syntax.COMPREHENSIONS):
        return any(clause.ifs for clause in node.generators)
    if not isinstance(node, ast.Subscript):
        return step.callee_name in ("Subset", "drop", "filter", "query", "select")
    if any(isinstance(inner, (ast.Compare, ast.BitAnd, ast.Invert)) for inner in ast.walk(node.slice)):
        return True
    if any(syntax.callee_name(inner) in _MASK_MAKERS for inner in ast.walk(node.slice)):
        return True
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    is_batching = step.scope.function is not None or step.source.enclosing(node, syntax.LOOPS) is not None
    selectors = [as_array(step.scope.evaluate(part)) for part in parts]
    return any(found is not None and found.ndim and (found.dtype.kind == "b" or not is_batching) for found in selectors)
