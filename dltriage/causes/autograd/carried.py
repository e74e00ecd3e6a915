"""A state that one training step hands to the next with its graph still attached."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.history.source import span_of
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.collecting_lists import first_tensor
from dltriage.mismatch.computation import is_within, loop_around
from dltriage.origin.steps import Step, Trail
from dltriage.probes.graph import has_graph
from dltriage.probes.objects import attribute


@dataclass
class Carried:
    name: str
    write: Step
    value: Any

    def detached(self, mismatch: CallMismatch) -> Change:
        """After the step's `backward` where that is in the same loop, so that the step itself keeps its whole graph."""
        text = f"{self.name}.detach()"
        if type(self.value) in (tuple, list):
            is_nested = type(self.value[0]) in (tuple, list)
            each = "tuple(item.detach() for item in part)" if is_nested else "part.detach()"
            text = f"{type(self.value).__name__}({each} for part in {self.name})"
        site = mismatch.site
        after = (
            site
            if site and site.scope.function is self.write.scope.function and site.source is self.write.source
            else self.write
        )
        return changes.insert_after(after.source, after.node, f"{self.name} = {text}")


def carried_states(mismatch: CallMismatch, flow: Trail) -> list[Carried]:
    found: dict[str, Carried] = {}
    site = mismatch.site
    for step in flow:
        write, reader = step.write, step.parent
        if write is None or write.target is None or reader is None or not write.replaces or not site:
            continue
        name = step.source.segment(write.target)
        if syntax.root_name(write.target) == "self":
            is_carried = getattr(step.scope.function, "name", "__init__") != "__init__" and _is_read_first(step, name)
            value = attribute(step.scope.owner, str(write.into[0])) if write.into else None
        else:
            is_later = reader.source is step.source and write.after > span_of(reader.node)[:2]
            is_carried = is_later and not _is_reset_each_step(mismatch, flow, step, name)
            value = step.scope.variables.get(name)
        if is_carried and first_tensor(value, has_graph) is not None:
            found.setdefault(name, Carried(name, step, value))
    return list(found.values())


def _is_read_first(write: Step, name: str) -> bool:
    """Whether a method uses the attribute's old value, and does not only store a new one."""
    assert write.write and write.scope.function
    reads = (node for node in ast.walk(write.scope.function) if isinstance(getattr(node, "ctx", None), ast.Load))
    return any(write.source.segment(node) == name and span_of(node)[:2] < write.write.after for node in reads)


def _is_reset_each_step(mismatch: CallMismatch, flow: Trail, write: Step, name: str) -> bool:
    """A state of a loop over time is no fault if the training loop around it starts it afresh."""
    assert mismatch.site is not None
    training = loop_around(mismatch.site)
    if write.scope.function is not mismatch.site.scope.function:
        return write.scope.call is not None
    others = (step for step in flow if step.scope is write.scope and step.node is not write.node)
    assigned = (step for step in others if step.target and step.source.segment(step.target) == name)
    starts = [step for step in assigned if name not in syntax.names_in(step.node)]
    return loop_around(write) is not training and any(is_within(step, training) for step in starts)
