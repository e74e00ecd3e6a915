"""The user's data files as rows that can be cut down, and the cell that writes each of them again."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import pprint
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

MOST_BYTES = 30 * 2**20
MOST_NUMBERS = 1_000_000
WIDEST_ROW = 200  # numbers; the values of a wider row of floats are left out

Kind = Literal["csv", "lines", "jsonl", "json", "parquet", "npy", "npz"]


@dataclass(frozen=True)
class DataFile:
    """Whatever its format, a row maps each column to a value."""

    name: str
    kind: Kind
    rows: list[dict[Any, Any]]
    total: int
    details: dict[str, Any] = field(default_factory=dict)
    made_up: frozenset[Any] = frozenset()  # columns

    @property
    def columns(self) -> list[Any]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def with_rows(self, kept: list[int]) -> DataFile:
        return replace(self, rows=[self.rows[at] for at in kept])

    def without(self, columns: set[Any]) -> DataFile:
        return replace(self, rows=[{key: row[key] for key in row if key not in columns} for row in self.rows])

    @property
    def cell(self) -> str:
        if self.kind in ("npy", "npz"):
            return self._arrays()
        if self.kind == "parquet":
            rows = pprint.pformat(self.rows, width=110, sort_dicts=False)
            return f"import pandas as pd\npd.DataFrame({rows}).to_parquet({self.name!r})"
        return writing_cell(self.name, self._text())

    def _text(self) -> str:
        if self.kind == "csv":
            text, columns = io.StringIO(), self.columns
            writer = csv.writer(text, delimiter=self.details["delimiter"], lineterminator="\n")
            writer.writerows([columns] * self.details["has_header"])
            writer.writerows([row.get(column, "") for column in columns] for row in self.rows)
            return text.getvalue()
        if self.kind == "lines":
            return "".join(f"{row['line']}\n" for row in self.rows)
        lines = [json.dumps(row.get(None, row), ensure_ascii=False) for row in self.rows]
        return "".join(f"{line}\n" for line in lines) if self.kind == "jsonl" else "[\n" + ",\n".join(lines) + "\n]\n"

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


def writing_cell(name: str, text: str) -> str:
    if text.strip() and text.isascii() and name.replace("/", "").replace(".", "").replace("_", "").isalnum():
        return f"%%writefile {name}\n{text}"
    lines = "".join(f"    {line!r}\n" for line in text.splitlines(keepends=True)) or '    ""\n'
    return f'from pathlib import Path\nPath({name!r}).write_text(\n{lines}    , encoding="utf-8")'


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
        return _from_text(Path(path).read_text(encoding="utf-8-sig"), name, suffix)
    except (OSError, ValueError, ImportError, csv.Error, RecursionError):
        return None


def _from_text(text: str, name: str, suffix: str) -> DataFile | None:
    if "\0" in text or suffix in (".yaml", ".yml", ".toml", ".ini", ".cfg", ".env") or not text.strip():
        return None
    if suffix in (".csv", ".tsv"):
        delimiter = max(",\t;|", key=text.partition("\n")[0].count)
        first, *rest = table = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]
        has_header = len(set(first)) == len(first) and not any(map(is_number, first))
        columns, body = (first, rest) if has_header else (range(max(map(len, table))), table)
        rows = [dict(zip(columns, row, strict=False)) for row in body]
        return DataFile(name, "csv", rows, len(rows), {"delimiter": delimiter, "has_header": has_header})
    if suffix not in (".json", ".jsonl"):
        lines = text.removesuffix("\n").split("\n")
        return DataFile(name, "lines", [{"line": line} for line in lines], len(lines))
    is_list = text.lstrip().startswith("[") and suffix == ".json"
    items = json.loads(text) if is_list else [json.loads(line) for line in text.split("\n") if line.strip()]
    if suffix == ".json" and not is_list and len(items) == 1:
        return None
    records = [item if isinstance(item, dict) else {None: item} for item in items]
    return DataFile(name, "json" if is_list else "jsonl", records, len(records))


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


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
