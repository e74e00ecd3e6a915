"""Put the protection in place: the wrappers before any library is imported, the rest when a job starts."""

from __future__ import annotations

import os
import socket
import sys

from dltriage.rerun.protection import (
    declared_paths,
    files,
    landlock,
    native_code,
    native_files,
    shared_memory,
    stand_ins,
    supervisor,
    world,
    wrapping,
)
from dltriage.rerun.protection.overlay import overlay


def install_protection() -> None:
    """Libraries bind their writers when they are imported, so this comes first. It is idle until a job starts."""
    files.install()
    native_files.install()


def protect(folder: str, allowed: frozenset[str], link: socket.socket | None) -> None:
    """`link` leads to the parent process, which answers this one's system calls where it can."""
    sys.dont_write_bytecode = True
    wrapping.note_preloaded_modules()
    overlay.start(folder)
    is_supervised = link is not None and supervisor.submit(link, "network" in allowed)
    if not is_supervised:
        # A GPU's driver names its threads by writing to /proc.
        landlock.restrict([os.path.dirname(folder), "/dev", "/proc"], "network" in allowed)
        files.refuse_stray_writes()
        native_files.refuse_other_databases()
        declared_paths.install()
        if "native" not in allowed:
            native_code.refuse_unknown()
    shared_memory.install()
    stand_ins.install()
    world.block_prompts()
    world.leave_other_processes_alone()
    world.fork_instead_of_spawning(may_spawn=is_supervised or "subprocesses" in allowed)
    if "subprocesses" not in allowed:
        world.block_subprocesses()
    if "network" not in allowed:
        world.block_network()
