"""Whether the kernel still holds a value as a statement found it. Where no fingerprint proves it, the code must."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from dltriage.history import syntax
from dltriage.history.effects import effects_of, shared_names
from dltriage.history.flow import Flow, Statement, Value, closure
from dltriage.history.slicing import writes_files
from dltriage.probes.fingerprint import is_generator
from dltriage.probes.memory.native import Block
from dltriage.probes.memory.owners import arrays_of, block_of
from dltriage.probes.objects import is_a, own_attributes
from dltriage.probes.tensors import is_tensor
from dltriage.rerun.fingerprint_log import FingerprintLog

MOST_PARTS = 2000
_SHOWS = ("IPython", "matplotlib", "seaborn", "plotly", "pprint", "logging", "wandb")
_HOLDERS = ("torch.Dataset", "transformers.BatchEncoding", "argparse.Namespace", "types.SimpleNamespace")


class Intactness:
    def __init__(self, flow: Flow, namespace: Mapping[str, Any], fingerprints: FingerprintLog, cells: int) -> None:
        self._flow, self._namespace, self._fingerprints, self._cells = flow, namespace, fingerprints, cells
        self._parts: dict[str, tuple[set[int], list[Block]]] = {}
        self._written: dict[Statement, set[Value]] = {}

    def holds(self, value: Value, user: Statement) -> bool:
        self._fingerprints.note([value.name], self._namespace, self._cells + 1)
        since = self._fingerprints.unchanged_since(value.name)
        if is_generator(self._namespace[value.name]):
            return since <= user.position and user.execution.observed
        made_here = any(changer.position == user.position for changer in value.changers)
        if since > user.position + made_here:
            return False
        later = self._flow.statements[user.order :]
        if self._fingerprints.saw_all_of(value.name):  # then only what ran between two looks is in doubt
            later = [other for other in later if not other.execution.observed or other.position < since]
        written = {found for statement in later for found in self._written_by(statement)}
        return not any(self._may_share(found, value) for found in written)

    def is_as_left_by(self, value: Value, position: int) -> bool:
        """For a value that only the diagnosis looks at. What later cells made of it says nothing about the failure."""
        later = [writer for writer in value.writers if writer.position > position]
        if not later:
            return True
        if value.name not in self._namespace or any(changer.position > position for changer in value.changers):
            return False
        return self.holds(value, later[0]) and self._fingerprints.unchanged_since(value.name) <= position + 1

    def _written_by(self, statement: Statement) -> set[Value]:
        """What was there before a statement, and is changed by it or given to a library for the call's effect alone."""
        if statement not in self._written:
            given = {
                name for call in self._calls_for_effect(statement) for part in call.args for name in shared_names(part)
            }
            rebound = effects_of(statement.node).may_bind
            changed = {
                value for value in statement.changes if value.changers[0] is not statement and value.name not in rebound
            }
            self._written[statement] = changed | {value for value in statement.reads if value.name in given}
        return self._written[statement]

    def _calls_for_effect(self, statement: Statement) -> Iterator[ast.Call]:
        """Such as `np.add.at(counts, ids, 1)`. The flow knows what the user's own functions do."""
        if not statement.finished or statement.trains or writes_files(statement):
            return
        libraries = {
            value.name
            for value in statement.reads
            if value.imported_from and not value.imported_from.startswith(_SHOWS)
        }
        for node in ast.walk(statement.node):
            if (
                isinstance(node, ast.Expr)
                and isinstance(node.value, ast.Call)
                and syntax.root_name(node.value) in libraries
            ):
                yield node.value

    def _may_share(self, written: Value, value: Value) -> bool:
        if self._flow.current.get(written.name) is not written or written.name not in self._namespace:
            # It is gone, so only the code can say what it was a part of.
            return value in {written, *written.holds} or written in closure([value], lambda found: found.aliases)
        (ids, blocks), (other_ids, other_blocks) = self._parts_of(written.name), self._parts_of(value.name)
        return bool(ids & other_ids) or any(block.overlaps(other) for block in blocks for other in other_blocks)

    def _parts_of(self, name: str) -> tuple[set[int], list[Block]]:
        """The changeable objects in a variable, and the memory of its arrays."""
        if name not in self._parts:
            ids, blocks = self._parts[name] = set(), []
            parts = [self._namespace[name]]
            for part in parts:
                if id(part) in ids or issubclass(type(part), (int, float, str, bytes, type(None), type)):
                    continue
                ids.add(id(part))
                if (is_tensor(part) or is_a(part, "numpy.ndarray")) and (block := block_of(part)):
                    blocks.append(block)
                parts += itertools.islice(_inside(part), max(0, MOST_PARTS - len(parts)))
        return self._parts[name]


def _inside(value: Any) -> Iterator[Any]:
    for base in (list, tuple):
        if issubclass(type(value), base):
            return base.__iter__(value)
    if is_a(value, "pandas.DataFrame", "pandas.Series", "pandas.ExtensionArray"):
        return (part for part in arrays_of(value) if not is_a(part, "pandas.Index"))
    entries = value if issubclass(type(value), dict) else own_attributes(value) if is_a(value, *_HOLDERS) else {}
    return iter(dict.values(entries))
