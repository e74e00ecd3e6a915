import json
import subprocess
import sys

import nbformat
import pytest

import dltriage as package
from tests.logs.support import SAMPLES
from tests.support.command import dltriage
from tests.support.notebook import DATA

LOG = next(path for path in SAMPLES if path.stem == "torchrun")


def test_standard_input_without_any_framework():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'numpy', 'transformers', 'IPython']))"
    program = f"{blocked}; from dltriage.cli import main; sys.exit(main(['explain', '-', '--json']))"
    done = subprocess.run([sys.executable, "-c", program], input=LOG.read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout) == package.explain(LOG.read_text()).to_dict()


def test_a_log_without_a_failure(tmp_path):
    (tmp_path / "fine.log").write_text("epoch 1 done")
    done = dltriage("explain", tmp_path / "fine.log")
    assert (done.returncode, "No failure was found" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "cannot be read"),
        (b" \n", "is empty"),
        (bytes(range(256)) * 9, "binary"),
        (b'{"cells": [{', "not a valid notebook"),
    ],
    ids=["missing", "empty", "binary", "a broken notebook"],
)
def test_unusable_input(tmp_path, content, says):
    if content is not None:
        (tmp_path / "input").write_bytes(content)
    done = dltriage("explain", tmp_path / "input", "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n"), says in done.stderr) == (2, "", 1, True)


def test_the_function_refuses_what_is_no_log():
    with pytest.raises(ValueError, match="is empty"):
        package.explain("")
    with pytest.raises(TypeError, match="not bytes"):
        package.explain(b"log")


@pytest.mark.kernel
def test_a_saved_notebook_and_its_pasted_traceback(kernel, tmp_path):
    sources = [DATA, "pad_label = -1\nlabels[::2] = pad_label", "\n\nF.cross_entropy(torch.ones(12, 4), labels)"]
    notebook = nbformat.v4.new_notebook()
    for count, source in enumerate(sources, 3):
        errors = [message for message in kernel.run(source).messages if message["msg_type"] == "error"]
        outputs = [nbformat.v4.output_from_msg(message) for message in errors]
        notebook.cells.append(nbformat.v4.new_code_cell(source, execution_count=count, outputs=outputs))
    nbformat.write(notebook, tmp_path / "saved.ipynb")
    [finding] = json.loads(dltriage("explain", tmp_path / "saved.ipynb", "--json").stdout)["findings"]
    places = [(origin["cell"], origin["cell_id"], origin["line"]) for origin in finding["origins"]]
    assert places == [(4, notebook.cells[1].id, 1), (5, notebook.cells[2].id, 3)]

    pasted = kernel.run("%%dltriage explain\n" + "\n".join(outputs[0].traceback))
    assert "Label -1 is not a class" in pasted.cards[0]["text/html"]
    assert kernel.report()["findings"][0]["confidence"] == "likely"
    assert kernel.run("%dltriage").cards[0]["text/plain"] == pasted.cards[0]["text/plain"]
    assert "paste the log" in kernel.run("%dltriage explain").text
