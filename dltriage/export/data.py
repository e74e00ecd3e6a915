"""The user's data files as rows that can be cut down, and the cell that writes each of them again."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import json
import math
import os
import pprint
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from dltriage.export.folder import FOLDER, NEEDS_THE_FOLDER

MOST_BYTES = 30 * 2**20
MOST_COPIED = 30_000  # bytes of settings
FEW_ROWS, MOST_ROWS = 8, 64
MOST_NUMBERS = 1_000_000
WIDEST_ROW = 200  # numbers; the values of a wider row of floats are left out
_TABLES = (".csv", ".tsv")
_SETTING = re.compile(r"(?:export )?([A-Za-z_][\w./-]*)[ \t]*[=:]\s*(.*)")
_PHRASE = re.compile(r"\w[^\r\n]*")  # a mark before it may make the line a comment

Kind = Literal["csv", "lines", "jsonl", "json", "by key", "by column", "parquet", "npy", "npz", "dataset"]


@dataclass(frozen=True)
class DataFile:
    """Whatever its format, a row maps each column to a value."""

    name: str
    kind: Kind
    rows: list[dict[Any, Any]]
    total: int
    details: dict[str, Any] = field(default_factory=dict)
    made_up: frozenset[Any] = frozenset()  # columns
    title: str = ""  # the lines above a table

    @property
    def phrases(self) -> list[str]:
        """Those of its title."""
        return _PHRASE.findall(self.title)

    def with_phrases(self, change: Callable[[str], str]) -> DataFile:
        return replace(self, title=_PHRASE.sub(lambda found: change(found[0]), self.title))

    @property
    def columns(self) -> list[Any]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def with_rows(self, kept: list[int]) -> DataFile:
        return replace(self, rows=[self.rows[at] for at in kept])

    def without(self, columns: set[Any]) -> DataFile:
        return replace(self, rows=[{key: row[key] for key in row if key not in columns} for row in self.rows])

    def with_strings(self, change: Callable[[str], str]) -> DataFile:
        """More rows than are ever exported stay as they are."""

        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {changed(key): changed(item) for key, item in value.items()}
            return (
                list(map(changed, value)) if isinstance(value, list) else change(value) if type(value) is str else value
            )

        stays = self.kind in ("npy", "npz") or len(self.rows) > MOST_ROWS
        rows, details = (self.rows, self.details) if stays else changed([self.rows, self.details])
        return replace(self, name=change(self.name), rows=rows, details=details)

    @property
    def cell(self) -> str:
        if self.kind in ("npy", "npz"):
            return self._arrays()
        if self.kind == "dataset":
            return self._dataset()
        if self.kind == "parquet":
            rows = pprint.pformat(self.rows, width=110, sort_dicts=False)
            return f"import pandas as pd\npd.DataFrame({rows}).to_parquet({self.name!r})"
        return writing_cell(self.name, self._text())

    def _text(self) -> str:
        if self.kind == "csv":
            text, columns = io.StringIO(), self.columns
            has_returns = any("\r" in value for row in self.rows for value in row.values())
            writer = csv.writer(text, delimiter=self.details["delimiter"], lineterminator="\r" * has_returns + "\n")
            writer.writerows([columns] * self.details["has_header"])
            writer.writerows([row.get(column, "") for column in columns] for row in self.rows)
            return self.title + text.getvalue()
        if self.kind == "lines":
            return "".join(f"{row['line']}\n" for row in self.rows)
        if self.kind == "by key":
            entries = (json.dumps({row["key"]: row["value"]}, ensure_ascii=False)[1:-1] for row in self.rows)
            return encodable_json("{\n" + ",\n".join(entries) + "\n}\n")
        if self.kind == "by column":
            lists = {column: [row[column] for row in self.rows] for column in self.columns}
            return encodable_json(json.dumps(lists, ensure_ascii=False)) + "\n"
        lines = [json.dumps(row.get(None, row), ensure_ascii=False) for row in self.rows]
        lines = list(map(encodable_json, lines))
        return "".join(f"{line}\n" for line in lines) if self.kind == "jsonl" else "[\n" + ",\n".join(lines) + "\n]\n"

    def _dataset(self) -> str:
        details, columns = self.details, self.columns
        features = {column: details["features"][column] for column in columns}
        rows = "".join(f"    {row!r},\n" for row in self.rows)
        constants = "from math import inf, nan\n" * bool(re.search(r"\b(inf|nan)\b", rows))
        formatted = details["formatted"] and [column for column in details["formatted"] if column in columns]
        form = f".with_format({details['format']!r}, {formatted!r}, {details['shows_all']!r})"
        return (
            f"{constants}import datasets\n\ndatasets.Dataset.from_list([\n{rows}], datasets.Features.from_dict(\n"
            f"{pprint.pformat(features, width=110, sort_dicts=False)}\n"
            f")){form * bool(details['format'] or formatted)}.save_to_disk({self.name!r})"
        )

    def _arrays(self) -> str:
        arrays = {}
        for column, (dtype, shape) in self.details.items():
            values = str([row.get(column) for row in self.rows]).replace("nan", "np.nan").replace("inf", "np.inf")
            arrays[column] = f"np.array({values}, dtype={dtype!r})"
            if column not in self.columns:
                arrays[column] = f"np.full({(len(self.rows), *shape)}, 0.5, dtype={dtype!r})"
        if self.kind == "npy":
            return f"import numpy as np\nnp.save({self.name!r}, {arrays['values']})"
        entries = "".join(f"    {column!r}: {array},\n" for column, array in arrays.items())
        return f"import numpy as np\nnp.savez({self.name!r}, **{{\n{entries}}})"


def encodable_json(text: str) -> str:
    """UTF-8 has no lone surrogates, and JSON spells them as Python does."""
    return text.encode(errors="backslashreplace").decode()


def writing_cell(name: str, text: str) -> str:
    """`%%writefile` reads best, but IPython takes prompts off a cell, ends it with a newline and splits the name."""
    is_kept = text.strip() and text.endswith("\n") and not re.search(r"[^\t\n -~]|(?m:^\s*(>>>|In \[))", text)
    if is_kept and re.fullmatch(r"[\w./][\w./-]*", name):
        return f'%%writefile "{{{FOLDER}}}/{name}"\n{text}'
    lines = "".join(f"    {line!r}\n" for line in text.splitlines(keepends=True)) or '    ""\n'
    return f'from pathlib import Path\nPath({name!r}).write_text(\n{lines}    , encoding="utf-8")'


def kept_in_the_folder(cell: str) -> str:
    """It fails unless the notebook's folder has been made. `%%writefile` does so by its path."""
    return cell if cell.startswith("%%writefile") else NEEDS_THE_FOLDER + cell


def read_data(path: str, name: str) -> DataFile | None:
    """None for a format that has no rows, or that cannot be read without running code."""
    suffix = Path(path).suffix.lower()
    try:
        if os.path.getsize(path) > MOST_BYTES and suffix != ".npy":
            return None
        if suffix in (".npy", ".npz"):
            return _arrays(path, name)
        if suffix == ".parquet":
            import pandas

            rows = json.loads(pandas.read_parquet(path).to_json(orient="records", date_format="iso"))
            return DataFile(name, "parquet", rows, len(rows))
        with open(path, encoding="utf-8-sig", newline="" if suffix in _TABLES else None) as file:
            return _from_text(file.read(), name, suffix)
    except (OSError, ValueError, ImportError, csv.Error, RecursionError):
        return None


def _from_text(text: str, name: str, suffix: str) -> DataFile | None:
    if "\0" in text or suffix in (".yaml", ".yml", ".toml", ".ini", ".cfg") or not text.strip():
        return None
    if suffix in _TABLES:
        return _table(text, name, may_have_header=True)
    if suffix not in (".json", ".jsonl"):
        if reads_as_settings(text):
            return None
        with contextlib.suppress(csv.Error):
            table = _table(text, name, may_have_header=False)
            # Only if nothing is lost that way: code that reads such a file seldom knows a CSV's quoting.
            is_even = len(table.columns) > 1 and all(len(row) == len(table.columns) for row in table.rows)
            if table.total > FEW_ROWS and is_even and '"' not in text and "\n\n" not in text:
                return table
        lines = text.removesuffix("\n").split("\n")
        return DataFile(name, "lines", [{"line": line} for line in lines], len(lines))
    if suffix == ".json" and text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):  # or else it has an object on each line
            return _from_object(json.loads(text), name)
    is_list = text.lstrip().startswith("[") and suffix == ".json"
    items = json.loads(text) if is_list else [json.loads(line) for line in text.split("\n") if line.strip()]
    if suffix == ".json" and not is_list and len(items) == 1:
        return None
    records = [item if isinstance(item, dict) else {None: item} for item in items]
    return DataFile(name, "json" if is_list else "jsonl", records, len(records))


def has_few_records(path: str) -> bool:
    """They may as well be accounts or servers, so they are treated as settings, whose strings are tried."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        if path.lower().endswith(".json") and os.path.getsize(path) <= MOST_COPIED:
            document = json.loads(Path(path).read_text(encoding="utf-8"))
            records = list(document.values()) if isinstance(document, dict) else document
            return isinstance(records, list) and len(records) <= MOST_ROWS and {*map(type, records)} == {dict}
    return False


def reads_as_settings(text: str) -> bool:
    """Whatever the file is called: most of its lines give a value to a name that no other line has."""
    lines = [line for line in map(str.strip, text.split("\n", 2000)[:2000]) if line and line[0] not in "#;[!"]
    values = {found[1]: found[2] for found in map(_SETTING.match, lines) if found}
    return len(values) > len(lines) / 2 and not _are_samples(values)


def _are_samples(values: dict[str, str]) -> bool:
    """Many names with a label or a number each, or of files. A login would have a value that no other name has."""
    counts = Counter(values.values())
    suffixes = {name.rpartition(".")[2] if "." in name else "" for name in values}
    are_files = len(suffixes) <= 2 and "" not in suffixes and len(values) > MOST_ROWS
    return are_files or (
        len(values) > FEW_ROWS and all(count > 1 or _is_number(value) for value, count in counts.items())
    )


def _table(text: str, name: str, may_have_header: bool) -> DataFile:
    """Its body tells the delimiter and the width. The lines that come before one of that width are its title."""
    lines = io.StringIO(text, newline="").readlines()
    agreeing, width, delimiter = max(((*_usual_width(lines, mark), mark) for mark in "\t;|,"), key=lambda at: at[:2])
    if not agreeing:
        delimiter = max(",\t;|", key=lines[0].count)
    reader, start = csv.reader(lines, delimiter=delimiter), 0
    for row in reader if agreeing else ():
        if len(row) > 1 and abs(len(row) - width) <= 1:  # a header may lack the index's name
            break
        start = reader.line_num
    first, *rest = table = [row for row in csv.reader(lines[start:], delimiter=delimiter) if row]
    has_header = may_have_header and len(set(first)) == len(first) and not any(map(_is_number, first))
    columns, body = (first, rest) if has_header else (range(max(map(len, table))), table)
    rows = [dict(zip(columns, row, strict=False)) for row in body]
    details = {"delimiter": delimiter, "has_header": has_header}
    return DataFile(name, "csv", rows, len(rows), details, title="".join(lines[:start]))


def _usual_width(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many of the first rows have it, and that width. Zeros unless it splits most of them alike."""
    with contextlib.suppress(csv.Error):
        widths = [len(row) for row in itertools.islice(filter(None, csv.reader(lines, delimiter=delimiter)), 200)]
        for width, count in Counter(widths).most_common(1):
            if width > 1 and count > 0.6 * len(widths):
                return count, width
    return 0, 0


def _from_object(entries: dict[str, Any], name: str) -> DataFile | None:
    """A table may be kept as lists of one length, or as records by their keys. Anything else is settings."""
    values = list(entries.values())
    lengths = {len(value) if isinstance(value, list) else 0 for value in values}
    if len(lengths) == 1 and min(lengths) > max(FEW_ROWS, len(values)):
        rows = [dict(zip(entries, row, strict=True)) for row in zip(*values, strict=True)]
        return DataFile(name, "by column", rows, len(rows))
    if len(values) > FEW_ROWS and are_records(values):
        return DataFile(name, "by key", [{"key": key, "value": entries[key]} for key in entries], len(values))
    return None


def are_records(values: list[Any]) -> bool:
    """Several lists, or several mappings that have a key in common."""
    are_mappings = all(isinstance(value, dict) for value in values)
    if len(values) > 1 and are_mappings:
        return bool(set.intersection(*map(set, values)))
    return len(values) > 1 and all(isinstance(value, list) for value in values)


def _arrays(path: str, name: str) -> DataFile | None:
    import numpy

    loaded = numpy.load(path, mmap_mode="r", allow_pickle=False)
    arrays = {"values": loaded} if isinstance(loaded, numpy.ndarray) else dict(loaded)
    counts = {array.shape[:1] for array in arrays.values()}
    if len(counts) != 1 or counts == {()} or any(array.dtype.kind not in "biuf" for array in arrays.values()):
        return None
    kept = {
        key: array
        for key, array in arrays.items()
        if array.dtype.kind != "f" or math.prod(array.shape[1:]) <= WIDEST_ROW
    }
    [(count,)] = counts
    if sum(array.size for array in kept.values()) > MOST_NUMBERS:
        return None
    lists = {
        key: (array.astype(float).round(5) if array.dtype.kind == "f" else array).tolist()
        for key, array in kept.items()
    }
    details = {key: (str(array.dtype), array.shape[1:]) for key, array in arrays.items()}
    rows = [{key: values[at] for key, values in lists.items()} for at in range(count)]
    return DataFile(name, "npy" if isinstance(loaded, numpy.ndarray) else "npz", rows, count, details)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
