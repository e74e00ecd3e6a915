"""Where no supervisor can run, have Linux refuse the writes that the wrappers miss. See landlock(7)."""

from __future__ import annotations

import os
import struct
import sys

from dltriage.rerun.protection.seccomp import give_up_privileges, system_call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION, _PATH_BENEATH = 1, 1
_CONNECT_TCP = 1 << 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14


def restrict(writable: list[str], allow_network: bool) -> bool:
    """Confine this thread and all that it starts. False where the kernel has no Landlock."""
    if sys.platform != "linux":
        return False
    version = system_call(_CREATE_RULESET, None, 0, _GET_VERSION)
    if version < 2:  # version 1 forbids every move between folders, which the overlay needs
        return False
    rights = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | (_TRUNCATE if version >= 3 else 0)
    handled = (
        struct.pack("QQ", rights, 0 if allow_network else _CONNECT_TCP) if version >= 4 else struct.pack("Q", rights)
    )
    if (ruleset := system_call(_CREATE_RULESET, handled, len(handled), 0)) < 0:
        return False
    try:
        for folder in filter(os.path.isdir, writable):
            descriptor = os.open(folder, os.O_PATH)
            system_call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
        give_up_privileges()
        return system_call(_RESTRICT_SELF, ruleset, 0) == 0
    finally:
        os.close(ruleset)
