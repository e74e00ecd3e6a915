"""Data that `datasets` reads, through its cache or from a saved folder."""

import datasets
import nbformat
import pytest

from dltriage.export.saved_datasets import read_dataset
from tests.rerun.test_side_effects import snapshot
from tests.support.notebook import FAILING, MODEL, fail
from tests.support.repro import export, run_elsewhere

ROWS = {"grade": [1, 2, 3] * 2}
# No path is spelled out, and each cache is warm, so nothing but the library knows the files.
LOADING = """
import datasets
kinds = ["csv", "json", "parquet", "text"]
parts = [datasets.load_dataset(kind, data_files=f"rows/*.{kind}", cache_dir="cache")["train"] for kind in kinds]
parts[3] = parts[3].map(lambda row: {"grade": int(row["text"])})
saved = datasets.load_from_disk("saved")["train"].map(lambda row: {"grade": row["grade"]})
labels = torch.tensor([grade for part in (*parts, saved) for grade in part["grade"]])
features = torch.ones(len(labels), 2)
"""


@pytest.mark.extended
def test_the_files_behind_the_cache_are_embedded(kernel):
    table, folder = datasets.Dataset.from_dict(ROWS), kernel.folder / "rows"
    folder.mkdir()
    table.to_csv(folder / "a.csv"), table.to_json(folder / "a.json"), table.to_parquet(folder / "a.parquet")
    (folder / "a.text").write_text("1\n2\n3\n")
    datasets.DatasetDict(train=table).save_to_disk(str(kernel.folder / "saved"))
    fail(kernel, LOADING, MODEL, FAILING)
    before = snapshot(kernel.folder)
    told, notebook = export(kernel)
    names = ("rows/a.csv", "rows/a.json", "rows/a.parquet", "rows/a.text", "saved/train")
    assert all(part in told for part in ("Checked", *(f"rows of `{name}` are embedded" for name in names))), told
    assert "cache/" not in nbformat.writes(notebook)
    assert {path: state for path, state in snapshot(kernel.folder).items() if path.name != "out.ipynb"} == before
    (_, message), is_last_cell = run_elsewhere(notebook)  # the error's class differs between releases of torch
    assert (message, is_last_cell) == ("CUDA error: device-side assert triggered", True)


def test_a_saved_dataset_keeps_its_types_and_its_format(tmp_path):
    table = datasets.Dataset.from_dict({"ids": [[1], [2, 3]], "x": [0.5, float("inf")], "y": ["a", "b"], "z": [1, 2]})
    table = table.class_encode_column("y").with_format("numpy", ["ids", "x", "z"])
    table.save_to_disk(str(tmp_path / "saved"), num_shards=2)
    exec(read_dataset(str(tmp_path / "saved"), str(tmp_path / "again")).without({"z"}).cell, {})
    again, table = datasets.load_from_disk(str(tmp_path / "again")), table.remove_columns("z")
    assert (again.features, again.format, again.to_list()) == (table.features, table.format, table.to_list())


def test_a_saved_dataset_of_bytes_is_not_embedded(tmp_path):
    datasets.Dataset.from_dict({"picture": [b"\x89PNG"]}).save_to_disk(str(tmp_path))
    assert read_dataset(str(tmp_path), "saved") is None
