"""A folder that `save_to_disk` of `datasets` has written, taken as one file of rows."""

from __future__ import annotations

import json
import os
from pathlib import Path

from dltriage.export.data import MOST_BYTES, DataFile


def is_part_of_a_dataset(path: str) -> bool:
    folder, name = os.path.split(path)
    own = ("state.json", "dataset_info.json")
    return (name in own or name.endswith(".arrow")) and all(Path(folder, other).is_file() for other in own)


def read_dataset(folder: str, name: str) -> DataFile | None:
    """None if it is too large, or holds more than text and numbers."""
    try:
        import pyarrow.ipc

        state = json.loads(Path(folder, "state.json").read_bytes())
        features = json.loads(Path(folder, "dataset_info.json").read_bytes())["features"]
        shards = [Path(folder, entry["filename"]) for entry in state["_data_files"]]
        if sum(shard.stat().st_size for shard in shards) > MOST_BYTES:
            return None
        rows = [row for shard in shards for row in pyarrow.ipc.open_stream(shard.read_bytes()).read_all().to_pylist()]
        json.dumps(rows)
        details = {"features": features, "format": state["_format_type"], "formatted": state["_format_columns"]}
        return DataFile(name, "dataset", rows, len(rows), {**details, "shows_all": state["_output_all_columns"]})
    except (OSError, ValueError, TypeError, LookupError, ImportError):
        return None
