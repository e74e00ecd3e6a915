"""Put the protection in place: the wrappers before any library is imported, the rest when a job starts."""

from __future__ import annotations

import os
import sys

from dltriage.messages import say
from dltriage.rerun.protection import files, landlock, native_files, world, wrapping
from dltriage.rerun.protection.overlay import overlay


def install_protection() -> None:
    """Libraries bind their writers when they are imported, so this comes first. It is idle until a job starts."""
    files.install()
    native_files.install()


def protect(folder: str, allowed: frozenset[str]) -> None:
    scratch = os.path.dirname(folder)
    sys.dont_write_bytecode = True
    wrapping.note_preloaded_modules()
    landlock.restrict([scratch, "/dev"], "network" in allowed)
    overlay.start(os.path.join(folder, "files"), scratch)
    files.refuse_stray_writes()
    world.block_trackers()
    world.block_prompts()
    world.block_signals()
    world.fork_instead_of_spawning()
    if "subprocesses" not in allowed:
        world.block_subprocesses()
    if "network" not in allowed:
        world.block_network()


def notes_on_protection() -> list[str]:
    notes = {
        "subprocesses": say("Shell commands and subprocesses were not run."),
        "network": say("Network requests were not sent, and got empty replies."),
        "trackers": say("Trackers, logins and uploads were switched off."),
        "prompts": say("Prompts for input got empty answers."),
    }
    return [note for kind, note in notes.items() if kind in world.withheld]
