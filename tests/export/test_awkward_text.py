"""The user's data, names and code come out of the generated cells as they went in."""

import csv
import json
import math
import os
import pickle
import sys
import zipfile
from pathlib import Path
from unittest.mock import Mock

import nbformat
import numpy as np
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from markdown_it import MarkdownIt

from dltriage.export.code import Piece, pieces_of
from dltriage.export.data import read_data, writing_cell
from dltriage.export.draft import Draft
from dltriage.export.notebook import notebook_text
from dltriage.export.paths import Paths
from dltriage.export.stand_ins import stand_in_for
from dltriage.history.flow import Flow
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.report import Edit, Error, Finding, Patch, Report
from tests.render.support import AWKWARD, Page

TEXTS = {name: words for name, words in AWKWARD.items() if name != "surrogates"} | {
    "a prompt": ">>> 1 + 1\n... 2\n",
    "IPython's prompt": "a\nIn [1]: b\n",
    "a form feed": "a\x0cb\n",
    "indented": "\n  a\n  b\n\n\n",
    "a magic": "%%bash\n!ls\n",
    "plain lines": "a $b {c}\n\td\n",
    "nothing": "",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cell(cell):
    """As IPython would, with its own translation of the cell."""

    class Shell:
        def run_cell_magic(self, magic, name, body):
            assert magic == "writefile"
            Path(name.strip('"').format(REPRO_FOLDER=".")).write_text(body)

    exec(TransformerManager().transform_cell(cell), names := {"get_ipython": Shell, "REPRO_FOLDER": "."})
    return names


@pytest.mark.parametrize("name", ["plain.txt", "it's 数据 $x {y}.txt"])
@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_file_is_written_as_it_was(name, text):
    run_cell(writing_cell(name, text))
    assert Path(name).read_bytes() == text.encode()


def test_rows_of_json():
    rows = [{words: words} for words in AWKWARD.values()]
    Path("in.json").write_text(json.dumps(rows))
    run_cell(read_data("in.json", "out.json").cell)
    assert json.loads(Path("out.json").read_bytes()) == rows


def test_rows_of_a_csv():
    rows = [["text, or 'so'", "label"], *([words, "1"] for words in TEXTS.values() if "\0" not in words)]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    run_cell(read_data("in.csv", "out.csv").cell)
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == rows


def test_the_names_of_arrays():
    np.savez("in.npz", **{"inf'o\"": np.array([math.nan, -math.inf])})
    run_cell(read_data("in.npz", "out.npz").cell)
    assert str(dict(np.load("out.npz"))) == str(dict(np.load("in.npz")))


def test_a_models_config_may_hold_what_json_has_no_python_for(monkeypatch):
    config = {"model_type": "bert", "limit": [0.0, math.inf], "id2label": {"0": AWKWARD["quotes"] + " inf nan"}}
    Path("config.json").write_text(json.dumps(config))
    monkeypatch.setitem(sys.modules, "transformers", library := Mock())
    run_cell(stand_in_for("./config.json", "config.json", True).cell)
    library.AutoConfig.for_model.assert_called_once_with(**config)


def test_a_checkpoints_dtype_is_not_taken_for_code():
    class Odd:
        def __reduce__(self):
            return max, (min, (2,))

    data = pickle.dumps({"w": Odd()}, 0).replace(b"__builtin__\nmin", b"torch\nint8),print(1")
    with zipfile.ZipFile("odd.pt", "w") as archive:
        archive.writestr(
            "a/data.pkl", data.replace(b"__builtin__\nmax", b"torch._utils\n_rebuild_meta_tensor_no_storage")
        )
    assert "print" not in stand_in_for("odd.pt", "odd.pt", True).cell


def test_a_saved_tensor_is_rebuilt_as_a_tensor():
    torch = pytest.importorskip("torch")
    torch.save(torch.ones(2, 3).long(), "in.pt")
    run_cell(stand_in_for("in.pt", "out.pt", True).cell)
    assert torch.load("out.pt").equal(torch.zeros(2, 3).long())


def test_any_string_may_stand_in_the_code_and_any_file_behind_a_link(tmp_path):
    (tmp_path / "it's {a}.csv").touch()
    os.symlink("it's {a}.csv", "link.csv")
    code = f"words, path = {list(AWKWARD.values())!r}, '{tmp_path}/link.csv'"
    paths = Paths([code])
    names = run_cell(paths.rewritten(code))
    assert names["words"] == list(AWKWARD.values())
    assert names["path"] == paths.place_of(paths.named_files[0])


def test_a_statement_that_failed_keeps_the_text_of_its_strings():
    failed = Execution(Source('notes.append("""a\n  b\n""" + f"""{1}\nc""") or 1 / 0', cell=1), stopped_at=(1, 0))
    statements = Flow(History([failed, Execution(Source("notes", cell=2))]), lambda _: False).statements
    first, _ = pieces_of(statements, statements[-1])
    assert run_cell(f"notes = []\n{first.text}")["notes"] == ["a\n  b\n1\nc"]


def test_a_module_in_another_encoding(tmp_path, monkeypatch):
    Path("older_module.py").write_bytes("# coding: gbk\nNAME = '类别'\n".encode("gbk"))
    monkeypatch.syspath_prepend(tmp_path)
    __import__("older_module")
    draft = Draft([Piece(0, "import older_module", frozenset(), True)], Paths([]), "torch", False)
    run_cell(next(cell for cell in draft.cells() if "NAME" in cell))
    exec(Path("older_module.py").read_bytes(), names := {})
    assert names["NAME"] == "类别"


def test_the_notebook_is_valid_and_its_markdown_is_text_without_secrets(monkeypatch):
    monkeypatch.setattr("dltriage.export.notebook.packages_for", lambda _: {})  # it is slow

    def page_for(words):
        patch = Patch(words, [Edit(1, None, None, words, "x")], assumption=words)
        own = Report(Error("Other", words), findings=[Finding("r", "likely", words, patches=[patch])])
        draft = Draft([Piece(0, f"x = {words!r}", frozenset(), True)], Paths([]), "torch", False)
        text = notebook_text(draft, words, Report(Error("E", words), versions=[words]), own, [words], False)
        nbformat.validate(notebook := nbformat.reads(text.encode().decode(), 4))
        markdown = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        return Page(MarkdownIt().render(markdown))

    secret, plain = "hf_" + "aB3" * 9, page_for("plain").tags
    for words in AWKWARD.values():
        page = page_for(f"{words} {secret}")
        assert (page.tags, secret in page.text) == (plain, False), words[:40]
