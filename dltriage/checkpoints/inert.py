"""A pickle machine that imports nothing and calls nothing: it only notes what the pickle asks for.

No value from the file is hashed, compared or copied, so a pickle that refers to its own parts many times over, or
nests them deeply, costs no more than its length.
"""

from __future__ import annotations

import pickletools
from dataclasses import dataclass

from dltriage.checkpoints.source import Source, Unreadable, damaged
from dltriage.messages import say

LONGEST_TEXT = 1024  # anything longer is data, and not a name
DICT, LIST, SET, PERSISTENT = "builtins.dict", "builtins.list", "builtins.set", "persistent id"


@dataclass(frozen=True, slots=True)
class Name:
    """Something that the pickle would import."""

    dotted: str


class Node:
    """A container, or the result of a call that was never made."""

    __slots__ = ("args", "elements", "items", "maker", "state")

    def __init__(self, maker: str, args: object = ()) -> None:
        self.maker = maker
        self.args: tuple[object, ...] = args if isinstance(args, tuple) else ()
        self.state: object = None
        self.items: list[object] | None = None  # keys and values in turn
        self.elements: list[object] | None = None


_OPCODES = {opcode.code.encode("latin-1"): opcode.name for opcode in pickletools.opcodes}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": (), "NEXT_BUFFER": None}
_EMPTY = {"EMPTY_DICT": DICT, "EMPTY_LIST": LIST, "EMPTY_SET": SET}
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
# By the width of the number or length that follows.
_PUTS, _GETS = {"BINPUT": 1, "LONG_BINPUT": 4}, {"BINGET": 1, "LONG_BINGET": 4}
_INTEGERS, _LONGS = {"BININT1": 1, "BININT2": 2, "BININT": 4}, {"LONG1": 1, "LONG4": 4}
_TEXTS = {"SHORT_BINUNICODE": 1, "BINUNICODE": 4, "BINUNICODE8": 8, "SHORT_BINSTRING": 1, "BINSTRING": 4}
_BLOBS = {"SHORT_BINBYTES": 1, "BINBYTES": 4, "BINBYTES8": 8, "BYTEARRAY8": 8}
_UNUSED = {"BINFLOAT": 8, "EXT1": 1, "EXT2": 2, "EXT4": 4}
_HINTS = {"PROTO": 1, "FRAME": 8, "READONLY_BUFFER": 0}


class Machine:
    """Values that say nothing about tensors, such as floats and bytes, become None."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack: list[object] = []
        self._below: list[list[object]] = []  # the stack under each mark
        self._memo: dict[int, object] = {}
        self.persistent: list[Node] = []

    def run(self) -> object:
        source = self._source
        try:
            while (opcode := _OPCODES[source.take(1)]) != "STOP":
                source.budget.step()
                if not (self._value(opcode) or self._structure(opcode)):
                    self._call(opcode)
            return self._stack.pop()
        except (LookupError, ValueError):
            raise self._broken() from None

    def _broken(self) -> Unreadable:
        return damaged(say("its pickle makes no sense at byte {at:,}", at=self._source.tell() - 1))

    def _value(self, opcode: str) -> bool:
        source, push = self._source, self._stack.append
        if opcode in _PUTS:
            self._memo[source.number(_PUTS[opcode])] = self._stack[-1]
        elif opcode in _GETS:
            push(self._memo[source.number(_GETS[opcode])])
        elif opcode in _INTEGERS:
            push(source.number(_INTEGERS[opcode], signed=opcode == "BININT"))
        elif opcode in _TEXTS:
            data = self._short(source.number(_TEXTS[opcode]), LONGEST_TEXT)
            push(None if data is None else data.decode(errors="replace"))
        elif opcode in _CONSTANTS:
            push(_CONSTANTS[opcode])
        elif opcode == "MEMOIZE":
            self._memo[len(self._memo)] = self._stack[-1]
        elif opcode in _BLOBS or opcode in _UNUSED:
            source.skip(_UNUSED.get(opcode) or source.number(_BLOBS[opcode]))
            push(None)
        elif opcode in _LONGS:
            data = self._short(source.number(_LONGS[opcode]), 16)
            push(None if data is None else int.from_bytes(data, "little", signed=True))
        elif opcode in _HINTS:
            source.take(_HINTS[opcode])
        elif opcode in ("INT", "LONG"):
            digits = self._line().removesuffix("L")
            push(int(digits) if 0 < len(digits) < 30 else None)
        elif opcode in ("STRING", "UNICODE", "FLOAT", "PERSID"):
            text = self._line()
            push(text[1:-1] if opcode == "STRING" else text if opcode == "UNICODE" else None)
        elif opcode == "PUT":
            self._memo[int(self._line()[:10])] = self._stack[-1]
        elif opcode == "GET":
            push(self._memo[int(self._line()[:10])])
        else:
            return False
        return True

    def _structure(self, opcode: str) -> bool:
        if opcode == "MARK":
            self._below.append(self._stack)
            self._stack = []
        elif opcode in _TUPLES or opcode == "TUPLE":
            values = self._popped(_TUPLES.get(opcode))
            self._stack.append(tuple(values))
        elif opcode in _EMPTY:
            self._stack.append(Node(_EMPTY[opcode]))
        elif opcode in ("SETITEM", "SETITEMS", "DICT"):
            values = self._popped(2 if opcode == "SETITEM" else None)
            if len(values) % 2:
                raise self._broken()
            node = self._target(DICT if opcode == "DICT" else None)
            node.items = _extended(node.items, values)
        elif opcode in ("APPEND", "APPENDS", "ADDITEMS", "LIST", "FROZENSET"):
            values = self._popped(1 if opcode == "APPEND" else None)
            node = self._target({"LIST": LIST, "FROZENSET": SET}.get(opcode))
            node.elements = _extended(node.elements, values)
        elif opcode in ("POP", "POP_MARK"):
            self._popped(1 if opcode == "POP" and self._stack else None)
        elif opcode == "DUP":
            self._stack.append(self._stack[-1])
        else:
            return False
        return True

    def _call(self, opcode: str) -> None:
        made: object
        if opcode == "BUILD":
            state = self._stack.pop()
            self._target(None).state = state
            return
        if opcode == "GLOBAL":
            made = self._name(self._line(), self._line())
        elif opcode == "STACK_GLOBAL":
            made = self._name(*self._popped(2))
        elif opcode == "BINPERSID":
            self.persistent.append(made := Node(PERSISTENT, self._stack.pop()))
        elif opcode == "INST":
            made = Node(self._name(self._line(), self._line()).dotted, tuple(self._popped(None)))
        elif opcode == "OBJ":
            callee, *values = self._popped(None)
            made = call_of(callee, tuple(values))
        else:  # REDUCE, NEWOBJ and NEWOBJ_EX
            callee, args, *_ = self._popped(3 if opcode == "NEWOBJ_EX" else 2)
            made = call_of(callee, args)
        self._stack.append(made)

    def _name(self, module: object, name: object) -> Name:
        if not isinstance(module, str) or not isinstance(name, str):
            raise self._broken()
        self._source.budget.hold(len(module) + len(name))
        return Name(f"{'builtins' if module == '__builtin__' else module}.{name}")

    def _popped(self, count: int | None) -> list[object]:
        """The top `count` values, or all since the last mark."""
        if count is None:
            values, self._stack = self._stack, self._below.pop()
            return values
        return [self._stack.pop() for _ in range(count)][::-1]

    def _target(self, maker: str | None) -> Node:
        if maker:
            self._stack.append(Node(maker))
        if not isinstance(node := self._stack[-1], Node):
            raise self._broken()
        return node

    def _short(self, length: int, most: int) -> bytes | None:
        if length <= most:
            return self._source.take(length)
        self._source.skip(length)
        return None

    def _line(self) -> str:
        if (data := self._source.line(LONGEST_TEXT)).endswith(b"\n"):
            return data[:-1].decode(errors="replace")
        while not self._source.line(2**16).endswith(b"\n"):
            pass
        return ""


def call_of(callee: object, args: object) -> Node:
    match callee:
        case Name(dotted) | Node(args=("module", Name(dotted), *_)):  # legacy torch keeps a class with its source
            return Node(dotted, args)
    return Node("", args)


def _extended(values: list[object] | None, more: list[object]) -> list[object]:
    if values is None:
        return more
    values += more
    return values
