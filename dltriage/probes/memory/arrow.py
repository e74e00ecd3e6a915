"""Who owns the memory of an Arrow buffer. Its C++ class says so, and the classes are learnt from buffers of our own."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.probes.memory.native import WORD, Block, capsule_name, capsule_pointer, object_at, word, words


@dataclass(frozen=True)
class _Layout:
    """Positions are in words."""

    native_at: int  # in a Python buffer: the C++ one
    data_at: int  # the size follows it
    parent_at: int
    pooled: int  # this and the next two are classes
    mapped: int
    sliced: int
    owner_at: dict[int, int]  # for each class that borrows from a Python object


def block_of_buffer(buffer: Any, block_of: Callable[[object], Block | None]) -> Block | None:
    if not buffer.size:
        return Block(0, 0)
    layout = _layout()
    return _block_at(word(id(buffer), layout.native_at), layout, block_of) if layout else None


def block_of_capsule(capsule: object, block_of: Callable[[object], Block | None]) -> Block | None:
    """`to_pandas` leaves one with each array that it makes. It holds a buffer, or an Arrow array."""
    layout, native = _layout(), word(capsule_pointer(capsule))
    if layout and capsule_name(capsule) == b"arrow::Array":
        for index in (1, 5, 2):  # the array's data, its list of buffers, and the second of those
            native = (words(native + index * WORD, 1) or [0])[0]
        if not {layout.pooled, layout.mapped, *layout.owner_at, layout.sliced} & set(words(native, 1)):
            return None
    return _block_at(native, layout, block_of) if layout else None


def _block_at(native: int, layout: _Layout, block_of: Callable[[object], Block | None]) -> Block | None:
    start, size = word(native, layout.data_at), word(native, layout.data_at + 1)
    while parent := word(native, layout.parent_at):
        native = parent
    kind = word(native)
    if kind in layout.owner_at:
        owner = word(native, layout.owner_at[kind])
        return Block(start, size).within(block_of(object_at(owner))) if owner else None
    whole = Block(word(native, layout.data_at), word(native, layout.data_at + 1), kind == layout.mapped)
    return Block(start, size).within(whole) if kind in (layout.pooled, layout.mapped) else None


def buffers_of(value: Any) -> Iterator[Any]:
    """Of a table, a batch, a column, an array or a scalar. None stands for some that cannot be listed."""
    arrow = sys.modules["pyarrow"]
    if isinstance(value, (arrow.Table, arrow.RecordBatch, arrow.ChunkedArray)):
        for part in value.chunks if isinstance(value, arrow.ChunkedArray) else value.columns:
            yield from buffers_of(part)
    elif isinstance(value, arrow.Array):
        yield from (buffer for buffer in value.buffers() if buffer is not None)
        if isinstance(value, arrow.DictionaryArray):
            yield from buffers_of(value.dictionary)
        elif value.type.num_fields and "dictionary<" in str(value.type):
            yield None
    else:
        yield value if isinstance(value, arrow.Buffer) else None


@functools.cache
def _layout() -> _Layout | None:
    with contextlib.suppress(Exception):
        return _learn(sys.modules["pyarrow"])
    return None


def _learn(arrow: Any) -> _Layout:
    import numpy

    pooled = arrow.allocate_buffer(72)
    fields = words(id(pooled), type(pooled).__basicsize__ // WORD)
    native_at = next(at for at, field in enumerate(fields) if at > 1 and pooled.address in words(field, 4)[1:])

    def native(buffer: Any) -> list[int]:
        return words(word(id(buffer), native_at), 16)

    data, array = bytes(72), numpy.zeros(9, "int64")
    borrowed = [
        (arrow.py_buffer(data), data),
        (arrow.array(array).buffers()[1], array),
        (arrow.foreign_buffer(array.ctypes.data, array.nbytes, array), array),
    ]
    with arrow.memory_map(arrow.__file__) as file:
        mapped = file.read_buffer(1).parent
    sliced = pooled.slice(8)
    return _Layout(
        native_at,
        native(pooled).index(pooled.size) - 1,
        native(sliced).index(fields[native_at]),
        native(pooled)[0],
        native(mapped)[0],
        native(sliced)[0],
        {native(buffer)[0]: native(buffer).index(id(owner)) for buffer, owner in borrowed},
    )
