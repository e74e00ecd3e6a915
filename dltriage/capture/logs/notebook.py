"""The errors saved in a notebook, with its cells as the source."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from dltriage.capture.logs.logged import Logged
from dltriage.capture.logs.reader import LogReader
from dltriage.messages import UserError, say
from dltriage.report import Origin


def failures_in_notebook(text: str, name: str) -> list[Logged]:
    try:
        content = json.loads(text.lstrip("\ufeff"))
        every = content["cells"] if "cells" in content else content["worksheets"][0]["cells"]
        cells = [cell for cell in every if cell.get("cell_type") == "code"]
        source = [line for cell in cells for line in _lines_of(cell)]
        in_order = sorted(cells, key=lambda cell: _count(cell) or 0)
        failures = [found for cell in in_order for found in _failures_of(cell, cells)]
    except (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError) as error:
        reason = f"{type(error).__name__}: {str(error)[:100]}"
        raise UserError(say("{name} is not a valid notebook ({reason}).", name=name, reason=reason)) from None
    for failure in failures:
        failure.source = source
    return failures


def _count(cell: dict[str, Any]) -> int | None:
    count = cell.get("execution_count", cell.get("prompt_number"))
    return count if type(count) is int else None


def _identity(cell: dict[str, Any]) -> str | None:
    found = cell.get("id") or (cell.get("metadata") or {}).get("id")
    return found if isinstance(found, str) else None


def _lines_of(cell: dict[str, Any]) -> list[Origin]:
    lines = "".join(cell.get("source", cell.get("input", ""))).splitlines()
    return [Origin(_count(cell), _identity(cell), None, number, line) for number, line in enumerate(lines, 1)]


def _printed(cell: dict[str, Any]) -> Iterator[str]:
    for output in cell.get("outputs") or ():
        if output.get("output_type") in ("error", "pyerr"):
            yield "\n".join([*(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"]), ""])
        elif output.get("output_type") == "stream":
            yield "".join(output["text"]) + "\n"


def _failures_of(cell: dict[str, Any], cells: list[dict[str, Any]]) -> list[Logged]:
    failures = LogReader().read(_printed(cell))
    for frame in (frame for failure in failures for frame in failure.frames if frame.path is None):
        for other in (cell, *cells):
            lines = _lines_of(other) if frame.cell in (None, _count(other)) else []
            same = [line for line in lines if frame.code and line.source.strip() == frame.code]
            if same:
                typed = min(same, key=lambda line: abs(line.line - frame.line))
                frame.cell, frame.cell_id, frame.line, frame.code = typed.cell, typed.cell_id, typed.line, typed.source
                break
    return failures
