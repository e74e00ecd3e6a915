"""Old Paddle keeps each parameter in a file of its name, in a folder or a tar. v2 and Fluid differ in the header."""

from __future__ import annotations

import io
import math
import re
import struct
from collections.abc import Iterator

from dltriage.checkpoints.contents import Checkpoint, Tensor, Tensors, by_name, check_room, checked_shape
from dltriage.checkpoints.source import Budget, Source, Unreadable, damaged, truncated
from dltriage.messages import listing, say, shorten

HEAD = 512  # bytes, enough for either header
_V2 = struct.Struct("<iIQ")  # version, bytes in a value, values
_FLUID_START = 20  # a version, no levels of detail, another version, and the length of the description
_FLUID_TYPES = {
    0: ("bool", 1),
    1: ("int16", 2),
    2: ("int32", 4),
    3: ("int64", 8),
    4: ("float16", 2),
    5: ("float32", 4),
    6: ("float64", 8),
    20: ("uint8", 1),
    21: ("int8", 1),
    22: ("bfloat16", 2),
    23: ("complex64", 8),
    24: ("complex128", 16),
}
_PARAMETER_NAME = re.compile(r"\.(w[0-9]*|wbias|[wb]_[0-9]+)$")


def is_parameter(head: bytes) -> bool:
    return _is_v2(head) or (head.startswith(bytes(16)) and head[_FLUID_START:].startswith(b"\x08"))


def _is_v2(head: bytes) -> bool:
    return len(head) >= _V2.size and _V2.unpack_from(head)[:2] in ((0, 4), (0, 8), (1, 4), (1, 8))


class Parameters:
    """Collects the files of one folder or tar."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tensors: Tensors = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._is_v2 = False
        self.others: list[str] = []

    def add(self, name: str, head: bytes, size: int) -> None:
        try:
            self._add(name, head, size)
        except Unreadable as error:
            raise Unreadable(say("`{name}`: {reason}", name=shorten(name), reason=error)) from None

    def _add(self, name: str, head: bytes, size: int) -> None:
        self._budget.step(20)
        check_room(name, len(self._tensors))
        if name in self._tensors:
            raise Unreadable(say("It is there twice. Unpack the archive, and name one of its folders."))
        if name.endswith(".protobuf") and size <= len(head):
            dims = [value for number, value in self._numbers(head, repeated=9) if number == 9]
            self._shapes[name.removesuffix(".protobuf")] = checked_shape(dims)
        elif _is_v2(head):
            _, width, count = _V2.unpack_from(head)
            if size < _V2.size + width * count:  # a sparse parameter is longer
                raise truncated(size, _V2.size + width * count)
            self._tensors[name], self._is_v2 = Tensor(checked_shape([count]), f"float{8 * width}"), True
        elif is_parameter(head):
            self._tensors[name] = self._fluid(head, size)
        elif not _PARAMETER_NAME.search(name):
            self.others.append(name)
        elif size <= _FLUID_START:
            raise Unreadable(say("It is truncated: its {size} bytes are less than a header.", size=size))
        else:
            raise damaged(say("it is named like a parameter, but lacks the header of one"))

    def _fluid(self, head: bytes, size: int) -> Tensor:
        start = _FLUID_START + int.from_bytes(head[16:_FLUID_START], "little")
        if size < start:
            raise truncated(size, start)
        fields = list(self._numbers(head[_FLUID_START:start], repeated=2))
        shape = checked_shape([value for number, value in fields if number == 2])
        dtype, width = _FLUID_TYPES.get(dict(fields).get(1, -1), (None, 0))
        end = start + width * math.prod(shape)
        if size < end:
            raise truncated(size, end)
        if dtype and size > end:
            raise Unreadable(
                say("It joins several tensors without their names. Save them as `.pdparams`, or one to a file.")
            )
        return Tensor(shape, dtype)

    def _numbers(self, data: bytes, repeated: int) -> Iterator[tuple[int, int]]:
        """A protobuf's integer fields. The `repeated` one may be packed."""
        self._budget.step(len(data))
        source = Source(io.BytesIO(data), len(data), self._budget)
        while source.tell() < source.size:
            number, wire = divmod(_varint(source), 8)
            if wire == 0:
                yield number, _varint(source)
            elif wire == 2 and number == repeated:
                end = _varint(source) + source.tell()
                while source.tell() < end:
                    yield number, _varint(source)
            elif wire in (1, 2, 5):
                source.skip(_varint(source) if wire == 2 else 8 if wire == 1 else 4)
            else:
                raise damaged(say("its description is not a protobuf"))

    def checkpoint(self, is_tar: bool = False) -> Checkpoint | None:
        if not self._tensors:
            return None
        tensors = by_name(self._tensors)
        format = ("paddle-v2" if self._is_v2 else "paddle-fluid") + "-tar" * is_tar
        found = Checkpoint(format, {(): tensors}, is_ordered=False)
        for name, tensor in tensors.items():
            if shape := self._shapes.get(name):
                tensors[name] = Tensor(shape, tensor.dtype)
            elif self._is_v2:
                found.has_shapes = False
        if not found.has_shapes:
            found.notes.append(say("These files hold no shapes, so each size is a count of values."))
        if self.others:
            names = listing(f"`{shorten(name)}`" for name in self.others)
            found.notes.append(say("Left out, as they are not parameters: {names}.", names=names))
        return found


def _varint(source: Source) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = source.number(1)
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise damaged(say("its description is not a protobuf"))
