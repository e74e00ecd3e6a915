"""Evaluate an expression again, where that is certain to run none of the user's code and to change nothing."""

from __future__ import annotations

import ast
import builtins
import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from dltriage.probes.memory.owners import is_safe_to_read
from dltriage.probes.objects import UNKNOWN, attribute, is_a, is_trusted, length, own_attributes, package_of
from dltriage.probes.tally import as_array, shape_of
from dltriage.probes.tensors import is_readable, is_tensor, layout_of, quietly, without_subclass

Lookup = Callable[[str], Any]
MOST_ELEMENTS = 4_000_000
ITEM_COST = 4  # of an item of a list, in elements of an array

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# These only describe or re-view memory, so they are safe at any size and on any device.
_VIEWS = frozenset(
    "dim expand expand_as movedim narrow numel permute size squeeze swapaxes t transpose unsqueeze".split()
)
# These compute a result that is no larger than their operands.
_COMPUTATIONS = frozenset(
    "abs all any argmax array as_tensor asarray astype bool cat clamp clone contiguous copy detach double exp "
    "flatten float from_numpy half int isin isnan item log log10 log2 log_softmax long masked_fill max mean min "
    "norm nunique numpy ravel reshape sigmoid softmax sqrt stack std sum tanh tensor to_numpy tolist unique view "
    "where".split()
)
_MOVES = frozenset({"to", "cuda", "cpu"})
_FACTORIES = frozenset({"arange", "eye", "full", "full_like", "ones", "ones_like", "zeros", "zeros_like"})
_FOREIGN_METHODS = _MOVES | frozenset(
    "astype clone contiguous detach dim flatten float item long max min numpy permute reshape size squeeze tolist "
    "transpose unsqueeze view".split()
)
_SCALARS = (int, float, bool, str, type(None), type(Ellipsis))


class _Unsafe(Exception):
    pass


def evaluate(node: ast.AST, lookup: Lookup) -> Any:
    """The value of `node`, or UNKNOWN. `lookup` gives the values of names."""
    try:
        with quietly(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _Evaluator(lookup).value(node)
    except Exception:  # an unsafe step, or the very error that is being explained
        return UNKNOWN


def item(container: Any, key: Any) -> Any:
    """`container[key]` for plain containers, tables and module lists, or UNKNOWN."""
    try:
        with quietly():
            return _item(container, key)
    except Exception:
        return UNKNOWN


def _item(container: Any, key: Any) -> Any:
    if is_a(container, "torch.ModuleList", "torch.Sequential", "torch.ModuleDict") and type(key) in (int, str):
        children = own_attributes(container)["_modules"]
        return children[key] if type(key) is str else list(children.values())[key]
    if is_a(container, "transformers.BatchEncoding", "transformers.BatchFeature") and type(key) is str:
        return own_attributes(container)["data"][key]
    if is_a(container, "datasets.Dataset") and type(key) is str:
        return _stored_column(container, key)
    if issubclass(type(container), dict) and type(key) in _SCALARS:
        return dict.get(container, key, UNKNOWN)  # a defaultdict must not grow
    if issubclass(type(container), (list, tuple)) and type(key) in (int, slice):
        return (list if issubclass(type(container), list) else tuple).__getitem__(container, key)
    if _is_foreign(container) and not _is_in_bounds(key, shape_of(container) or ()):
        raise _Unsafe
    if is_tensor(container) and layout_of(container) and _is_basic_index(key):
        return without_subclass(container)[key]
    if is_a(container, "pandas.DataFrame", "pandas._iLocIndexer", "pandas._LocIndexer") and is_trusted(container):
        table = container if is_a(container, "pandas.DataFrame") else container.obj
        return container[_plain(key)] if is_safe_to_read(table) else UNKNOWN
    if _is_foreign(container):
        raise _Unsafe
    if _elements_in(key) * math.prod((shape_of(container) or ())[1:]) > MOST_ELEMENTS:
        raise _Unsafe  # a table gives a whole row for each index
    return _plain(container)[_plain(key)]


def _attribute(owner: Any, name: str) -> Any:
    found = attribute(owner, name)
    is_describing = found is UNKNOWN and name in ("device", "dtype", "ndim", "shape")
    return attribute(without_subclass(owner), name) if is_describing else found


def _is_foreign(value: object) -> bool:
    """Paddle and OneFlow meet a bad index, a division by zero or an empty tensor by killing the process."""
    return is_a(value, "paddle.Tensor", "oneflow.Tensor")


def _stored_column(dataset: Any, name: str) -> Any:
    """A column as Arrow stores it. Indexing the dataset itself could run the user's transform."""
    if own_attributes(dataset).get("_format_type") == "custom":
        raise _Unsafe
    column, order = dataset.data.column(name), own_attributes(dataset).get("_indices")
    rows = None if order is None else order.column(0)
    if not (is_safe_to_read(column) and is_safe_to_read(rows)) or column.nbytes > 8 * MOST_ELEMENTS:
        raise _Unsafe
    return (column if rows is None else column.take(rows)).to_pylist()


def _is_basic_index(key: object) -> bool:
    """One that only makes a view. With a bool, torch copies."""
    parts = key if type(key) is tuple else (key,)
    return all(type(part) in (int, slice, type(None), type(Ellipsis)) for part in parts)


def _is_in_bounds(key: Any, shape: tuple[int, ...]) -> bool:
    parts = [part for part in (key if type(key) is tuple else (key,)) if part is not None]
    for at in [at for at, part in enumerate(parts) if part is Ellipsis][:1]:
        parts[at : at + 1] = [slice(None)] * (len(shape) - len(parts) + 1)
    fits = (
        type(part) is slice or (type(part) is int and -size <= part < size)
        for part, size in zip(parts, shape, strict=False)
    )
    return 0 not in shape and len(parts) <= len(shape) and all(fits)


def _plain(value: Any) -> Any:
    """`value`, if computing with it is cheap and involves only the libraries."""
    if _elements_in(value) > MOST_ELEMENTS:
        raise _Unsafe
    return _checked(value)


def _elements_in(value: Any) -> int:
    """It stops counting at the limit."""
    total, waiting = 0, [value]
    while waiting and total <= MOST_ELEMENTS:
        part = waiting.pop()
        if type(part) in (list, tuple, range):
            total += len(part) * ITEM_COST
            if type(part) is not range and total <= MOST_ELEMENTS:
                waiting += [inner for inner in part if type(inner) not in _SCALARS]
        else:
            total += math.prod(shape_of(part) or ())
    return total


def _checked(value: Any) -> Any:
    if type(value) in (*_SCALARS, slice, range) or is_a(value, "torch.dtype", "torch.device", "torch.Size"):
        return value
    if value is int or value is float or is_a(value, "numpy.dtype") or (type(value) is type and _is_numpy(value)):
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_checked, value))
    if _is_foreign(value) and 0 in (shape_of(value) or ()):
        raise _Unsafe
    if is_readable(value) or (not is_tensor(value) and as_array(value) is not None):
        return without_subclass(value)
    raise _Unsafe


def _is_numpy(kind: type) -> bool:
    return package_of(kind) == "numpy"


class _Evaluator:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup

    def value(self, node: ast.AST | None) -> Any:
        result = None if node is None else self._value(node)
        if result is UNKNOWN:
            raise _Unsafe
        return result

    def _value(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self.lookup(name)
            case ast.Attribute(value=owner, attr=name):
                return _attribute(self.value(owner), name)
            case ast.Subscript(value=container, slice=key):
                return _item(self.value(container), self.value(key))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(*(_plain(self.value(part)) for part in (lower, upper, step)))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(self.value, items))
            case ast.UnaryOp(op=sign, operand=operand):
                return _OPERATORS[type(sign)](_plain(self.value(operand)))
            case ast.BinOp(left=left, op=sign, right=right):
                return self._combine(sign, left, right)
            case ast.Compare(left=left, ops=[sign], comparators=[right]):
                return self._combine(sign, left, right)
            case ast.Call():
                return self._call(node)
        return UNKNOWN

    def _combine(self, sign: ast.AST, left: ast.AST, right: ast.AST) -> Any:
        operands = [_plain(self.value(left)), _plain(self.value(right))]
        if isinstance(sign, ast.Mult) and any(type(operand) in (list, tuple, str) for operand in operands):
            raise _Unsafe  # a repeated sequence can be of any size
        if isinstance(sign, (ast.Div, ast.FloorDiv, ast.Mod)) and any(map(_is_foreign, operands)):
            if type(operands[1]) not in (int, float) or operands[1] <= 0:
                raise _Unsafe
        _check_broadcast(operands)
        return _OPERATORS[type(sign)](*operands)

    def _call(self, node: ast.Call) -> Any:
        if not isinstance(node.func, ast.Attribute):
            function, arguments = self.value(node.func), [self.value(argument) for argument in node.args]
            if function is builtins.len:
                return UNKNOWN if (count := length(arguments[0])) is None else count
            if any(function is known for known in (int, float, max, min, set, sorted, list)) and not node.keywords:
                return function(*map(_plain, arguments))
            raise _Unsafe
        owner, name = self.value(node.func.value), node.func.attr
        if type(owner) is dict and name in ("values", "keys"):
            return list(getattr(owner, name)())
        if name not in _VIEWS | _COMPUTATIONS | _MOVES | _FACTORIES or any(
            key.arg in (None, "out") for key in node.keywords
        ):
            raise _Unsafe
        arguments = [self.value(argument) for argument in node.args]
        keywords = {str(key.arg): self.value(key.value) for key in node.keywords}
        if _is_foreign(owner) and (name not in _FOREIGN_METHODS or 0 in (shape_of(owner) or ())):
            raise _Unsafe
        if name == "to" and _is_foreign(owner) and not re.match("cpu|cuda|gpu|Place", str(next(iter(arguments), ""))):
            raise _Unsafe  # it may name a dtype
        if name in _MOVES and layout_of(owner):
            dtypes = [value for value in (*arguments, *keywords.values()) if is_a(value, "torch.dtype")]
            return _plain(owner).to(dtypes[0]) if dtypes else owner
        keywords.pop("device", None)
        is_library = own_attributes(owner).get("__name__") in ("torch", "numpy", "torch.nn.functional")
        if not is_library and not (name in _VIEWS and layout_of(owner)):
            _plain(owner)
        owner = without_subclass(owner)
        _check_broadcast([owner, *arguments] if name in ("where", "masked_fill") else [])
        if not is_trusted(owner) or (name in _FACTORIES and _made_size(name, arguments, keywords) > MOST_ELEMENTS):
            raise _Unsafe
        if name in _FACTORIES and own_attributes(owner).get("__name__") == "torch":
            keywords["device"] = "cpu"  # whatever the default device is
        return getattr(owner, name)(*map(_plain, arguments), **{key: _plain(value) for key, value in keywords.items()})


def _made_size(name: str, arguments: list[Any], keywords: dict[str, Any]) -> float:
    """An upper bound on the number of elements that a factory would make."""
    if name.endswith("_like"):
        return 0  # its model has been checked
    if keywords.keys() - {"dtype", "fill_value"}:
        return math.inf
    if name == "arange":
        return float(sum(map(abs, arguments[:2])) / abs(arguments[2] if len(arguments) > 2 else 1))
    sizes = arguments[0] if isinstance(arguments[0], (list, tuple)) else arguments
    return float(math.prod(sizes) * (sizes[0] if name == "eye" else 1))


def _check_broadcast(operands: list[Any]) -> None:
    shapes = [shape for shape in map(shape_of, operands) if shape]
    if len(shapes) > 1:
        import numpy

        if math.prod(numpy.broadcast_shapes(*shapes)) > MOST_ELEMENTS:
            raise _Unsafe
