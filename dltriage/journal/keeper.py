"""The small process that keeps the journal. It outlives the one that it watches, and does all the writing to disk."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import select
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from dltriage.journal import store
from dltriage.journal.entry import Cell, Entry, Memory
from dltriage.journal.relay import Relay
from dltriage.probes.host_memory import free_and_total_bytes, out_of_memory_kills

TICK_SECONDS = 0.5
NOTE_SECONDS = 2.0, 10.0  # until the first note of a running cell, and between later ones
MOST_SAMPLES = 60
MOST_STACK = 64 * 2**10
MOST_SOURCE = 200_000
_FATAL = b"Fatal Python error"


def keep(start: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        os.setsid()  # Jupyter signals a kernel's whole process group
    Keeper(start).run()


class Keeper:
    def __init__(self, start: dict[str, Any]) -> None:
        self._folder, self._entry = start["folder"], Entry(**start["entry"])
        self._line, self._stacks = socket.socket(fileno=start["line"]), start["stacks"]
        self._relay = Relay(start["tap"], start["stderr"])
        self._received = self._stack = self._earlier_output = b""
        self._is_leaving = self._has_note = False
        self._note_at, self._kills = 0.0, out_of_memory_kills()
        self._disk = ThreadPoolExecutor(1)  # a slow disk must not hold up the output
        os.set_blocking(self._stacks, False)

    def run(self) -> None:
        self._answer("")
        self._watch()
        self._conclude()
        self._disk.shutdown()
        self._line.close()
        while self._relay.is_needed:
            select.select(self._relay.to_read, self._relay.to_write, [])
            self._relay.pump()

    def _watch(self) -> None:
        tick = 0.0
        while True:
            waited_for: list[Any] = [self._line, *[self._stacks] * (self._stacks >= 0), *self._relay.to_read]
            ready = select.select(waited_for, self._relay.to_write, [], TICK_SECONDS)[0]
            if self._line in ready and not self._receive():
                return
            self._read_stacks()
            self._relay.pump()
            if time.monotonic() > tick:
                tick = time.monotonic() + TICK_SECONDS
                if not self._sample():
                    while select.select([self._line], [], [], 0)[0] and self._receive():
                        pass
                    return
                self._note_running_cell()
                self._relay.follow_window()

    def _receive(self) -> bool:
        try:
            data = self._line.recv(1 << 20)
        except OSError:
            data = b""
        if not data:
            self._entry.status = _exit_status(self._entry.pid)
        *requests, self._received = (self._received + data).split(b"\n")
        for request in requests:
            self._obey(json.loads(request))
        # With no request waiting, what has been read so far cannot be the next cell's.
        if requests and not (self._entry.running or self._received or select.select([self._line], [], [], 0)[0]):
            self._earlier_output, self._relay.kept = self._relay.kept, b""
        return bool(data)

    def _obey(self, request: dict[str, Any]) -> None:
        entry = self._entry
        if "begin" in request:
            entry.cells.append(cell := Cell(**request["begin"]))
            cell.text = cell.text[:MOST_SOURCE]
            while len(entry.cells) > 500 or sum(len(cell.text) for cell in entry.cells) > MOST_SOURCE:
                del entry.cells[0]
            entry.running, self._note_at = True, time.monotonic() + NOTE_SECONDS[0]
            self._earlier_output, self._stack = b"", self._stack if _FATAL in self._stack else b""
        elif "leave" in request:
            self._is_leaving = True
        else:
            self._relay.pump()
            self._answer(
                (self._earlier_output + self._relay.kept).decode(errors="replace") if "output" in request else ""
            )
            entry.running &= "end" not in request
        if self._has_note and (self._is_leaving or not entry.running):
            self._has_note = False
            self._disk.submit(store.remove, self._folder, entry)

    def _answer(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._line.sendall(json.dumps(text).encode() + b"\n")

    def _read_stacks(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self._stacks >= 0:
                data = os.read(self._stacks, 1 << 16)
                self._stacks = self._stacks if data else -1
                self._stack += data
                if len(self._stack) > MOST_STACK:  # the signal comes first, and the main thread last
                    self._stack = self._stack[: MOST_STACK // 2] + b"\n" + self._stack[-MOST_STACK // 2 + 1 :]

    def _sample(self) -> bool:
        """False once the process is gone, though a child of it may still hold the line."""
        entry, kills = self._entry, out_of_memory_kills()
        try:
            process = psutil.Process(entry.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                entry.status = _exit_status(entry.pid)
                return False
            used = process.memory_info().rss
        except psutil.Error as error:
            return not isinstance(error, psutil.NoSuchProcess)
        if used:  # a dying process has given its memory back
            entry.memory = [*entry.memory[1 - MOST_SAMPLES :], Memory(time.time(), used, *free_and_total_bytes())]
            self._kills = kills
        return True

    def _note_running_cell(self) -> None:
        """For the case that this process is killed with the other, as when a whole container is."""
        if self._entry.running and not self._is_leaving and time.monotonic() > self._note_at:
            self._note_at, self._has_note = time.monotonic() + NOTE_SECONDS[1], True
            self._disk.submit(store.write, self._folder, self._snapshot())

    def _snapshot(self) -> Entry:
        entry = copy.copy(self._entry)
        entry.time, entry.cells = time.time(), list(entry.cells)
        entry.stack, entry.output = (text.decode(errors="replace") for text in (self._stack, self._relay.kept))
        return entry

    def _conclude(self) -> None:
        self._read_stacks()
        self._relay.pump()
        entry = self._snapshot()
        entry.ended = True
        entry.killed_for_memory = entry.status in (None, -signal.SIGKILL) and out_of_memory_kills() > self._kills
        self._disk.submit(store.write if self._is_crash(entry) else store.remove, self._folder, entry)
        self._disk.submit(store.prune, self._folder)

    def _is_crash(self, entry: Entry) -> bool:
        if self._is_leaving:
            return False
        if _FATAL in self._stack or entry.killed_for_memory:
            return True
        if self._stack or entry.status in (-signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT):
            return False  # it was told to stop: a dump without a fatal error is SIGTERM's
        if entry.status in (None, -signal.SIGKILL):  # hosts also stop an idle kernel this way
            return entry.running and (entry.status is not None or "_exit(" not in entry.cells[-1].text)
        return True


def _exit_status(pid: int) -> int | None:
    """Linux shows it until the parent collects it. It shows 0 where it will not tell."""
    try:
        status = int(Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()[49])
        return os.waitstatus_to_exitcode(status) or None
    except (OSError, IndexError, ValueError):
        return None
