"""What the journal holds about one process, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from dltriage.report import build_from_json

FORMAT_VERSION = 1


@dataclass
class Cell:
    text: str
    filename: str  # by which the stack names it
    count: int | None = None
    cell_id: str | None = None


@dataclass
class Memory:
    """One sample, in bytes."""

    time: float
    used: int  # by the process
    free: int
    total: int


@dataclass
class Entry:
    owners: list[str]  # the names of its notebook that outlast a restart
    host: str
    pid: int
    started: float
    time: float = 0.0  # of its death, or of the last sign of life
    ended: bool = False  # its death was seen; otherwise this is a note made while a cell ran
    status: int | None = None  # as `subprocess` gives it, where the system told
    killed_for_memory: bool = False
    running: bool = False  # the last of `cells` was
    cells: list[Cell] = field(default_factory=list)
    stack: str = ""  # faulthandler's dump
    output: str = ""  # the end of what went to descriptor 2 since the last cell that finished
    memory: list[Memory] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, data: object) -> Entry:
        version = data.get("version") if isinstance(data, dict) else None
        if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
            raise ValueError(f"This is no crash journal of format {FORMAT_VERSION} or older.")
        entry: Entry = build_from_json(cls, data, "")
        return entry
