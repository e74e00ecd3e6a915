"""Under nbconvert and papermill the error still fails the run, and the card is saved with it."""

import subprocess
import sys

import nbformat
import pytest

from tests.support.command import user_environment, write_notebook
from tests.support.kernel import REPORT
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL

pytestmark = pytest.mark.extended
NBCONVERT = ["nbconvert", "--to", "notebook", "--execute", "in.ipynb", "--output", "out.ipynb"]
PAPERMILL = ["papermill", "--kernel", "python3", "--language", "python", "in.ipynb", "out.ipynb"]


def run(folder, command, *settings):
    (temporary := folder / "tmp").mkdir()
    cells = ("%load_ext dltriage", *settings, IMPORTS, DATA, MODEL, FAILING, "open('went on', 'w')")
    write_notebook(folder / "in.ipynb", *cells)
    environment = user_environment(TMPDIR=str(temporary), IPYTHONDIR=str(folder / "ipython"), DLTRIAGE_DEBUG="1")
    return subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )


def saved_report(folder):
    notebook = nbformat.read(folder / "out.ipynb", 4)
    nbformat.validate(notebook)
    [outputs] = [cell.outputs for cell in notebook.cells if cell.source == FAILING]
    assert [output.output_type for output in outputs].count("error") == 1
    [report] = [output.data[REPORT] for output in outputs if REPORT in output.get("data", {})]
    return report


@pytest.mark.parametrize("command", [NBCONVERT, PAPERMILL], ids=["nbconvert", "papermill"])
def test_the_error_fails_the_run(tmp_path, command):
    done = run(tmp_path, command, "%config DLTriage.auto_rerun = True")
    assert done.returncode == 1
    assert "device-side assert triggered" in done.stderr
    assert not (tmp_path / "went on").exists()
    assert list(tmp_path.glob("tmp/dltriage-*")) == []
    if command is PAPERMILL:  # nbconvert writes nothing after an error
        assert saved_report(tmp_path)["findings"][0]["rule"] == "label-offset"


def test_nbconvert_keeps_the_card_where_errors_are_allowed(tmp_path):
    assert run(tmp_path, [*NBCONVERT, "--allow-errors"]).returncode == 0
    assert saved_report(tmp_path)["restart_needed"]
    assert list(tmp_path.glob("tmp/dltriage-*")) == []
