"""The code cells of an `.ipynb`, of format 3 or 4. One that fails nbformat's validation may still be read."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.messages import UserError, say, shorten
from dltriage.report import Origin


@dataclass(frozen=True)
class SavedCell:
    source: str
    count: int | None
    id: str | None
    tags: list[str]
    printed: list[str]  # its streams and tracebacks, in whole lines

    @property
    def lines(self) -> list[Origin]:
        return [Origin(self.count, self.id, None, at, line) for at, line in enumerate(self.source.split("\n"), 1)]


@dataclass(frozen=True)
class SavedNotebook:
    cells: list[SavedCell]
    language: str


def read_notebook(text: str, name: str) -> SavedNotebook:
    try:
        content = json.loads(text.lstrip("\ufeff"))
        is_old = "worksheets" in content
        every = [cell for sheet in (content["worksheets"] if is_old else [content]) for cell in sheet["cells"]]
        kernel, info = ((content.get("metadata") or {}).get(key) or {} for key in ("kernelspec", "language_info"))
        cells = [_cell(cell, is_old) for cell in every if cell.get("cell_type") == "code"]
        return SavedNotebook(cells, str(kernel.get("language") or info.get("name") or "python"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = shorten(f"{type(error).__name__}: {error}", 120)
        raise UserError(say("{name} is not a valid notebook ({reason}).", name=name, reason=reason)) from None


def _cell(cell: dict[str, Any], is_old: bool) -> SavedCell:
    metadata = cell.get("metadata") or {}
    count = cell.get("prompt_number" if is_old else "execution_count")
    identity = cell.get("id") or metadata.get("id")  # Colab's place for it, before format 4.5
    return SavedCell(
        _joined(cell.get("input" if is_old else "source") or "", is_old).replace("\r\n", "\n"),
        count if type(count) is int else None,
        identity if isinstance(identity, str) else None,
        list(metadata.get("tags") or ()),
        list(_printed(cell.get("outputs") or [], is_old)),
    )


def _joined(text: str | list[str], is_old: bool) -> str:
    """Some writers of format 3 left the ends off the lines."""
    lacks_ends = is_old and isinstance(text, list) and not any(line.endswith("\n") for line in text)
    return ("\n" if lacks_ends else "").join(text)


def _printed(outputs: list[dict[str, Any]], is_old: bool) -> Iterator[str]:
    """A stream is saved in the pieces in which it was flushed, which may end within a line."""
    for (kind, _), run in itertools.groupby(outputs, lambda one: (one.get("output_type"), one.get("name"))):
        if kind == "stream":
            yield "".join(_joined(output["text"], is_old) for output in run) + "\n"
        elif kind in ("error", "pyerr"):
            for output in run:
                yield "\n".join([*(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"]), ""])
