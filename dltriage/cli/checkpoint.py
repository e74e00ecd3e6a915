"""`dltriage checkpoint`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator

from dltriage.checkpoints.advice import advice
from dltriage.checkpoints.comparison import Change, Difference, Entry, compare
from dltriage.checkpoints.contents import Checkpoint, place_in_words
from dltriage.checkpoints.reading import read_checkpoint
from dltriage.cli.streams import print_result
from dltriage.messages import say
from dltriage.render.card import one_line, printable
from dltriage.render.terminal import aligned

MOST_ROWS = 40


def print_checkpoint(saved: str, wanted: str | None, as_json: bool) -> int:
    paths = [saved] if wanted is None else [saved, wanted]
    found = [read_checkpoint(path) for path in paths]
    differences = None if wanted is None else compare(found[0], found[1])
    notes = found[0].notes if differences is None else _notes(found) + advice(found[0], found[1], differences)
    if as_json:
        text = json.dumps(_as_data(paths, found, differences, notes), indent=2)
    else:
        labels = [""] if wanted is None else ["A  ", "B  "]
        blocks = [
            [label + _summary(path, one) for label, path, one in zip(labels, paths, found, strict=True)],
            list(_listing(found[0]) if differences is None else _changes(differences)),
            [printable(note) for note in notes],
        ]
        text = "\n\n".join("\n".join(lines) for lines in blocks if lines)
    print_result(text)
    return 0


def _notes(found: list[Checkpoint]) -> list[str]:
    a, b = (one.notes for one in found)
    return [
        *(say("A and B: {note}", note=note) if note in b else say("A: {note}", note=note) for note in a),
        *(say("B: {note}", note=note) for note in b if note not in a),
    ]


def _as_data(
    paths: list[str], found: list[Checkpoint], differences: list[Difference] | None, notes: list[str]
) -> dict[str, object]:
    def data(entry: Entry | None) -> dict[str, object] | None:
        if entry is None:
            return None
        return {"under": entry.under, "name": entry.name, "shape": entry.tensor.shape, "dtype": entry.tensor.dtype}

    changes = [change for difference in differences or [] for change in difference.changes]
    return {
        "checkpoints": [
            {"path": path, "format": one.format, "tensors": list(map(data, _entries(one)))}
            for path, one in zip(paths, found, strict=True)
        ],
        "changes": differences and [{"kind": one.kind, "a": data(one.a), "b": data(one.b)} for one in changes],
        "notes": notes,
    }


def _entries(found: Checkpoint) -> list[Entry]:
    return [Entry(place, name, tensor) for place, part in found.parts.items() for name, tensor in part.items()]


def _summary(path: str, found: Checkpoint) -> str:
    sizes = [math.prod(entry.tensor.shape) for entry in _entries(found)]
    return say(
        "{path}  (format: {format}, tensors: {count:,}, values: {values:,})",
        path=one_line(path),
        format=found.format,
        count=len(sizes),
        values=sum(sizes),
    )


def _listing(found: Checkpoint) -> Iterator[str]:
    for place, part in found.parts.items():
        if place:
            yield say("Under {place}:", place=one_line(place_in_words(place)))
        rows = [[name or "–", str(tensor.shape), tensor.dtype or "?"] for name, tensor in part.items()]
        yield from ("  " * bool(place) + line for line in _table(rows))


def _changes(differences: list[Difference]) -> Iterator[str]:
    words = {
        "removed": say("removed"),
        "added": say("added"),
        "resized": say("resized"),
        "doubtful": say("doubtful"),
        "renamed": say("renamed"),
        "retyped": say("retyped"),
    }

    def cells(entry: Entry | None, change: Change) -> list[str]:
        if entry is None:
            return ["–", ""]
        place = f"{place_in_words(entry.under)} " if entry.under and len(differences) > 1 else ""
        dtypes = {side.tensor.dtype for side in (change.a, change.b) if side and side.tensor.dtype}
        return [place + entry.name, f"{entry.tensor.shape} {entry.tensor.dtype if len(dtypes) > 1 else ''}".strip()]

    shown = [change for one in differences for change in one.changes if not _is_only_prefix(change, one)]
    # A model saved in half precision must not push the one resized layer off the table.
    shown.sort(key=lambda change: change.kind in ("retyped", "doubtful"))
    rows = [[*cells(change.a, change), *cells(change.b, change), words[change.kind]] for change in shown[:MOST_ROWS]]
    if rows:
        yield from _table([["A", say("shape"), "B", say("shape"), ""], *rows])
    if len(shown) > MOST_ROWS:
        yield say("…and {count:,} more, which `--json` lists.", count=len(shown) - MOST_ROWS)


def _is_only_prefix(change: Change, difference: Difference) -> bool:
    """One sentence says that for all keys."""
    if change.kind != "renamed" or not change.a or not change.b or not difference.match.prefixes:
        return False
    old, new = difference.match.prefixes[0]
    is_alike = change.a.tensor.dtype == change.b.tensor.dtype
    return is_alike and new + change.a.name.removeprefix(old) == change.b.name


def _table(rows: list[list[str]]) -> list[str]:
    return aligned([list(map(one_line, row)) for row in rows])
