"""How much memory a rerun may take without endangering the user's kernel."""

from __future__ import annotations

import contextlib
from pathlib import Path

import psutil

RESERVE = 300 * 2**20
# A container's limit, use and reclaimable cache, under cgroups 2 and 1.
_CGROUPS = (
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def spare_bytes() -> int:
    free = psutil.virtual_memory().available
    for folder, limit, used, cache in _CGROUPS:
        with contextlib.suppress(OSError, ValueError):
            most, taken = (int(Path(folder, name).read_text()) for name in (limit, used))
            figures = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
            free = min(free, most - taken + int(figures.get(cache, 0)))
    return max(0, free - RESERVE)


def bytes_used_by(pid: int) -> int:
    """The largest resident size among a process and its descendants, which share most of their pages."""
    try:
        process = psutil.Process(pid)
        return max(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0
