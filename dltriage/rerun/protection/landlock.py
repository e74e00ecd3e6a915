"""Have Linux itself refuse what the wrappers miss. See landlock(7)."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_CONNECT_TCP = 1 << 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14


def restrict(writable: list[str], allow_network: bool) -> bool:
    """Confine this thread and all that it starts. False where the kernel has no Landlock."""
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None, use_errno=True)

    def call(number: int, *arguments: int | bytes | None) -> int:
        return int(
            libc.syscall(*(ctypes.c_long(item) if isinstance(item, int) else item for item in (number, *arguments)))
        )

    version = call(_CREATE_RULESET, None, 0, _GET_VERSION)
    if version < 2:  # version 1 forbids every move between folders, which the overlay needs
        return False
    rights = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | (_TRUNCATE if version >= 3 else 0)
    handled = (
        struct.pack("QQ", rights, 0 if allow_network else _CONNECT_TCP) if version >= 4 else struct.pack("Q", rights)
    )
    if (ruleset := call(_CREATE_RULESET, handled, len(handled), 0)) < 0:
        return False
    try:
        for folder in filter(os.path.isdir, writable):
            descriptor = os.open(folder, os.O_PATH)
            call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
        libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        return call(_RESTRICT_SELF, ruleset, 0) == 0
    finally:
        os.close(ruleset)
