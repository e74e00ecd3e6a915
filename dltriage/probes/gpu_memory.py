"""Which variables hold GPU memory. Only sizes are read."""

from __future__ import annotations

import itertools
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from dltriage.probes.errors import traceback_of
from dltriage.probes.graph import has_graph
from dltriage.probes.objects import is_a, own_attributes
from dltriage.probes.tensors import (
    is_module,
    is_tensor,
    layout_of,
    parameters_and_buffers,
    quietly,
    stored,
    without_subclass,
)

MOST_ITEMS = 20_000
Kind = Literal["model", "optimizer", "collection", "tensor", "error"]


@dataclass
class Holder:
    name: str
    value: Any
    kind: Kind
    size: int = 0  # bytes that no holder before it has
    count: int = 0
    graphs: bool = False  # whether several of its tensors keep a graph alive


def allocated_bytes() -> int:
    torch = sys.modules.get("torch")
    return int(torch.cuda.memory_allocated()) if torch and torch.cuda.is_initialized() else 0


def held_and_total_bytes() -> tuple[int, int] | None:
    """torch keeps both figures on the host, so they can be had after a fault too."""
    try:
        cuda = sys.modules["torch"].cuda
        return int(cuda.memory_reserved()), int(cuda.get_device_properties(cuda.current_device()).total_memory)
    except (KeyError, RuntimeError, AssertionError):
        return None


def holders_among(variables: Iterable[tuple[str, Any]]) -> list[Holder]:
    """Largest first. Shared memory counts once, for a model before its optimizer and a list before its items."""
    order = ("model", "optimizer", "collection", "tensor", "error")
    named = {
        id(value): Holder(name, value, kind) for name, value in reversed(list(variables)) if (kind := _kind(value))
    }
    holders = sorted(named.values(), key=lambda holder: order.index(holder.kind))
    seen: set[int] = set()
    for holder in holders:
        graphs = 0
        for tensor in itertools.islice(_tensors(holder.value, depth=4), MOST_ITEMS):
            if (layout := layout_of(tensor)) and layout.device == "cuda":
                with quietly():
                    storage = without_subclass(tensor).untyped_storage()
                holder.size += storage.nbytes() * (storage.data_ptr() not in seen)
                holder.count += 1
                graphs += has_graph(tensor)
                seen.add(storage.data_ptr())
        holder.graphs = graphs > 1
    return sorted((holder for holder in holders if holder.count), key=lambda holder: -holder.size)


def _kind(value: object) -> Kind | None:
    if is_module(value):
        return "model"
    if is_a(value, "torch.Optimizer"):
        return "optimizer"
    if is_a(value, "builtins.BaseException"):
        return "error"
    is_collection = is_a(
        value, "builtins.list", "builtins.dict", "builtins.tuple", "collections.deque", "torch.Dataset"
    )
    return "tensor" if is_tensor(value) else "collection" if is_collection else None


def _tensors(value: Any, depth: int) -> Iterator[Any]:
    if is_tensor(value):
        yield from (value, stored(value, "grad") if stored(value, "is_leaf") else None)
    elif depth:
        for part in _parts(value):
            yield from _tensors(part, depth - 1)


def _parts(value: Any) -> Iterable[Any]:
    if is_module(value):
        return parameters_and_buffers(value)
    if is_a(value, "torch.Optimizer", "torch.Dataset"):
        return [
            own_attributes(value).get("state"),
            *filter(is_tensor, own_attributes(value).values()),
            own_attributes(value).get("tensors"),
        ]
    if is_a(value, "builtins.BaseException"):
        entry = traceback_of(value)
        found: list[Any] = []
        while entry:
            frame, entry = entry.tb_frame, entry.tb_next
            found += filter(is_tensor, frame.f_locals.values() if frame.f_locals is not frame.f_globals else ())
        return found
    if issubclass(type(value), dict):
        return list(itertools.islice(dict.values(value), MOST_ITEMS))
    is_plain = type(value) in (list, tuple) or type(value) is deque
    items = list(itertools.islice(value, MOST_ITEMS)) if is_plain else []
    return items if items and type(items[0]) not in (int, float, str) else []
