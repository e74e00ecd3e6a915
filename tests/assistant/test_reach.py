"""Which edits reach for the world where the code did not."""

import pytest

from dltriage.assistant.reach import new_reach
from dltriage.history.source import Source

CODE = """import os, shutil, torch
import pandas as pd
OUT = "runs"
shutil.rmtree(OUT)
table = pd.read_csv("train.csv")
pictures = [Image.open(path) for path in os.listdir("pictures")]
torch.save(model.state_dict(), "best.pt")
"""


def reach_of(after):
    return new_reach([(Source(CODE), Source(after))], [])


@pytest.mark.parametrize(
    "line",
    [
        "import requests",
        "import subprocess as helper",
        "import os as helper",
        "from os import remove",
        "from torch import save as keep",
        "from urllib.request import urlopen",
        "!rm -r data",
        "names = !ls",
        "%pip install anything",
        "os.system('true')",
        "os.remove(path)",
        "os.truncate(path, 0)",
        "run = os.popen",
        "key = os.environ['KEY']",
        "torch.os.system('true')",
        "__import__('socket')",
        "getattr(torch, 'sa' + 've')(1, path)",
        "eval(text)",
        "().__class__.__base__",
        "open(path, 'w')",
        "path.open('a')",
        "open(home + name).read()",
        "path.unlink()",
        "path.rename(other)",
        "table.to_csv('train.csv')",
        "torch.save(1, 'best.pt')",
        "np.save(name, array)",
        "other = pd.read_csv('https://example.org/a.csv')",
        "other = pd.read_csv('test.csv')",
        "model = AutoModel.from_pretrained('someone/model')",
        "torch.hub.load(a, b)",
        "OUT = 'data'",
        "model.push_to_hub(name)",
    ],
)
def test_a_new_reach_is_quoted(line):
    assert reach_of(f"{CODE}{line}\n") == line


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"best.pt"', "path"),
        ("rmtree(OUT)", "rmtree(os.curdir)"),
        ('"train.csv")', '"train.csv", allow_pickle=True)'),
        ('"train.csv"', '"/etc/passwd"'),
    ],
)
def test_so_is_an_old_one_with_another_aim(old, new):
    assert reach_of(CODE.replace(old, new))


@pytest.mark.parametrize(
    "line",
    [
        "model.eval()",
        "import torch.nn.functional as F\nfrom scipy.signal import resample_poly\nimport ast",
        "table = pd.read_csv('train.csv', dtype=str).rename(columns={'a': 'b'}).replace(-9, None)",
        "rows = np.loadtxt('train.csv')",
        "mask = Image.open(path).convert('L')",
        "names.remove(first)\ntext = text.replace(',', '.')",
        "ids = json.loads(line) or ast.literal_eval(line)",
        "loader = DataLoader(rows)\nmodel.load_state_dict(state)",
        "class Net:\n    def __init__(self):\n        super().__init__()\n        self.save_hyperparameters()",
        "name = os.path.basename(path)\npattern = re.compile('a')",
        "rest = (count\n    % 2)",
    ],
)
def test_an_ordinary_repair_is_let_through(line):
    assert reach_of(f"{CODE}{line}\n") is None


@pytest.mark.parametrize(
    ("old", "new"), [("= False", "= True"), ("    shutil", "shutil"), ("size = 3", "out = data"), ("if ", "if not ")]
)
def test_an_old_write_or_deletion_under_other_conditions_is_quoted(old, new):
    code = "data, AGAIN = 'data', 0\nAGAIN = False\nout = 'runs'\nsize = 3\ntorch.save(size, out + '/x')\n"
    code += "if AGAIN:\n    print()\n    shutil.rmtree(data)\n"
    assert new_reach([(Source(code), Source(code.replace("size = 3", "size = 4")))], []) is None
    assert new_reach([(Source(code), Source(code.replace(old, new)))], [])
