"""`dltriage judge`: its files, its output and its exit status."""

import json

import pytest

from dltriage.cli import judging, main
from tests.support.command import dltriage, write_notebook

SCRIPT = """\
import sys, survey, torch  # 星
labels = torch.tensor(survey.STARS * int(sys.argv[1]))
torch.nn.functional.cross_entropy(torch.nn.Linear(2, 3)(torch.randn(len(labels), 2)), labels).backward()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_notebook(tmp_path / "a.ipynb", "x = 1", "%time y = x")
    write_notebook(tmp_path / "typo.ipynb", "x = 1", "%%time\ny = 1\nz = = 2")
    write_notebook(tmp_path / "empty.ipynb")
    files = {"a.py": b"x = 1", "typo.py": b"x = 1\nf(", "a.txt": b"", "text.ipynb": b"x = 1", "image.py": b"\x89PNG\0"}
    files["r.ipynb"] = json.dumps({"cells": [], "metadata": {"language_info": {"name": "R"}}}).encode()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.py gone.py", "gone.py does not exist"),
        (". a.py", ". is a folder"),
        ("a.txt a.py", "a.txt is not a notebook or a script"),
        ("a.ipynb text.ipynb", "text.ipynb is not a valid notebook"),
        ("a.py image.py", "image.py is not a Python script"),
        ("r.ipynb a.ipynb", "in R, not Python"),
        ("empty.ipynb a.ipynb", "empty.ipynb has no code"),
        ("a.py a.ipynb", "a.ipynb is a notebook and a.py is a script"),
        ("a.ipynb a.ipynb -- 1", "are for scripts"),
        ("typo.py a.py", "typo.py line 2 is not valid Python"),
        ("typo.ipynb a.ipynb", "typo.ipynb, In [2] line 3 is not valid Python"),
    ],
)
def test_unusable_input(folder, capsys, arguments, cause):
    assert main(["judge", "--json", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert (printed.out, cause in printed.err, printed.err.count("\n")) == ("", True, 1)


def test_an_edit_that_does_not_parse_fails(folder, capsys):
    assert main(["judge", "a.py", "typo.py", "--json"]) == 1
    reason = "typo.py line 2 is not valid Python: '(' was never closed."
    assert json.loads(capsys.readouterr().out) == {"verdict": "fails", "reasons": [reason]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_people_save_them(tmp_path, encoding):
    file, text = tmp_path / "saved", SCRIPT.replace("\n", "\r\n")
    file.write_bytes(text.encode(encoding))
    assert judging._script(str(file), "train.py").text == SCRIPT
    old = {"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": text.splitlines(True)}]}]}
    file.write_bytes(json.dumps(old, ensure_ascii=False).encode(encoding))
    assert [cell.text for cell in judging._cells(str(file))] == [SCRIPT]


def test_a_right_fix_and_one_that_hides(tmp_path):
    def judged(ending, *flags):
        (tmp_path / "fixed.py").write_text(SCRIPT.replace("[1]))", f"[1])){ending}"))
        return dltriage("judge", "code/train.py", "fixed.py", *flags, "--", "4", cwd=tmp_path)

    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "train.py").write_text(SCRIPT)
    (tmp_path / "code" / "survey.py").write_text("STARS = [1, 2, 3]")
    right, wrong = judged(" - 1", "--json"), judged(".clamp(max=2)")
    assert (right.returncode, json.loads(right.stdout)["verdict"]) == (0, "mends")
    assert (wrong.returncode, wrong.stdout.split("\n")[0]) == (1, "dltriage  The edit only hides the fault  [hides]")
