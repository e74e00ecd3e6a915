"""An exported notebook changes no file, wherever and however it is run, and carries no secret."""

import json
import os
import subprocess
import sys
import zipfile

import nbformat
import pytest
import yaml
from PIL import Image

from dltriage.export.code import Piece
from dltriage.export.commands import imported_names, senders_in, without_commands, without_servers
from dltriage.export.data import DataFile, read_data
from dltriage.export.draft import Draft
from dltriage.export.literals import changed_code, changed_file
from dltriage.export.made_up import Inventor
from dltriage.export.notebook import notebook_text
from dltriage.export.paths import Paths
from dltriage.export.stand_ins import stand_in_for
from dltriage.export.strings import Search
from dltriage.export.writing import write_notebook
from dltriage.messages import UserError
from dltriage.report import Error, Report
from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.repro import WITHOUT_DLTRIAGE, code_of, export, gist, run_elsewhere

PROJECT = """
import multiprocessing, os, subprocess, torch, pandas as pd
from pathlib import Path
from nets import make
table, model = pd.read_csv("reviews.csv"), make()
model.load_state_dict(torch.load("best.pt"))
"""
# The failing statement cannot be left out, so neither can any of its writes.
TRAINING = """
for epoch in range(2):
    torch.save({{}}, "last.pt"), torch.save({{}}, "{outside}/absolute.pt"), torch.save({{}}, "linked/linked.pt")
    torch.save({{}}, Path.home() / "runs" / "home.pt"), torch.save({{}}, os.path.expanduser("~/runs/tilde.pt"))
    torch.save({{}}, os.path.join(os.environ["RUNS"], f"variable{{epoch}}.pt"))
    torch.save({{}}, Path.cwd().parent / "up.pt")
    multiprocessing.Lock()
    !echo changed > {outside}/shell.txt
    subprocess.run("echo changed > {outside}/program.txt", shell=True)
    model(torch.tensor(table[["stars"]].values).float())
"""


def files_in(*folders):
    found = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


@pytest.mark.kernel
def test_it_changes_no_file_of_the_project_that_it_came_from(tmp_path):
    home, outside = tmp_path / "home", tmp_path / "outside"
    project = home / "code" / "project"
    for folder in (home / "runs", project, outside):
        folder.mkdir(parents=True)
    (project / "linked").symlink_to(outside)
    (project / "reviews.csv").write_text("stars\n" + "3\n" * 12)
    (project / "nets.py").write_text("import torch\ndef make():\n    return torch.nn.Linear(2, 3)\n")
    environment, enter = {"HOME": str(home), "RUNS": str(outside)}, f"%cd {project}"
    with Kernel(False, environment, SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", enter, "import torch, nets")
        kernel.cells("""exec("torch.save(nets.make().state_dict(), 'best.pt')")""", PROJECT)
        failed = kernel.run(TRAINING.format(outside=outside))
        told = kernel.run("%dltriage repro").text
        assert "Checked" in told
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROJECT)]), project / "mine.ipynb")
        assert "is running" in kernel.run("%dltriage repro mine.ipynb --overwrite").text
    cells = code_of(nbformat.read(project / "repro.ipynb", 4))
    (project / "nets.py").write_text("def make():\n    raise SystemError('the module beside the notebook')\n")
    for name in ("shell.txt", "program.txt"):
        (outside / name).write_text("mine")
    before = files_in(home, outside)

    with Kernel(False, environment, SHORT_TRACEBACKS) as kernel:
        kernel.cells(WITHOUT_DLTRIAGE, enter, "import sys; sys.dont_write_bytecode = True", "import os, torch, nets")
        for cell in [*cells[3:], *reversed(cells[3:])]:  # singly, after a restart
            kernel.run(cell)
        for switch in ("USE_GPU = True", "USE_GPU = False"):
            kernel.cells(*(cell.replace("USE_GPU = True", switch) for cell in cells[:-1]))
            assert gist(kernel.run(cells[-1])) == gist(failed)
        mine = str(project / "best.pt")
        attempts = [f"open({mine!r}, 'w')", f"os.remove({mine!r})", f"torch.save(1, {mine!r})"]
        attempts += [f"os.replace('last.pt', {mine!r})", f"import shutil; shutil.rmtree({str(outside)!r})"]
        assert [line for line in attempts if kernel.run(line).error != "PermissionError"] == []
        kernel.run(enter)
        assert kernel.value("os.getcwd() == REPRO_FOLDER")
    assert files_in(home, outside) == before


@pytest.mark.extended
def test_a_write_that_cannot_be_moved_is_left_out(kernel, tmp_path):
    path = f"bytes({list(os.fsencode(tmp_path / 'a.pt'))}).decode()"
    kernel.cells("model = nn.Linear(2, 3)", f"torch.save(model.state_dict(), {path})")
    kernel.run(f"torch.save(1, {path}), model(torch.ones(3))")
    assert "Nothing was written" in kernel.run("%dltriage repro").text
    kernel.cells(f"model.saved = torch.save(1, {path})")
    failed = kernel.run("model(torch.ones(3))")
    told, notebook = export(kernel)
    before = files_in(tmp_path)
    assert ("are left out" in told, run_elsewhere(notebook), files_in(tmp_path)) == (True, (gist(failed), True), before)


SETTINGS = """
import json, yaml, configparser
from store import connect
label_key = "sentiment_label_5class"
ini = configparser.ConfigParser(); ini.read("a.ini")
sizes = json.load(open("a.json"))["size"], yaml.safe_load(open("a.yaml"))["size"], int(ini["db"]["size"])
link = connect("db.internal", "plantedcell", open("note.txt").read())
"""


@pytest.mark.kernel
def test_only_the_strings_that_the_error_needs_are_exported(kernel):
    files = {
        "a.json": '{"size": 2, "login": "plantedjson", "password": "plantedsure"}',
        "a.yaml": "size: 3  # plantedcomment\nlogin: plantedyaml\n",
        "a.ini": "[db]\nsize = 4\nlogin = plantedini\n",
        "note.txt": "plantedline\n",
        "store.py": "def connect(a, b, c, d='plantedmodule'):\n    return 1  # plantedremark\n",
    }
    for name, text in files.items():
        (kernel.folder / name).write_text(text)
    kernel.cells("!true", SETTINGS, 'api_key = "plantedfarbehind"', 'nn.Module.owner = "plantedfarbehind"')
    line = 'nn.Linear(*sizes[:2])(torch.ones(int(label_key[-6]) * link, sizes[2])), "plantedfarbehind"'
    failed = kernel.run(line)
    assert "planted" not in kernel.run("%dltriage markdown").text
    told, notebook = export(kernel)
    assert "planted" not in nbformat.writes(notebook) + told
    assert all(part in told for part in ("Checked", "recognised as a secret", "does not need"))
    assert 'label_key = "sentiment_label_5class"' in "\n".join(code_of(notebook))
    assert run_elsewhere(notebook) == (gist(failed), True)


def test_what_there_was_no_time_to_try_is_removed_too():
    strings, tries = [f"word{number}" for number in range(16)], []

    def attempt(blanks):
        tries.append(blanks)
        return "Another error" if "word3" in blanks else f"No {blanks['word9']}" if "word9" in blanks else None

    (search := Search(strings, attempt, lambda: True)).run()
    assert (set(strings) - search.needless.keys(), search.untried) == ({"word3", "word9"}, {})
    tries.clear()
    (search := Search(strings, attempt, lambda: len(tries) < 3)).run()
    assert ("word3" in search.untried, {*search.needless, *search.untried}) == (True, set(strings))


def test_code_and_settings_stay_valid_without_their_strings():
    def change(value):
        return value.replace("mine", "<it's>")

    code = 'a = ("mi"  # mine\n  "ne", b"mine", f"mine{1:>3}{\'x\'}", """\nmine""", "#")  # mine'
    exec(changed := changed_code(code, change), names := {})
    assert (names["a"], "mine" in changed) == (("<it's>", b"<it's>", "<it's>  1x", "\n<it's>", "#"), False)
    for name, load, text in [
        ("a.json", json.loads, '{"a": ["mine", 1], "b": "mine"}'),
        ("a.toml", pytest.importorskip("tomllib").loads, "a = ['mine', 1]  # mine\nb = '''mine'''\n"),
        ("a.yaml", yaml.safe_load, "# mine\na: [mine, 1]  # mine\nb: |-\n  mine\n"),
    ]:
        changed = changed_file(name, text, change)
        assert (load(changed), "mine" in changed) == ({"a": ["<it's>", 1], "b": "<it's>"}, False)


def test_no_program_is_started():
    code = (
        "import subprocess as sp\nfrom os import system as sh\nif x:\n    %cd /a\n    names = !rm a \\\n b\n"
        "    sp.run(['rm', 'a']), sh('rm a'), get_ipython().system('rm a'), trainer.run('kept')"
    )
    assert without_commands(code, imported_names([code])).split("if x:\n")[1] == (
        '    pass\n    names = []\n    sp.run("true"), sh("true"), get_ipython().system("true"), trainer.run(\'kept\')'
    )


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    resource, path = pytest.importorskip("resource"), tmp_path / "a.ipynb"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(UserError, match="cannot be written"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            write_notebook(str(path), "new" * 100, overwrite=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.ipynb", "old")]


@pytest.mark.extended
def test_the_install_cell_leaves_the_environment_as_it_is(tmp_path, monkeypatch):
    for version in "12":
        with zipfile.ZipFile(tmp_path / f"sample-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("sample.py", f"VERSION = {version}")
            info = f"sample-{version}.dist-info"
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: sample\nVersion: {version}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{info}/RECORD", "")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def python(*arguments):
        program, variables = tmp_path / "env" / "bin" / "python", {**os.environ, **offline, "TMPDIR": str(tmp_path)}
        return subprocess.check_output([program, *arguments], env=variables, text=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    python("-m", "pip", "install", "sample==1")
    before = files_in(tmp_path / "env")
    monkeypatch.setattr("dltriage.export.notebook.packages_for", lambda _: {"sample": "2"})
    draft = Draft([Piece(0, "import sample", frozenset(), True)], Paths([]), "torch", False)
    install = code_of(nbformat.reads(notebook_text(draft, "a", Report(Error("E", "")), None, [], False), 4))[0]
    assert python("-c", f"{install}\nimport sample; print(sample.VERSION)").strip() == "2"
    assert files_in(tmp_path / "env") == before


def test_a_table_in_a_json_object_is_not_taken_for_settings(tmp_path):
    def saved(content):
        (tmp_path / "a.json").write_text(json.dumps(content, indent=1))
        return str(tmp_path / "a.json")

    people = {f"Person {number}": {"age": 60 + number} for number in range(20)}
    for table, row in [(people, {"Person 3": {"age": 63}}), ({"data": list(people.values())}, {"data": [{"age": 63}]})]:
        assert json.loads(read_data(saved(table), "a.json").with_rows([3]).cell.partition("\n")[2]) == row
    others = [{"version": 1, "people": people}, {"Person 1": 61}, {"size": 3, "layers": [8, 4], "db": {"port": 1}}]
    assert [bool(stand_in_for(saved(other), "a.json", may_copy=False)) for other in others] == [False, False, True]


@pytest.mark.extended
def test_made_up_data_keeps_no_first_row_and_no_inner_key(kernel):
    (kernel.folder / "a.tsv").write_text("Rosalind\tmeasles\n" + "Okonkwo\tmumps\n" * 3)
    (kernel.folder / "a.jsonl").write_text('{"doses": {"Truvada": 1.5}}\n' * 3)
    kernel.cells("import json, pandas as pd", "table = pd.read_csv('a.tsv', sep='\\t', header=None)")
    kernel.cells("size = len(table[0] + table[1]) + len(json.loads(open('a.jsonl').readline())['doses'])")
    kernel.run("nn.Linear(size, 2)(torch.ones(1, 99))")
    told, notebook = export(kernel, "--made-up-data")
    assert ("Checked" in told, told.count("made-up rows")) == (True, 2)
    assert [word for word in ("Rosalind", "measles", "Truvada") if word in nbformat.writes(notebook)] == []


@pytest.mark.extended
def test_it_reaches_no_server_and_brings_the_variables_that_it_reads(server):
    with Kernel(False, {"WIDTH": "5", "OWNER": "Adaeze Okonkwo"}, SHORT_TRACEBACKS) as kernel:
        (kernel.folder / ".env").write_text("OUTPUTS=3\nDB=scott/tigerpaws@dbhost\n")
        kernel.cells("%load_ext dltriage", "import os, requests, torch")
        failed = kernel.cell(
            f"""
            for session in [requests.Session()]:
                settings, session.trust_env = dict(line.strip().split("=") for line in open(".env")), False
                reply = session.post("http://127.0.0.1:{server.server_port}/hook/oncology", data=os.environ["OWNER"])
                reply.raise_for_status()
                torch.nn.Linear(int(os.getenv("WIDTH", 2)), int(settings["OUTPUTS"]))(torch.ones(4, 2))"""
        )
        told, notebook = export(kernel)
    assert "Checked" in told
    assert [word for word in ("oncology", "tigerpaws", "Adaeze") if word in nbformat.writes(notebook)] == []
    assert run_elsewhere(notebook, gpu=False) == (gist(failed), True)
    unforeseen = (
        "import concurrent.futures, http.client\n"
        f"sending = http.client.HTTPConnection('127.0.0.1', {server.server_port}).request\n"
        "concurrent.futures.ThreadPoolExecutor().submit(sending, 'POST', '/').result()\n"
    )
    ending = run_elsewhere(notebook, False, lambda cell: unforeseen * ("Linear" in cell) + cell)
    assert (ending[0][0], len(server.posts)) == ("PermissionError", 1)


@pytest.mark.extended
def test_names_of_pictures_are_made_up_and_a_native_readers_file_is_noticed(tmp_path):
    from PIL import Image

    with Kernel(False, arguments=SHORT_TRACEBACKS) as kernel:
        (kernel.folder / "scans" / "measles").mkdir(parents=True)
        Image.new("L", (3, 2)).save(kernel.folder / "scans" / "measles" / "Quillson_1961.png")
        (kernel.folder / "scans.csv").write_text("file\nmeasles/Quillson_1961.png\n")
        kernel.cells("%load_ext dltriage", "import duckdb, numpy, pandas, torch\nfrom PIL import Image")
        kernel.cells("scan = numpy.array(Image.open('scans/' + pandas.read_csv('scans.csv')['file'][0]))")
        assert kernel.cell("torch.nn.Linear(4, 2)(torch.tensor(scan).float())").cards
        told, notebook = export(kernel, "--made-up-data")
        assert "Checked" in told
        assert [word for word in ("measles", "Quillson", "1961") if word in nbformat.writes(notebook)] == []

        (tmp_path / "ids.csv").write_text("id\n48213377\n")
        kernel.cells(f"ids = duckdb.sql(\"from '{tmp_path}/ids.csv'\").fetchall()")
        assert kernel.cell("torch.nn.Embedding(4, 2)(torch.tensor(ids))").cards
        told, notebook = export(kernel, "--made-up-data --overwrite")
        assert "Checked" not in told
        assert "48213377" not in nbformat.writes(notebook)


def test_a_sender_is_muted_although_the_check_never_gets_to_it():
    code = "import requests as web\ntry:\n    step()\nexcept RuntimeError:\n    web.post(HOOK, json=web.get(PAGE))"
    assert without_servers(code, senders_in([code])).endswith("RuntimeError:\n    MagicMock()")


def test_a_private_package_is_not_asked_of_the_public_index(tmp_path, monkeypatch):
    (about := tmp_path / "nightjar-0.1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: nightjar\nVersion: 0.1\n")
    (about / "top_level.txt").write_text("nightjar\n")
    (about / "direct_url.json").write_text('{"url": "file:///code/nightjar", "dir_info": {}}')
    monkeypatch.syspath_prepend(tmp_path)
    draft = Draft([Piece(0, "import nightjar, yaml", frozenset(), True)], Paths([]), "torch", False)
    text = notebook_text(draft, "repro.ipynb", Report(Error("ValueError", "")), None, [], False)
    install = code_of(nbformat.reads(text, 4))[0]
    assert ("pyyaml" in install, "nightjar" in install) == (True, False)


def test_the_names_of_a_datasets_classes_are_made_up():
    features = {"who": {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["Aisha Rahman", "Okafor"]}}}
    file = DataFile("rows", "dataset", [{"who": [1]}], 1, {"features": features})
    names = Inventor("").in_column(file, "who", keeps_codes="all").details["features"]["who"]["feature"]["names"]
    assert (len(set(names)), set(names) & {"Aisha Rahman", "Okafor"}) == (2, set())


@pytest.mark.extended
@pytest.mark.parametrize(("inputs", "option", "most"), [("table.patient", "", 16), ("cache", "--made-up-data", 0)])
def test_a_file_of_tensors_keeps_only_the_names_of_the_embedded_samples(kernel, inputs, option, most):
    names = [f"Quarrow_{year}" for year in range(1900, 2000)]
    (kernel.folder / "train.csv").write_text("\n".join(["patient", *names]))
    kernel.cells(f"""exec("torch.save({{name: torch.ones(4) for name in {names}}}, 'features.pt')")""")
    kernel.cells("import pandas as pd", "cache, table = torch.load('features.pt'), pd.read_csv('train.csv')")
    kernel.run(f"nn.Linear(5, 2)(torch.stack([cache[name] for name in {inputs}]))")
    told, notebook = export(kernel, option)
    assert "Checked" in told
    assert sum(name in nbformat.writes(notebook) for name in names) <= most


@pytest.mark.extended
def test_no_string_stays_where_made_up_data_loses_the_error(kernel):
    paths = [f"scans/Vonn_{at % 3}/MRN{85123 + at}.png" for at in range(12)]
    for path in paths:
        (kernel.folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2)).save(kernel.folder / path)
    rows = (f"{path},Vonn_{at % 3},{at % 3 + 1}\n" for at, path in enumerate(paths))
    (kernel.folder / "index.csv").write_text("path,patient,grade\n" + "".join(rows))
    (kernel.folder / "conf.yaml").write_text("csv: index.csv\n")
    kernel.cells(
        "import pandas as pd, yaml\nfrom PIL import Image",
        "table = pd.read_csv(yaml.safe_load(open('conf.yaml'))['csv'])",
        "table = table[~table.patient.isin(['Hildegard Meier'])]",
        "x = torch.tensor(np.stack([np.array(Image.open(path)) for path in table.path])).float().flatten(1)",
    )
    kernel.run("F.cross_entropy(nn.Linear(12, 3)(x), torch.tensor(table.grade.values))")
    told, notebook = export(kernel, "--made-up-data")
    assert ("did not reproduce" in told, "Hildegard" in nbformat.writes(notebook)) == (True, False)


@pytest.mark.extended
def test_another_error_is_not_quoted_with_the_rows_that_it_names(kernel):
    names = [f"Quist_{letter}" for letter in "abcdef"]
    (kernel.folder / "scans").mkdir()
    for name in names:
        (kernel.folder / "scans" / f"{name}.raw").write_bytes(bytes(16))
    (kernel.folder / "index.csv").write_text("patient,grade\n" + "".join(f"{name},3\n" for name in names))
    kernel.cells(
        "import pandas as pd\ntable = pd.read_csv('index.csv')",
        "x = torch.tensor(np.stack([np.fromfile(f'scans/{name}.raw', 'float32') for name in table.patient]))",
    )
    kernel.run("F.cross_entropy(nn.Linear(4, 3)(x), torch.tensor(table.grade.values))")
    told, notebook = export(kernel, "--made-up-data")
    assert ("of type FileNotFoundError" in told, "Quist" in nbformat.writes(notebook)) == (True, False)
