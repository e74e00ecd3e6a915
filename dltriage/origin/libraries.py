"""What flows through a call into a library: which arguments end up in its result."""

from __future__ import annotations

import ast
import inspect
import types
from collections.abc import Iterable, Iterator

from dltriage.history.syntax import argument, callee_name, root_name, string
from dltriage.libraries.huggingface import is_tokenizer
from dltriage.origin.base import BaseTracer
from dltriage.origin.callees import arguments_for, callees, results
from dltriage.origin.paths import ELEMENT, Path, any_position, first_field, inside, last_field, same_field
from dltriage.origin.steps import Feed, Step
from dltriage.origin.writes import selector_of
from dltriage.probes.objects import UNKNOWN, attribute, is_a, is_trusted
from dltriage.probes.tensors import is_module

# The result says something about the argument, and holds none of its values.
_MEASURES = frozenset(["argmax", "argmin", "argsort", "count", "dim", "isin", "len", "nunique", "numel", "size"])
# Made from a shape alone.
_FACTORIES = frozenset(
    "empty empty_like new_ones new_zeros ones ones_like rand rand_like randn randn_like randperm zeros "
    "zeros_like".split()
)
# For each call that puts a given value among the data: the positions at which it takes one.
FILLERS = {
    "fill": (0,),
    "fill_": (0,),
    "fillna": (0,),
    "full": (1,),
    "full_like": (1,),
    "get": (1,),
    "index_fill": (2,),
    "index_fill_": (2,),
    "masked_fill": (1,),
    "masked_fill_": (1,),
    "new_full": (1,),
    "pad": (3,),
    "pad_sequence": (2,),
    "replace": (0, 1),
    "where": (1, 2),
}
FILL_KEYWORDS = frozenset(
    "constant_values default encoded_missing_value fill fill_value label_pad_token_id other padding_value "
    "unknown_value value".split()
)
_JOINERS = frozenset(
    ["append", "array", "cat", "concat", "concatenate", "extend", "hstack", "stack", "tensor", "vstack"]
)
# Methods whose argument, more than their receiver, is the data.
_TAKE_DATA = frozenset("add add_ choice choices copy_ fit_transform new_tensor sample scale sub sub_ transform".split())
_TABLE_MAKERS = frozenset({"from_dict", "from_list", "from_numpy", "from_pandas", "from_records"})
_SPLITTERS = frozenset({"random_split", "train_test_split"})


def sources_of_library_call(tracer: BaseTracer, step: Step, call: ast.Call) -> Iterator[Step]:
    name, path = callee_name(call), step.path
    receiver = _receiver(step, call)
    if name in _MEASURES or name in _FACTORIES or is_tokenizer(step.callee) or is_module(step.callee):
        return
    if receiver is not None and is_tokenizer(step.scope.evaluate(receiver)):
        yield from (step.to(given) for given in call.args[:1] if name == "pad")
        return
    special = _structured(tracer, step, call, name) if receiver is None else _method(tracer, step, call, name, receiver)
    if special is not None:
        yield from special
        return
    if (
        receiver is None
        and path
        and isinstance(path[0], str)
        and (found := list(constructor_argument(step, step, path)))
    ):
        yield from found
        return
    if receiver is None and first_field(path[:1]) and _builds_an_object(name):
        return
    filled = [call.args[at] for at in FILLERS.get(name, ()) if at < len(call.args)]
    filled += [item.value for item in call.keywords if item.arg in FILL_KEYWORDS]
    yield from (step.to(given, ()) for given in filled)
    if receiver is not None:
        yield from [] if name == "new_full" else [step.to(receiver)]
        yield from (step.to(given) for given in call.args[:1] if name in _TAKE_DATA)
    elif name in ("randint", "arange", "range", "randrange", "integers", "max", "min"):
        yield from (step.to(given, ()) for given in call.args if not isinstance(given, (ast.Tuple, ast.List)))
    elif name not in ("full", "full_like", "where"):
        data = call.args[:1] or [item.value for item in call.keywords[:1] if item.arg not in FILL_KEYWORDS]
        yield from (step.to(given, any_position(path) if name in _JOINERS else path) for given in data)


def _builds_an_object(name: str) -> bool:
    """Its fields are not those of its first argument, unlike a table's or a dictionary's."""
    is_container = name.endswith(("Dict", "Frame", "Dataset", "Encoding", "Subset", "Series")) or name in _TABLE_MAKERS
    return (name[:1].isupper() or name.startswith("from_")) and not is_container


def _receiver(step: Step, call: ast.Call) -> ast.expr | None:
    """The object whose method is called; None for a function, be it `F.pad` or `Dataset.from_dict`."""
    if not isinstance(call.func, ast.Attribute):
        return None
    owner = step.scope.evaluate(call.func.value)
    if owner is UNKNOWN and isinstance(call.func.value, ast.Attribute) and "(" not in step.source.segment(call.func):
        owner = step.scope.lookup(root_name(call.func), call)
        return None if is_a(owner, "builtins.module") else call.func.value
    return None if is_a(owner, "builtins.module", "builtins.type") else call.func.value


def constructor_argument(step: Step, call: Step, path: Path) -> Iterator[Step]:
    """A library object's attribute is usually the constructor argument of the same name."""
    assert isinstance(call.node, ast.Call)
    parameters = _parameters(call.callee)
    for at, name in enumerate(path):
        if isinstance(name, str):
            position = parameters.index(name) if name in parameters else None
            given, _ = arguments_for(step, call, name, position, path[at + 1 :])
            if given:
                yield from given
                return
    if config := argument(call.node, 0 if callee_name(call.node) == "from_config" else None, "config"):
        yield step.to(config, path[1:] if path[0] == "config" else path, call.scope)


def _parameters(callee: object) -> list[str]:
    constructor = attribute(callee, "__init__") if issubclass(type(callee), type) else None
    if type(constructor) is not types.FunctionType:
        return []
    try:
        return list(inspect.signature(constructor).parameters)[1:]
    except (TypeError, ValueError):
        return []


def _structured(tracer: BaseTracer, step: Step, call: ast.Call, name: str) -> Iterable[Step] | None:
    """Functions that arrange their arguments into rows and columns. None for any other."""
    path, given = step.path, call.args
    column = path[1] if len(path) > 1 and isinstance(path[1], int) else None
    if name.endswith("DataLoader"):
        return _loader(tracer, step, call)
    if path[:1] in (("model",), ("model_wrapped",)) and (factory := argument(call, None, "model_init")):
        scopes = (callee.enter(tracer, step, feed=lambda *_: ()) for callee in callees(tracer, step, factory))
        return [result for scope in scopes for result in results(step, scope, path[1:])]
    if (
        path
        and type(fields := attribute(step.callee, "_fields")) is tuple
        and (path[0] in fields or path[0] in range(len(fields)))
    ):
        at = path[0] if isinstance(path[0], int) else fields.index(path[0])
        return arguments_for(step, step, fields[at], at, path[1:])[0]
    if not given:
        return (
            [step.to(item.value, inside(path)) for item in call.keywords]
            if name == "dict" and not first_field(path)
            else None
        )
    if name == "zip" and isinstance(given[0], ast.Starred) and path:
        return [step.to(given[0].value, (ELEMENT, path[0], *inside(path[1:])))]
    if name in ("zip", "TensorDataset"):
        if isinstance(given[0], ast.Starred):
            return [step.to(given[0].value, path[1:])]
        chosen = given if column is None else given[column:][:1]
        return [step.to(item, (*path[:1], *path[2:]) if name == "zip" else path[2:]) for item in chosen]
    if name == "enumerate":
        start = argument(call, 1, "start")
        return ([step.to(start, ())] if start else []) if column == 0 else [step.to(given[0], (*path[:1], *path[2:]))]
    if name == "next":
        return [step.to(given[0], (ELEMENT, *path))]
    if name == "dict" and callee_name(given[0]) == "zip" and len(zipped := getattr(given[0], "args", [])) == 2:
        return [step.to(zipped[1], any_position(path))]
    if name in _SPLITTERS and path and isinstance(path[0], int):
        return [step.to(given[min(path[0] // 2, len(given) - 1) if name == "train_test_split" else 0], path[1:])]
    if name == "Sequential" and path and isinstance(path[0], int) and not isinstance(given[0], ast.Starred):
        return [step.to(layer, path[1:]) for layer in given[path[0] :][:1]]
    if name == "Sequential":
        return [step.to(layer, path if isinstance(layer, ast.Starred) else inside(path)) for layer in given]
    if name in ("ConcatDataset", "concatenate_datasets"):
        return [step.to(given[0], (ELEMENT, *path))]
    if name == "map" and len(given) == 2:
        return _applied(tracer, step, given[0], inside(path), given[1], (ELEMENT,)) or [step.to(given[1])]
    if name == "getattr" and len(given) > 1 and (field := string(given[1])):
        return [step.to(given[0], (field, *path))]
    return None


def _method(tracer: BaseTracer, step: Step, call: ast.Call, name: str, receiver: ast.expr) -> Iterable[Step] | None:
    path, first = step.path, argument(call, 0, "function", "func", "arg")
    if name == "add_argument":
        flags = {(string(flag) or "").lstrip("-").replace("-", "_") for flag in call.args}
        default = argument(call, None, "default")
        return [step.to(default, path[1:])] if default and first_field(path) in flags else []
    if name == "items":
        wants_key = path[1:2] == (0,)
        return [] if wants_key else [step.to(receiver, (*path[:1], *path[2:]))]
    if name in ("iterrows", "itertuples"):
        return [step.to(receiver, tuple(part for part in path if not isinstance(part, int)))]
    if name in ("get", "pop") and first is not None:
        return [step.to(receiver, (selector_of(first), *path)), *(step.to(given, ()) for given in call.args[1:])]
    if name == "prepare" and call.args:  # accelerate wraps each argument and returns them in order
        several = len(call.args) > 1 and path and isinstance(path[0], int)
        return (
            [step.to(call.args[path[0]], path[1:])] if several and isinstance(path[0], int) else [step.to(call.args[0])]
        )
    if name == "train_test_split":
        return [step.to(receiver, path[1:])]
    if name == "rename_column" and len(call.args) == 2 and (old := string(call.args[0])):
        new = string(call.args[1]) or ""
        return [step.to(receiver, tuple(old if same_field(part, new) else part for part in path))]
    if name == "add_column" and len(call.args) == 2 and same_field(string(call.args[0]) or "", last_field(path) or ""):
        return [step.to(call.args[1], ())]
    if name == "assign" and (found := argument(call, None, first_field(path) or "")):
        return [step.to(found, ())]
    if name in ("map", "apply", "with_transform") and first is not None:
        return _mapped(tracer, step, first, receiver)
    return None


def _mapped(tracer: BaseTracer, step: Step, function: ast.expr, table: ast.expr) -> Iterable[Step]:
    column = last_field(step.path)
    if column is None:  # pandas: every value is replaced
        return _applied(tracer, step, function, inside(step.path), table, ()) or [step.to(function, (ELEMENT,))]
    # datasets: the function's columns are added to those of the table, or of each of its splits.
    split = step.path[:1] if isinstance(step.path[0], str) and step.path[0] != column else ()
    made = _applied(tracer, step, function, (column,), table, split)
    return made if any(_makes_column(result, column) for result in made) else [*made, step.to(table)]


def _makes_column(result: Step, column: str) -> bool:
    function = result.scope.function
    keys = (node.keys if isinstance(node, ast.Dict) else [] for node in ast.walk(result.node))
    stores = (node for node in ast.walk(function or result.node) if isinstance(node, ast.Subscript))
    written = [*(key for found in keys for key in found), *(n.slice for n in stores if isinstance(n.ctx, ast.Store))]
    return any(same_field(string(key) or "", column) for key in written)


def _applied(
    tracer: BaseTracer, step: Step, function: ast.expr, path: Path, data: ast.expr, prefix: Path
) -> list[Step]:
    """What a function of the user's returns, when a library calls it on `data`."""

    def feed(parameter: Step, position: int) -> list[Step]:
        return [parameter.to(data, (*prefix, *parameter.path), step.scope)] if position == 0 else []

    scopes = [callee.enter(tracer, step, feed=feed) for callee in callees(tracer, step, function)]
    return [result for scope in scopes for result in results(step, scope, path)]


def _loader(tracer: BaseTracer, step: Step, call: ast.Call) -> Iterable[Step]:
    dataset, collate = argument(call, 0, "dataset"), argument(call, None, "collate_fn")
    if dataset is None or step.path[:1] == ("dataset",):
        return [step.to(dataset, step.path[1:])] if dataset else []

    def rows(parameter: Step, position: int) -> list[Step]:
        return [parameter.to(dataset, (ELEMENT, *inside(parameter.path)), step.scope)] if position == 0 else []

    return collated(tracer, step, Step(collate, step.scope) if collate else None, inside(step.path), rows)


def collated(tracer: BaseTracer, step: Step, collate: Step | None, field: Path, rows: Feed) -> Iterator[Step]:
    """One field of a batch: from the user's `collate_fn`, or from the rows and a library collator's settings."""
    found = callees(tracer, collate, collate.node) if collate else []
    for callee in found:
        yield from results(step, callee.enter(tracer, step, feed=rows), field)
    if found:
        return
    for row in rows(step.to(step.node, (ELEMENT, *field)), 0):
        yield step.to(row.node, row.path, row.scope)
    if (
        collate
        and (collate.value is UNKNOWN or is_trusted(collate.value))
        and same_field(first_field(field) or "", "labels")
    ):
        yield step.to(collate.node, ("label_pad_token_id",), collate.scope)
