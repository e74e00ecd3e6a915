"""A journal's entry -> the same failure that a log of the crash would give, with the cells as its source."""

from __future__ import annotations

import linecache
import re
import signal

from dltriage.capture.logs.logged import Logged, LoggedFrame
from dltriage.capture.logs.reader import LogReader
from dltriage.history.source import Source
from dltriage.journal.entry import Cell, Entry
from dltriage.report import Origin

_FATAL = {
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
    "Illegal instruction": "SIGILL",
    "Segmentation fault": "SIGSEGV",
}
_FRAME = re.compile(r'File "(.+)", line (\d{1,9}) in (.+)')
_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U000[0-9a-f]{5}")
_DUMP = "Fatal Python error: "
_OWN_FRAMES = re.compile(r"dltriage[/\\](cli|journal|shell)[/\\]")


def signal_of(entry: Entry) -> str | None:
    """The one that was seen. SIGKILL cannot be caught, so it is seen only where the system gave the exit status."""
    if dumped := re.search(_DUMP + f"({'|'.join(_FATAL)})", _dump_of(entry)):
        return _FATAL[dumped[1]]
    if entry.status is not None:
        return next((known.name for known in signal.Signals if known == -entry.status), None)
    return "SIGKILL" if entry.killed_for_memory else None


def failure_in(entry: Entry) -> Logged:
    name = signal_of(entry) or ("SIGKILL" if entry.status is None else None)
    logged = LogReader().read([entry.output]) if name != "SIGKILL" else []
    crashes = [found for found in logged if found.kind == "crash" and (found.type == "Signal" or name == "SIGABRT")]
    failure = next((found for found in crashes if found.type != "Signal"), None)
    if failure is None:
        failure = Logged("crash", "Signal" if name else "Exit", [name or str(entry.status)])
        failure.native = next((found.native for found in crashes if found.native), [])
    failure.frames = _frames(entry)
    failure.source = [
        Origin(cell.count, cell.cell_id, _path_of(cell), number, text)
        for cell in reversed(entry.cells)
        for number, text in enumerate(cell.text.split("\n"), 1)
    ]
    return failure


def output_of(entry: Entry) -> str:
    return entry.output.partition(_DUMP)[0]


def _path_of(cell: Cell) -> str | None:
    return cell.filename if cell.count is None and cell.cell_id is None else None


def _dump_of(entry: Entry) -> str:
    return entry.stack if _DUMP in entry.stack else "".join(entry.output.partition(_DUMP)[1:])


def _frames(entry: Entry) -> list[LoggedFrame]:
    """Those of the thread that died, or else of one that ran the user's code: the signal may hit a native thread."""
    threads = re.split(r"(?m)^(?=Current thread|Thread 0x)", _dump_of(entry))
    threads.sort(key=lambda text: not text.startswith("Current"))
    stacks = [[frame for parts in _FRAME.findall(text) if (frame := _frame(entry, *parts))] for text in threads]
    frames = next((stack for stack in stacks if any(frame.is_users for frame in stack)), [])
    return frames[::-1]


def _frame(entry: Entry, path: str, number: str, function: str) -> LoggedFrame | None:
    path, function = (_ESCAPE.sub(lambda found: chr(int(found[0][2:], 16)), text) for text in (path, function))
    function, line = "<module>" if function.startswith("<cell line") else function, int(number)
    counted = re.match(r"<ipython-input-(\d{1,9})-", path)
    cells = (
        cell for cell in reversed(entry.cells) if cell.filename == path or (counted and str(cell.count) == counted[1])
    )
    is_timed = path.startswith("<timed ") and entry.running and entry.cells[-1].text.lstrip().startswith("%%time")
    cell = entry.cells[-1] if is_timed and function == "<module>" else next(cells, None)
    if cell is None:
        is_known = path.endswith(".py") and not _OWN_FRAMES.search(path) and not re.search(r"ipykernel_\d+/", path)
        return LoggedFrame(path, None, line, function, linecache.getline(path, line).strip()) if is_known else None
    source = Source(cell.text, path=_path_of(cell))
    if cell.text.lstrip().startswith("%%time") and not is_timed:
        return None  # the call of the magic
    line += source.parsed.line_shift
    code = source.lines[line - 1] if 0 < line <= len(source.lines) else ""
    return LoggedFrame(_path_of(cell), cell.count, line, function, code, cell_id=cell.cell_id)
