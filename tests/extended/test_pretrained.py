"""A real checkpoint from the Hugging Face hub."""

import json

import pytest

from tests.support.command import ROOT, dltriage, write_notebook
from tests.support.notebook import cause, evidence

pytestmark = pytest.mark.extended


def test_a_sentence_pair_with_token_type_1_in_roberta_base(tmp_path):
    notebook = ROOT / "notebooks" / "roberta_sentence_pair.ipynb"
    done = dltriage("run", notebook, "--json")
    report = json.loads(done.stdout)
    assert "device-side assert" in report["error"]["message"], done.stderr
    finding = cause(report, "token-types")
    assert "holds 1 in 7 of 17 positions" in evidence(finding, "Found")
    assert "token_type_ids=segments" in finding["origins"][0]["source"]
    [patch] = finding["patches"]
    assert patch["verified"] is True

    edits = {edit["before"]: edit["after"] for edit in patch["edits"]}
    cells = ["".join(cell["source"]) for cell in json.loads(notebook.read_text())["cells"][1:]]
    patched = write_notebook(tmp_path / "patched.ipynb", *(edits.get(cell, cell) for cell in cells))
    assert dltriage("run", patched).returncode == 0
