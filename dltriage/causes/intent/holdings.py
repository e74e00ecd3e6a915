"""What the user holds beside the value: lists of names, columns and settings.

A rerun makes only the variables that it needs, so what is written in the code counts too.
"""

from __future__ import annotations

import ast
import enum
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.history import syntax
from dltriage.libraries.huggingface import columns_of
from dltriage.mismatch.case import Case
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.containers import named_entries
from dltriage.probes.memory.owners import is_safe_to_read
from dltriage.probes.objects import attribute, column_names, is_a, is_trusted
from dltriage.probes.tally import as_array, shape_of

MOST_NAMES = 200_000
MOST_COLUMNS = 200
MOST_ROWS = 100_000


@dataclass
class Names:
    variable: str
    names: list[str]
    step: Step | None = None  # where they are written out


def variables(case: Case) -> dict[str, Any]:
    found = dict(case.failure.namespace)
    for frame in case.failure.user_frames:
        found |= frame.locals
    return {name: value for name, value in found.items() if name[:1] != "_" and name not in ("In", "Out")}


def lists_of_names(case: Case) -> list[Names]:
    """Lists of different words, and mappings between words and anything else."""
    found = [Names(name, names) for name, value in variables(case).items() if (names := _names_in(value))]
    for step in relatives.expressions(case.tracer):
        if isinstance(step.node, (ast.List, ast.Tuple, ast.Dict)):
            if isinstance(step.source.parent(step.node), ast.Assign) and (names := _names_written(step.node)):
                found.insert(0, Names(step.variable or "", names, step))
    return found


def _names_in(value: Any) -> list[str]:
    if is_a(value, "sklearn.LabelEncoder"):
        classes = attribute(value, "classes_")
        return list(map(str, classes)) if is_a(classes, "numpy.ndarray") else []
    if type(value) is enum.EnumMeta:
        return list(value._member_names_)
    if type(value) not in (list, tuple, set, dict) or not 1 < len(value) <= MOST_NAMES:
        return []
    sides = [list(value)]
    if type(value) is dict:  # a record, a batch or a config names no classes
        ids = list(value.values())
        is_numbering = all(type(at) is int for at in ids) and max(ids) <= len(ids) and min(ids) < 2
        sides = [list(value)] if is_numbering else [ids] if all(type(key) is int for key in value) else []
    return next((side for side in sides if all(type(name) is str for name in side) and _differ(side)), [])


def _names_written(node: ast.expr) -> list[str]:
    try:
        return _names_in(ast.literal_eval(node))
    except (ValueError, TypeError):
        return []


def _differ(names: list[str]) -> bool:
    """And are names, and not sentences."""
    return len(set(names)) == len(names) and all(name.count(" ") < 3 for name in names)


def columns(case: Case) -> Iterator[tuple[str, Any]]:
    """Each column, list or mapping of whole numbers, as an array."""
    found = (column for name, value in variables(case).items() for column in _columns_in(name, value))
    for name, data in itertools.islice(found, MOST_COLUMNS):
        array = as_array(data)
        if array is not None and array.ndim == 1 and array.size and array.dtype.kind in "iu":
            yield name, array[:MOST_ROWS]


def _columns_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if names := column_names(value):
        yield from ((f'{name}["{column}"]', value[column]) for column in names if type(column) is str)
    elif is_a(value, "datasets.Dataset") and is_trusted(value):
        table = attribute(value, "_data")
        whole = (key for key in columns_of(value) if "int" in str(table.schema.field(key).type)[:4])
        for key in (key for key in whole if is_safe_to_read(table.column(key))):
            yield f'{name}["{key}"]', table.column(key).slice(0, MOST_ROWS).to_pylist()
    elif type(value) is dict:
        yield name, list(itertools.islice(value.values(), MOST_ROWS))
        yield from ((f'{name}["{key}"]', part) for key, part in named_entries(value).items() if type(part) is list)
    elif type(value) is list and value and type(value[0]) is dict:
        for key in (key for key, part in named_entries(value[0]).items() if type(part) is int):
            yield f'{name}[…]["{key}"]', [named_entries(row).get(key) for row in value[:MOST_ROWS]]
    elif type(value) is list or len(shape_of(value) or ()) == 1:
        yield name, value


def settings_in(step: Step) -> Iterator[Step]:
    """The variables, attributes and keys that an expression reads."""
    nodes = ast.walk(step.node) if isinstance(step.node, ast.expr) else ()
    return (Step(node, step.scope) for node in nodes if setting_name(node))


def setting_name(node: ast.AST) -> str:
    return syntax.string(getattr(node, "slice", None)) or syntax.last_name(node)


def overridden_settings(case: Case) -> set[str]:
    """Those that the code gives two different numbers, such as a default and then this run's own."""
    numbers: dict[str, set[float]] = {}
    for step in relatives.expressions(case.tracer):
        if type(step.number) is int and step.variable:
            numbers.setdefault(step.variable.rpartition(".")[2], set()).add(step.number)
    return {name for name, given in numbers.items() if len(given) > 1}
