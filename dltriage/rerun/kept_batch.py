"""Find the failed step's batch, where the loop's variables still hold it in host memory."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from typing import Any

from dltriage.capture.failure import Failure
from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.history.source import span_of
from dltriage.origin.writes import writes_in
from dltriage.probes.objects import UNKNOWN, attribute, is_a, is_trusted, own_attributes
from dltriage.probes.tensors import is_on_host, is_readable, is_tensor, quietly, without_subclass
from dltriage.rerun.job import KeptBatch

MOST_BYTES = 256 * 2**20


def find_kept_batch(failure: Failure) -> tuple[KeptBatch, Any] | None:
    for frame in reversed(failure.frames):
        for kept, value in _in_loops(frame) if frame.is_users else _in_engine(frame):
            tensors = list(_tensors(value))
            if tensors and all(is_on_host(tensor) and is_readable(tensor) for tensor in tensors):
                with quietly():
                    plain = list(map(without_subclass, tensors))
                    is_untouched = all(not tensor.is_inference() and tensor._version == 0 for tensor in plain)
                    if sum(tensor.numel() * tensor.element_size() for tensor in plain) <= MOST_BYTES:
                        return KeptBatch(kept.loop_lines, kept.is_intact and is_untouched), _copied(value)
    return None


def _in_loops(frame: Frame) -> Iterator[tuple[KeptBatch, Any]]:
    loops = frame.source.ancestors(frame.node) if frame.source and frame.node else ()
    for loop in (node for node in loops if isinstance(node, ast.For)):
        assert frame.source is not None
        target = loop.target
        is_counted = any(syntax.callee_name(node) == "enumerate" for node in ast.walk(loop.iter))
        target = target.elts[-1] if is_counted and isinstance(target, ast.Tuple) else target
        scope = frame.source.enclosing(loop, ast.FunctionDef) or frame.source.tree
        writes = [
            write for name in syntax.names_in(target) for write in writes_in(scope, name) if write.node is not loop
        ]
        inside = [write for write in writes if span_of(loop)[:2] <= write.after <= span_of(loop)[2:]]
        if not any(write.argument is None for write in inside):
            is_passed_on = not isinstance(target, ast.Tuple) and _is_passed_whole(loop, syntax.last_name(target))
            lines = frame.source.lines[loop.lineno - 1 : span_of(loop.iter)[2]]
            yield KeptBatch([line.strip() for line in lines], not is_passed_on), _value_of(target, frame)


def _in_engine(frame: Frame) -> Iterator[tuple[KeptBatch, Any]]:
    """An ignite engine keeps its batch as it came. Its process function may have changed it."""
    caller = frame.caller
    if (
        frame.name == "run"
        and is_a(frame.locals.get("self"), "ignite.Engine")
        and caller
        and caller.source
        and caller.span
    ):
        lines = caller.source.lines[caller.span[0] - 1 : caller.span[2]]
        yield (
            KeptBatch([line.strip() for line in lines], False),
            attribute(attribute(frame.locals["self"], "state"), "batch"),
        )


def _is_passed_whole(loop: ast.For, name: str) -> bool:
    """Code out of sight could replace an entry of the batch."""
    reads = [
        node
        for node in ast.walk(loop)
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
    ]
    parts = [
        node.value
        for node in ast.walk(loop)
        if isinstance(node, (ast.Subscript, ast.Starred))
        or (isinstance(node, ast.keyword) and node.arg is None)
        or (isinstance(node, ast.Attribute) and node.attr in ("items", "keys", "values", "to", "cuda"))
        or (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple))
    ]
    return any(node not in parts for node in reads)


def _value_of(target: ast.expr, frame: Frame) -> Any:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [_value_of(item, frame) for item in target.elts]
    return frame.locals.get(target.id, UNKNOWN) if isinstance(target, ast.Name) else UNKNOWN


def _tensors(value: Any, depth: int = 0) -> Iterator[Any]:
    value = own_attributes(value)["data"] if is_a(value, "transformers.BatchEncoding") else value
    if is_tensor(value):
        yield value
    elif type(value) in (dict, list, tuple) and depth < 4:
        for part in value.values() if type(value) is dict else value:
            yield from _tensors(part, depth + 1)


def _copied(value: Any, depth: int = 0) -> Any:
    """Later cells can change the loop's variables, and the card may be used after them."""
    if is_a(value, "transformers.BatchEncoding") and is_trusted(value):
        duplicate = copy.copy(value)
        duplicate.data = _copied(value.data, depth)
        return duplicate
    if is_tensor(value):
        return value.clone() if is_trusted(value) else value
    if type(value) is dict and depth < 4 and all(type(key) in (str, int) for key in value):
        return {key: _copied(part, depth + 1) for key, part in value.items()}
    if type(value) in (list, tuple) and depth < 4:
        return type(value)(_copied(part, depth + 1) for part in value)
    return value
