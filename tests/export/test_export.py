"""A reproduction fails alike on a stranger's machine, and takes nothing private there."""

import json
import pickle
import textwrap

import nbformat
import pytest

from tests.support.command import dltriage, write_notebook
from tests.support.kernel import Kernel
from tests.support.notebook import DATA, FAILING, FAULT, IMPORTS, MODEL, assert_nothing_left, fail
from tests.support.repro import code_of, export, gist, run_elsewhere
from tests.support.versions import is_met

pytestmark = pytest.mark.extended
ASSERT = ("AcceleratorError" if is_met("torch>=2.8") else "RuntimeError", "CUDA error: device-side assert triggered")
PATIENTS = """
import pandas as pd
table = pd.read_csv({path!r})
features = torch.tensor(table[["age", "dose"]].values, dtype=torch.float32)
labels = torch.tensor(table["grade"].values)
"""


def write_patients(folder):
    rows = [
        f"Person{n:03}x,{1000 + n}@clinic.example,{300 + n},{n / 7:.4f},{7 if n == 317 else n % 3}" for n in range(400)
    ]
    (folder / "patients.csv").write_text("\n".join(["name,mail,age,dose,grade", *rows]))
    return PATIENTS.format(path=str(folder / "patients.csv"))


def test_a_private_csv_gives_a_few_rows_and_only_the_columns_in_use(kernel):
    fail(kernel, write_patients(kernel.temporary), MODEL, FAILING)
    told, notebook = export(kernel)
    [embedded] = [
        cell for cell in code_of(notebook) if cell.startswith('%%writefile "{REPRO_FOLDER}/data/patients.csv"')
    ]
    header, *rows = embedded.split("\n")[1:-1]
    assert (header, "617,45.2857,7" in rows, len(rows) <= 64) == ("age,dose,grade", True, True)
    assert f"{len(rows)} of the 400 rows of `data/patients.csv` are embedded" in told
    assert "Checked" in told
    assert not any(part in nbformat.writes(notebook) for part in ("Person", "clinic", str(kernel.temporary)))
    assert run_elsewhere(notebook) == (ASSERT, True)
    assert run_elsewhere(notebook, gpu=False) == (("IndexError", "Target  is out of bounds"), True)
    assert_nothing_left(kernel)


def test_a_string_stays_if_a_finally_would_end_in_another_error_without_it(kernel):
    logged = f"try:\n    {FAULT}.item()\nfinally:\n    log.execute('select 1 as finished')"
    fail(kernel, DATA, MODEL, "import sqlite3\nlog = sqlite3.connect(':memory:')", logged)
    told, notebook = export(kernel)
    assert "Checked" in told
    assert run_elsewhere(notebook) == (ASSERT, True)


def test_made_up_data_has_the_same_fault(kernel):
    fail(kernel, write_patients(kernel.folder), MODEL, FAILING)
    told, notebook = export(kernel, "--made-up-data")
    assert "made-up rows" in told
    real = {tuple(row.split(",")[2:4]) for row in (kernel.folder / "patients.csv").read_text().split("\n")[1:]}
    [embedded] = [cell for cell in code_of(notebook) if cell.startswith("%%writefile")]
    assert not real & {tuple(row.split(",")[:2]) for row in embedded.split("\n")}
    assert "45.2857" not in nbformat.writes(notebook)
    assert run_elsewhere(notebook) == (ASSERT, True)


def test_local_modules_are_inlined(kernel):
    (kernel.folder / "nets").mkdir()
    (kernel.folder / "nets" / "__init__.py").write_text("")
    (kernel.folder / "nets" / "sizes.py").write_text("CLASSES = 3  # 类别\n")
    (kernel.folder / "nets" / "small.py").write_text(
        "import torch\nfrom .sizes import CLASSES\ndef make():\n    return torch.nn.Linear(2, CLASSES).cuda()\n"
    )
    (kernel.folder / "unused.py").write_text("NOTE = 'not for export'")
    fail(kernel, "import unused\nfrom nets.small import make\nmodel = make()", DATA, FAILING)
    told, notebook = export(kernel)
    assert ("nets/small.py" in told, "not for export" in nbformat.writes(notebook)) == (True, False)
    assert run_elsewhere(notebook) == (ASSERT, True)
    assert run_elsewhere(notebook, gpu=False)[0][0] == "IndexError"


def test_unrelated_cells_go_and_the_frame_is_complete(kernel):
    kernel.cells(
        "!echo unrelated", "%%time\nnotes = ['unrelated'] * 3\nprint(notes)", DATA, "stars.mean(), 'unrelated'"
    )
    kernel.run("unrelated = 1 / 0")
    fail(kernel, f"assert torch.cuda.is_available()\n{MODEL}\nprint(model, 'unrelated')", FAILING)
    _, notebook = export(kernel)
    head, install, switch, *_, patch = (cell.source for cell in notebook.cells)
    assert "unrelated" not in nbformat.writes(notebook)
    assert all(part in head for part in ("device-side assert", "The labels start at 1", "torch 2."))
    assert "+ labels = torch.tensor(stars) - 1" in patch or "+ stars = " in patch
    assert not any("dltriage" in cell for cell in code_of(notebook))
    assert (notebook.metadata.accelerator, "widgets" in notebook.metadata) == ("GPU", False)
    kernel.cells("import subprocess; subprocess.run = None", install, "assert needed == [] and 'torch' in ANY_VERSION")
    assert "USE_GPU = True" in switch
    switched = run_elsewhere(notebook, change=lambda source: source.replace("USE_GPU = True", "USE_GPU = False"))
    assert switched[0][0] == "IndexError"


def test_planted_secrets_stay_behind():
    planted = ["hf_" + "aB3" * 11, "hunter2!x", "s3cr3tpass", "0f" * 20, "wang.li", "from-the-environment", "maria"]
    cells = f"""
    import os
    config = {{"token": "{planted[0]}", "db_password": "{planted[1]}", "classes": 3, "pad_token": "[PAD]",
              "url": "https://bob:{planted[2]}@example.com/x?api_key={planted[3]}",  # ask {planted[4]}@corp.com
              "other": "{planted[5]}", "runs": "/home/{planted[6]}/runs"}}
    model = nn.Linear(2, config["classes"]).cuda()
    """
    with Kernel(environment={"MY_SERVICE_TOKEN": planted[5]}) as kernel:
        fail(kernel, "%load_ext dltriage", IMPORTS, DATA, cells, f"{FAILING}  # {planted[0]}")
        told, notebook = export(kernel)
        markdown = kernel.run("%dltriage markdown").text
    assert [secret for secret in planted if secret in nbformat.writes(notebook) + markdown] == []
    assert ('"classes": 3' in "".join(code_of(notebook)), "are replaced by" in told) == (True, True)
    assert all(part in markdown for part in ("### The labels start at 1", "In [5]:", "Versions: Python 3"))
    assert run_elsewhere(notebook) == (ASSERT, True)


def test_a_local_model_arrays_and_a_checkpoint_are_rebuilt(kernel):
    saving = """
    import transformers
    config = transformers.BertConfig(vocab_size=20, hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    transformers.BertModel(config).save_pretrained("bert")
    np.save("ids.npy", np.arange(600).reshape(200, 3) % 20 + (np.arange(200) == 150)[:, None] * 30)
    torch.save(nn.Linear(8, 2).state_dict(), "head.pt")
    """
    kernel.cells(f"exec({textwrap.dedent(saving)!r}, dict(globals()))")  # as if by another program
    loading = """
    from transformers import AutoModel
    bert, head = AutoModel.from_pretrained("bert"), nn.Linear(8, 2)
    ids, state = torch.tensor(np.load("ids.npy")), torch.load("head.pt")
    """
    kernel.cells(loading)
    failed = kernel.run("head.load_state_dict(state), head(bert(ids)[0])")
    told, notebook = export(kernel)
    assert all(part in told for part in ("Checked", "rebuilt from its config", "of the 200 rows", "and zeros"))
    assert run_elsewhere(notebook) == (gist(failed), True)


def test_what_cannot_be_embedded_is_named(kernel):
    (kernel.folder / "labels.pkl").write_bytes(pickle.dumps([1, 2, 3] * 4))
    loading = "import pickle\nlabels, features = torch.tensor(pickle.load(open('labels.pkl', 'rb'))), torch.ones(12, 2)"
    fail(kernel, loading, MODEL, FAILING)
    told, notebook = export(kernel)
    for text in (told, notebook.cells[0].source):
        assert "did not reproduce" in text
        assert "could not be embedded: `labels.pkl`" in text


def test_no_file_is_overwritten_unasked_and_colab_downloads_it(kernel):
    colab = """
    import sys, types
    sys.modules["google.colab"], sys.modules["google.colab.files"] = map(types.ModuleType, ["google.colab", "files"])
    sys.modules["google.colab.files"].download = (downloads := []).append
    """
    shown = fail(kernel, DATA, MODEL, FAILING)
    kernel.cells(colab)
    (kernel.folder / "repro.ipynb").write_text("mine")
    for line, problem in [("repro.ipynb", "exists"), ("a.txt", "has to end in"), ("no/a.ipynb", "does not exist")]:
        assert problem in kernel.run(f"%dltriage repro {line}").text
    kernel.click(shown, "Export notebook")
    assert ((kernel.folder / "repro.ipynb").read_text(), kernel.value("downloads")) == ("mine", ["repro-2.ipynb"])
    kernel.cells("%dltriage repro 'repro.ipynb' --overwrite")
    assert nbformat.read(kernel.folder / "repro.ipynb", 4).cells


@pytest.mark.parametrize("name", ["train.py", "train.ipynb"])
def test_from_the_command_line(tmp_path, name):
    cells = ("import sys, torch", "model = torch.nn.Linear(5, 2)", "model(torch.ones(3, 4))")
    if name.endswith(".py"):
        (tmp_path / name).write_text("\n".join(cells).replace("3, 4", "3, int(sys.argv[1])"))
    else:
        write_notebook(tmp_path / name, *cells)
    done = dltriage("run", "--json", "--repro", name, *["--", "4"] * name.endswith(".py"), cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["findings"][-1]["rule"]) == (1, "layer-size")
    error, is_last = run_elsewhere(nbformat.read(tmp_path / "repro.ipynb", 4))
    assert ("cannot be multiplied" in error[1], is_last) == (True, True)
