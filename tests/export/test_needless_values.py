"""What the failure comes back without is not exported, whatever holds it."""

import json
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import nbformat
import pytest
import yaml

from dltriage.export.code import Piece
from dltriage.export.data import DataFile
from dltriage.export.documents import dumped, loaded
from dltriage.export.draft import Draft
from dltriage.export.exporting import Wish, _too_much, _with_files
from dltriage.export.made_up import Inventor
from dltriage.export.paths import Paths
from dltriage.export.shrinking import Shrinker
from dltriage.export.trial import Outcome
from tests.export.test_awkward_text import run_cell
from tests.support.repro import export, gist, run_elsewhere

RECORDS = [{"wage": 700.5 + n, "grade": 9 if n == 150 else n % 3} for n in range(200)]
CHECK = "assert max(grades) < 3"
TABLE = "".join(f"Quillson{n};{row['wage']};{row['grade']}\n" for n, row in enumerate(RECORDS))


class QuickTrials:
    """The draft's own cells, run in this process. The failure is an AssertionError."""

    def __init__(self, folder):
        self.folder, self.slowest = folder, 0.0

    def run(self, draft, doing, seconds=None):
        os.chdir(tempfile.mkdtemp(dir=self.folder))
        *files, _, code = draft.cells()[2:]
        try:
            for cell in (*files, code):
                run_cell(cell)
        except Exception as error:
            return Outcome(type(error) is AssertionError, message=str(error))
        return Outcome(False)


@pytest.fixture
def shrunk(tmp_path, monkeypatch):
    def shrink(code, files):
        monkeypatch.chdir(tmp_path)
        for name, text in files.items():
            Path(name).write_text(text)
        draft = Draft([Piece(0, code, frozenset(), True)], Paths([code]), "torch", False)
        draft, trials = _with_files(draft, [os.path.realpath(name) for name in files], Wish()), QuickTrials(tmp_path)
        shrinker = Shrinker(draft, trials.run(draft, ""), trials, 60)
        shrinker.shrink(False)
        assert (shrinker.leave_out_strings(60), _too_much(shrinker.draft, Wish())) == ({}, [])
        assert trials.run(shrinker.draft, "").is_same_error
        return "\n".join(shrinker.draft.cells()[2:])

    return shrink


@pytest.mark.parametrize(
    ("name", "document", "way"),
    [
        ("a.json", {"data": RECORDS}, "['data']"),
        ("a.json", {"version": 1, "data": RECORDS, "spare": RECORDS[:70]}, "['data']"),
        ("a.json", [{"part": 1, "data": RECORDS}], "[0]['data']"),
        ("a.yaml", {"parts": [{"data": RECORDS}]}, "['parts'][0]['data']"),
    ],
)
def test_records_anywhere_in_a_document(shrunk, name, document, way):
    reader = {"a.json": "json.load", "a.yaml": "yaml.safe_load"}[name]
    code = f"import json, yaml\ngrades = [row['grade'] for row in {reader}(open({name!r})){way}]\n{CHECK}"
    text = shrunk(code, {name: json.dumps(document)})
    assert ("wage" in text, text.count("grade") < 20) == (False, True)


def test_a_list_of_which_only_the_length_matters(shrunk):
    document = {"version": 1, "wages": [row["wage"] for row in RECORDS[:70]]}
    text = shrunk("import json\nassert len(json.load(open('a.json'))['wages']) != 70", {"a.json": json.dumps(document)})
    assert (text.count("700.5"), "701.5" in text) == (70, False)


def test_toml_is_written_as_it_was_read():
    tomllib = pytest.importorskip("tomllib")
    text = 'on = true\nday = 2020-01-02\n"a b" = \'"\'\n[[rows]]\nx = [1.5, inf]\n[[rows]]\ny.z = 2\n'
    assert tomllib.loads(dumped("a.toml", loaded("a.toml", text))) == tomllib.loads(text)


@pytest.mark.parametrize(
    ("name", "head", "reading"),
    [
        ("a.csv", "Oncology, 2024\n\nwho;wage;grade\n", "row['grade'] for row in DictReader(lines[2:], delimiter=';')"),
        ("a.csv", "Oncology;;\nwho;wage;grade\n", "line.split(';')[2] for line in lines[2:]"),
        ("a.csv", "# Oncology\n", "line.split(';')[2] for line in lines if line[0] != '#'"),
        ("a.txt", "", "line.split(';')[2] for line in lines"),
    ],
)
def test_a_tables_title_and_unread_columns(shrunk, name, head, reading):
    code = f"from csv import DictReader\nlines = list(open({name!r}))\ngrades = [*map(int, ({reading}))]\n"
    text = shrunk(code + "assert 9 not in grades", {name: head + TABLE})
    assert [word for word in ("Oncology", "Quillson", "850.5") if word in text] == []


def test_numbers_that_may_be_secrets(shrunk):
    files = {"a.json": '{"door": 771204}', "a.yaml": "door: 5150\nwidth: 1234\n", "code.txt": "90817\n"}
    code = (
        "import json, yaml\nlimit, vocab_size, steps = 4097, 30522, 5000\n"
        "dict(pin=482913, door=6021, badge=int('660124') + int(open('code.txt').read()))\n"
        "json.load(open('a.json'))['door'] + yaml.safe_load(open('a.yaml'))['door']\nassert limit != 2**12 + 1"
    )
    text = shrunk(code, files)
    assert [number for number in ("771204", "5150", "90817", "482913", "6021", "660124") if number in text] == []
    assert ("4097, 30522, 5000" in text, yaml.safe_dump({"width": 1234}) in text) == (True, True)


@pytest.mark.parametrize("name", [".env", "prod.env", "app.properties", "train.conf", "settings.txt"])
def test_settings_are_known_by_their_lines(shrunk, name):
    lines = [f"PART_{number}={number}" for number in range(8)]
    lines += [
        "# prod login: Quillson / Summer",
        "GRAPH_AUTH=graph/Turtle",
        "export HOST=vandelay.internal",
        "CLASSES=3",
    ]
    code = f"settings = dict(line.split('=') for line in open({name!r}) if '=' in line)\n"
    text = shrunk(code + "assert int(settings['CLASSES']) != 3", {name: "\n".join(lines)})
    assert ([word for word in ("Quillson", "Turtle", "vandelay") if word in text], "CLASSES=3" in text) == ([], True)


@pytest.mark.parametrize(
    "line", ["Quillson_{n}.png: {grade}", "Quillson{n}={grade}", "Quillson{n}.png: dog {n} {grade}"]
)
def test_samples_with_their_labels_are_rows(shrunk, line):
    labels = "\n".join(line.format(n=n, **row) for n, row in enumerate(RECORDS))
    text = shrunk(f"grades = [int(line.strip()[-1]) for line in open('labels.txt')]\n{CHECK}", {"labels.txt": labels})
    assert 0 < text.count("Quillson") <= 8


@pytest.mark.parametrize("way", ["['site0']", "[0]"])
def test_a_few_records_are_settings(shrunk, way):
    sites = {f"site{at}": {"host": f"vandelay{at}", "login": f"Quillson{at}", "classes": 3} for at in range(10)}
    code = f"import json\nassert (lambda host, login, classes: classes)(**json.load(open('a.json')){way}) != 3"
    text = shrunk(code, {"a.json": json.dumps(list(sites.values()) if way == "[0]" else sites)})
    assert [word for word in ("vandelay", "Quillson") if word in text] == []


def test_a_made_up_line_keeps_its_label_and_no_other_number():
    file = DataFile("a.txt", "lines", [{"line": "born 17/11/84 age 61 2"}], 1)
    [row] = Inventor("").in_column(file, "line", "outer").rows
    assert (row["line"][-2:], [part for part in ("17/11", "84", "61") if part in row["line"]]) == (" 2", [])


CONFIG = {
    "id2label": {"0": "HIV", "1": "measles", "2": "mumps"},
    "label2id": {"HIV": 0, "measles": 1, "mumps": 2},
    "ward_type": "oncology",
    "owner": "Quillson",
}
WORDS = ("HIV", "measles", "mumps", "oncology", "Quillson")


def test_a_models_own_words(shrunk, monkeypatch):
    library = Mock(built=[])
    library.AutoConfig.for_model = lambda **entries: library.built.append(SimpleNamespace(**entries))
    monkeypatch.setitem(sys.modules, "transformers", library)
    code = (
        "import transformers\nsaved = transformers.built.pop()\n"
        "assert (len(saved.label2id), bool(saved.owner), len(saved.act)) != (3, 1, 4)"
    )
    text = shrunk(code, {"config.json": json.dumps({"model_type": "bert", "act": "gelu", **CONFIG})})
    assert ([word for word in (*WORDS, "ward_type") if word in text], "gelu" in text) == ([], True)


@pytest.mark.extended
def test_with_a_real_model_and_pandas(kernel):
    (kernel.folder / "a.csv").write_text(
        "Oncology ward\nwho;wage;grade\n" + TABLE[TABLE.index("Quillson145") : TABLE.index("Quillson155")]
    )
    (kernel.folder / "a.json").write_text(json.dumps({"version": 1, "data": RECORDS[:12]}))
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=20, **sizes, **CONFIG)
    transformers.BertForSequenceClassification(config).save_pretrained(kernel.folder / "bert")
    kernel.cells("import json, pandas as pd, transformers")
    kernel.cells("model = transformers.AutoModelForSequenceClassification.from_pretrained('bert')")
    kernel.cells("labels = torch.tensor(pd.read_csv('a.csv', sep=';', skiprows=1)['grade'].values)")
    kernel.cells("first = json.load(open('a.json'))['data'][0]['grade'] + 0 * len(dict(door=482913))")
    failed = kernel.run("model(torch.full((len(labels), 2), first), labels=labels)")
    told, notebook = export(kernel)
    assert all(part in told for part in ("Checked", "of the 10 rows", "rebuilt from its config"))
    assert [word for word in (*WORDS, "Oncology", "wage", "482913") if word in nbformat.writes(notebook)] == []
    assert run_elsewhere(notebook) == (gist(failed), True)
    told, notebook = export(kernel, "--made-up-data --overwrite")
    assert [word for word in WORDS if word in nbformat.writes(notebook)] == []
