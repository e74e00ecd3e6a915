"""How much of the host's memory is free and used, within a container's limit where there is one."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

import psutil

RESERVE = 300 * 2**20  # that a rerun leaves to the user's kernel
# A container's limit, use and reclaimable cache, under cgroups 2 and 1.
_CGROUPS = (
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_KILL_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control", "/proc/vmstat")


def free_and_total_bytes() -> tuple[int, int]:
    memory = psutil.virtual_memory()
    free, total = memory.available, memory.total
    for folder, limit, used, cache in _CGROUPS:
        with contextlib.suppress(OSError, ValueError):
            most, taken = (int(Path(folder, name).read_text()) for name in (limit, used))
            figures = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
            free, total = min(free, most - taken + int(figures.get(cache, 0))), min(total, most)
    return max(0, free), total


def spare_bytes() -> int:
    return max(0, free_and_total_bytes()[0] - RESERVE)


def bytes_used_by(pid: int) -> int:
    """The largest resident size among a process and its descendants, which share most of their pages."""
    try:
        process = psutil.Process(pid)
        return max(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def out_of_memory_kills() -> int:
    """How many processes Linux has killed for want of memory, in this container or else on this machine."""
    for path in _KILL_COUNTERS:
        with contextlib.suppress(OSError):
            if found := re.search(r"(?m)^oom_kill (\d+)", Path(path).read_text()):
                return int(found[1])
    return 0
