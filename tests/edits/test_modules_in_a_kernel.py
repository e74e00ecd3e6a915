"""Patches to the user's modules, from the card to the verification and the file."""

import json

import pytest

from dltriage.edits.files import write_edits
from dltriage.edits.writefile import with_writing_cells
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.messages import UserError
from dltriage.report import Edit
from tests.support.command import write_notebook

LABELS = "labels = torch.tensor([1, 2, 3] * 4)"
NET = f'import torch\nTOKEN = "not for the notebook"\n\n\n{LABELS}\n'
FAULT = "F.cross_entropy(torch.ones(12, 3), labels)"
APPLY = "__import__('dltriage.edits.files').edits.files.write_edits(__import__('dltriage').last()._patches[0].edits)"


def first_patch(kernel):
    return kernel.report()["findings"][0]["patches"][0]


@pytest.mark.kernel
@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "café"), ("gbk", "模型")])
def test_a_module_is_verified_after_apply_and_is_in_no_output(kernel, encoding, word):
    (folder := kernel.folder / "code").mkdir()
    content = f"# coding: {encoding}\n{NET}assert {word!r} == {word!a}\n".encode(encoding)
    (folder / "net.py").write_bytes(content)
    kernel.cells("%cd code", "from net import labels")
    shown = [kernel.run(FAULT)]
    assert first_patch(kernel)["edits"][0]["folder"] == str(kernel.folder)
    kernel.value(APPLY)
    shown += [kernel.run("%dltriage verify"), kernel.run("%dltriage apply")]
    assert first_patch(kernel)["verified"] is True
    assert (folder / "net.py").read_bytes() == content.replace(b"* 4)", b"* 4) - 1")
    outputs = json.dumps([message["content"] for result in shown for message in result.messages])
    assert ("* 4) - 1" in outputs, "not for the notebook" in outputs) == (True, False)


@pytest.mark.kernel
def test_a_rerun_has_a_module_as_the_kernel_imported_it(kernel):
    (sizes := kernel.folder / "sizes.py").write_text("def width():\n    return 4\n")
    kernel.cells("import sizes", "model = nn.Linear(5, 2)")
    sizes.write_text("def width():\n    return 2 + 3\n")
    kernel.run("model(torch.ones(3, sizes.width()))")
    assert kernel.rerun()["reruns"][-1]["outcome"] == "reproduced"
    sizes.write_text("def width():\n    return 60\n")
    kernel.cells("import importlib\nimportlib.reload(sizes)")
    kernel.run("model(torch.ones(3, sizes.width()))")
    sizes.write_text("def width():\n    return 5\n")
    assert any("has 60" in finding["headline"] for finding in kernel.rerun()["findings"])
    assert kernel.report()["reruns"][-1]["outcome"] == "reproduced"


@pytest.mark.kernel
def test_a_module_that_cells_write_is_patched_in_them(kernel):
    head, tail = (
        "%%writefile net.py\nimport torch",
        f"%%writefile -a net.py\n{LABELS}",
    )
    kernel.cells(head, tail, "from net import labels")
    kernel.run(FAULT)
    kernel.cells("%dltriage verify")
    patch = first_patch(kernel)
    cell, file = patch["edits"]
    assert (patch["verified"], cell["before"], cell["after"]) == (True, tail, f"{tail} - 1")
    assert kernel.value(APPLY) == [file["path"]]
    patched = (kernel.folder / "net.py").read_text()
    kernel.cells(head, cell["after"])
    assert (kernel.folder / "net.py").read_text() == patched


@pytest.mark.kernel
def test_so_is_one_that_a_cell_wrote_before_a_restart(kernel):
    notebook = write_notebook(kernel.folder / "train.ipynb", f"%%writefile net.py\n{NET}")
    (kernel.folder / "net.py").write_text(NET)
    kernel.cells(f"%env JPY_SESSION_NAME={notebook}", "from net import labels")
    kernel.run(FAULT)
    cell, file = first_patch(kernel)["edits"]
    assert (cell["after"], file["follows_cell"]) == (f"%%writefile net.py\n{NET}".strip() + " - 1", True)


@pytest.mark.parametrize(
    ("cells", "after", "patched", "follows"),
    [
        (["%%writefile m.py\na\nb\nc"], "new\na\nc\nend\n", ["%%writefile m.py\nnew\na\nc\nend"], True),
        (
            ["%%file m.py\nb", "\n  %%file 'm.py'\n  a\n  b\n  c\n"],
            "a\nB\nc\n",
            ["\n  %%file 'm.py'\n  a\n  B\n  c\n"],
            True,
        ),
        (
            ["%%file m.py\na\nb", "%%file m.py --append\nc"],
            "a\nB\nC\n",
            ["%%file m.py\na\nB", "%%file m.py --append\nC"],
            True,
        ),
        (["%%writefile {folder}/m.py\na\nb\nc"], "a\nB\nc\n", ["%%writefile {folder}/m.py\na\nB\nc"], True),
        (["%%writefile -a m.py\nc"], "A\nb\nC\n", ["%%writefile -a m.py\nC"], False),
        (["%%writefile other/m.py\na\nb\nc"], "a\nB\nc\n", [], False),
    ],
)
def test_which_cells_write_a_module(tmp_path, cells, after, patched, follows):
    history = History([Execution(Source(text), folder=str(tmp_path)) for text in cells])
    edits = with_writing_cells([Edit(None, None, str(tmp_path / "m.py"), "a\nb\nc\n", after)], history)
    assert ([edit.after for edit in edits[:-1]], edits[-1].follows_cell) == (patched, follows)
    assert with_writing_cells(edits, history) == edits


def test_a_cells_file_may_be_gone_but_not_edited(tmp_path):
    (file := tmp_path / "net.py").write_text("a\n# mine\n")
    edits = [Edit(None, None, str(file), "a\n", "b\n", folder=str(tmp_path), follows_cell=True)]
    with pytest.raises(UserError, match="has been edited"):
        write_edits(edits, str(tmp_path))
    file.unlink()
    assert write_edits(edits, str(tmp_path)) == []


@pytest.mark.kernel
def test_a_rerun_imports_a_module_from_the_folder_that_the_kernel_did(bare_kernel):
    (bare_kernel.folder / "v2").mkdir()
    for name in ("net.py", "v2/net.py"):
        (bare_kernel.folder / name).write_text("import torch\ndef labels():\n    return torch.tensor([1, 2, 3] * 4)\n")
    bare_kernel.cells("%load_ext dltriage\nimport torch, net", "%cd v2")
    bare_kernel.run("torch.nn.functional.cross_entropy(torch.ones(12, 3), net.labels())")
    patch = bare_kernel.rerun()["findings"][0]["patches"][0]
    assert ([edit["path"] for edit in patch["edits"]], patch["verdict"]) == (
        [str(bare_kernel.folder / "net.py")],
        "mends",
    )
