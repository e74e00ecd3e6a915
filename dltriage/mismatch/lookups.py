"""A mapping on a value's trail, and the keys that it was asked for and does not have."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from dltriage.history import syntax
from dltriage.mismatch.survey import MOST_LISTED, data_at
from dltriage.origin.alterations import filters_rows
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import UNKNOWN, is_a, is_trusted

# What pandas reads as a missing value, of the words that may well name a class.
_READ_AS_MISSING = frozenset({"N/A", "NA", "NULL", "None", "n/a", "null"})
_MOST_KEYS = 20_000


@dataclass
class Misses:
    step: Step  # the lookup
    table: Step
    asked: Step  # the column or list that holds the keys
    keys: list[Any]  # None stands for a missing value
    known: list[Any]

    @property
    def are_other_forms(self) -> bool:
        return len(self.meant()) == len(self.keys)

    def meant(self) -> dict[Any, Any]:
        """For each key that misses, the one key of the mapping that is another form of it."""
        forms: dict[str, list[Any]] = {}
        for key in self.known:
            forms.setdefault(_plain_form(key), []).append(key)
        forms[_plain_form(None)] = [key for key in self.known if key in _READ_AS_MISSING]
        return {key: found[0] for key in self.keys if len(found := forms.get(_plain_form(key), [])) == 1}


def _plain_form(key: object) -> str:
    """Without case, outer spaces, and what reading it as a number would lose."""
    text = "\0" if key is None else str(key).strip().lower()
    digits = text.removesuffix(".0")
    return digits.lstrip("0") if digits.isdigit() else text


def misses_on(trail: Trail) -> Misses | None:
    for step in trail:
        if step.callee_name not in ("map", "get") or not step.arguments or step.receiver is None:
            continue
        table, given = (step.receiver, step.arguments[0])[:: 1 if step.callee_name == "get" else -1]
        known = list(table.value) if type(table.value) is dict and len(table.value) <= _MOST_KEYS else []
        found = _keys_asked(step, given) if known and all(type(key) in (str, int) for key in known) else None
        if found and (keys := [key for key in found[1] if key not in table.value]):
            return Misses(step, table, found[0], keys, known)
    return None


def _keys_asked(lookup: Step, given: Step) -> tuple[Step, list[Any]] | None:
    """Only where the stored keys reach the lookup as they are, or as text, and have not been overwritten since."""
    as_text = given.callee_name == "str" or (given.callee_name == "astype" and given.text.endswith("(str)"))
    inner = given.receiver or next(iter(given.arguments), None) if as_text else given
    if inner is not None and lookup.callee_name == "get":
        inner = _looped_over(inner)
    statement = lookup.source.statement_of(lookup.node)
    targets = [lookup.source.segment(target) for target in getattr(statement, "targets", [])]
    if inner is None or inner.text in targets or any(map(filters_rows, lookup.route())):
        return None
    data = data_at(inner)
    if is_a(data, "pandas.Series", "numpy.ndarray") and is_trusted(data) and data.ndim == 1:
        data = data[:MOST_LISTED].tolist()
    if data is UNKNOWN or type(data) is not list or not all(type(key) in (str, int, float) for key in data):
        return None
    keys = dict.fromkeys(None if key != key else str(key) if as_text else key for key in data[:MOST_LISTED])
    return inner, list(keys)


def _looped_over(key: Step) -> Step | None:
    """`names` in `[table.get(name) for name in names]`."""
    loop = key.source.enclosing(key.node, (ast.ListComp, ast.GeneratorExp))
    clause = loop.generators[-1] if isinstance(loop, syntax.COMPREHENSIONS) else None
    is_plain = clause and not clause.ifs and key.source.segment(clause.target) == key.text
    return Step(clause.iter, key.scope) if clause and is_plain else None
