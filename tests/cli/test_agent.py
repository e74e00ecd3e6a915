"""What `dltriage run` and `dltriage judge` print for a coding agent."""

import pytest

from tests.support.command import dltriage, write_notebook
from tests.support.offers import HIDING, LABELS, STEP


@pytest.mark.parametrize("name", ["train.py", "train.ipynb"])
def test_the_brief_is_all_that_is_printed(tmp_path, name):
    if name.endswith(".py"):
        (tmp_path / name).write_text(f"print('noise')\n{LABELS}\n{STEP}\n")
    else:
        write_notebook(tmp_path / name, "print('noise')", LABELS, STEP)
    result = dltriage("run", name, "--agent", "--no-rerun", cwd=tmp_path)
    assert (result.returncode, result.stdout.startswith("This code has failed."), "noise" in result.stderr) == (
        1,
        True,
        True,
    )
    assert "The labels start at 1" in result.stdout
    assert ("# File train.py" if name.endswith(".py") else f"# In [2]\n{LABELS}") in result.stdout
    assert f"`dltriage judge {name} COPY --agent`" in result.stdout


def test_the_verdict_comes_with_the_next_step(tmp_path):
    (tmp_path / "train.py").write_text(f"{LABELS}\n{STEP}\n")
    (tmp_path / "edited.py").write_text(f"{HIDING}\n{STEP}\n")
    result = dltriage("judge", "train.py", "edited.py", "--agent", cwd=tmp_path)
    verdict, reason, *_, step = result.stdout.splitlines()
    assert (result.returncode, verdict, reason[:10], step[:27]) == (
        1,
        "verdict: hides",
        "reason: It",
        "next: Do not use this edit.",
    )
