"""Each invariant on a small program that really runs, with an edit that mends it and one that does not."""

import textwrap

import pytest

from dltriage.history.source import Source
from dltriage.rerun.programs import judge_programs
from dltriage.rerun.runner import Limits
from tests.support import warm

HEAD = """
import torch, torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
torch.manual_seed(0)
x = torch.randn(24, 4)
def fit(model, *data, loss=F.cross_entropy, size=8):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for inputs, target in DataLoader(TensorDataset(*data), size, shuffle=True):
        optimizer.zero_grad()
        loss(model(inputs), target).backward()
        optimizer.step()
"""
FROM_ONE = "y = torch.arange(24) % 3 + 1\nfit(nn.Linear(4, 3), x, y)"
PADDED = """
    ids = torch.tensor([[0, 1, 2, -1], [3, 0, -1, -1]])
    table = nn.Embedding(4, 2)
    (table(ids) * (ids >= 0)[..., None]).sum().backward()"""
SIDEWAYS = "fit(nn.Sequential(nn.Conv1d(2, 3, 5), nn.Flatten()), torch.randn(24, 5, 2), torch.arange(24) % 3)"
SAVED = """
    torch.save({"net." + key: value for key, value in nn.Linear(4, 3).state_dict().items()}, "saved.pt")
    nn.Linear(4, 3).load_state_dict(torch.load("saved.pt"))"""
ROUNDED = "fit(nn.Linear(4, 1), x, x[:, :1] * x[:, 1:2], loss=lambda out, y: (out.long() - y).abs().mean())"
ONE_LEFT = "fit(nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3)), x, torch.arange(24) % 3, size=23)"
LEAKY = "y = torch.arange(24) % 3\nfit(nn.Linear(4, 3), torch.cat([x, y[:, None] / 2], 1), y)"
RESIDUAL = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner, self.head = nn.Linear(4, 4), nn.Linear(4, 3)
        def forward(self, given):
            out = self.inner(given).relu()
            out += given
            return self.head(out)
    fit(Net(), x, torch.arange(24) % 3)"""
DRAWN = "rows = torch.tensor([3, 24, 7])\nx[rows].sum()"
LONGER = "fit(nn.Linear(4, 3), x, torch.arange(27) % 3)"
FLAT = "fit(nn.Linear(4, 1), x, (x[:, 0] > 0).float(), loss=F.binary_cross_entropy_with_logits)"
TRAINED = "model = nn.Linear(4, 3)\nfit(model, x, torch.arange(24) % 3)\nmodel(x[:, :3])"
EXAMPLES = {
    "a sum out of place": (RESIDUAL, "out += given", "out = out + given", "mends", "on the same data"),
    "a branch that no longer learns": (RESIDUAL, "out += given", "out = out.detach() + given", "hides", "inner"),
    "a sum that loses a term": (RESIDUAL, "out += given", "out = given", "hides", "out += given"),
    "a cap with nothing beside it": (DRAWN, "x[rows]", "x[rows.clamp(max=23)]", "hides", "24 into 23"),
    "a cut to the other's length": (LONGER, "arange(27) % 3", "arange(27)[:len(x)] % 3", "hides", "27 to 24"),
    "a loss that accepts the broadcast": (FLAT, "binary_cross_entropy_with_logits", "mse_loss", "hides", "every one"),
    "zeros for a trained layer": (TRAINED, "(x[:, :3])", "(F.pad(x[:, :3], (0, 1)))", "hides", "with zeros"),
    "a class for each sample": ("fit(nn.Linear(4, 3), x, torch.arange(24))", "4, 3", "4, 24", "hides", "of its own"),
    "a loop over nothing": (
        "for epoch in range(2):\n    fit(nn.Linear(3, 3), x, torch.arange(24) % 3)",
        "range(2)",
        "range(2, 0)",
        "hides",
        "never reached",
    ),
    "the output as its own target": (
        "out = nn.Linear(4, 3)(x)\nF.mse_loss(out, x).backward()",
        "(out, x)",
        "(out, out)",
        "hides",
        "with itself",
    ),
    "one number for all the targets": (
        "F.mse_loss(nn.Linear(4, 3)(x), x).backward()",
        "3)(x),",
        "3)(x).mean(),",
        "hides",
        "every one",
    ),
    "a shift": (FROM_ONE, "x, y)", "x, y - 1)", "mends", "on the same data"),
    "a clamp": (FROM_ONE, "x, y)", "x, y.clamp(max=2))", "hides", "2 and 3 into the same 2"),
    "a merge by a detour": (
        FROM_ONE,
        "fit(nn.Linear(4, 3), x, y)",
        "z = torch.where(y > 2, 1, y)\nfit(nn.Linear(4, 3), x, z)",
        "hides",
        "1 and 3",
    ),
    "a filter": (FROM_ONE, "x, y)", "x[y < 3], y[y < 3])", "hides", "leaves out 8 of 24"),
    "an except": (
        FROM_ONE,
        "fit(nn.Linear(4, 3), x, y)",
        "try:\n    fit(nn.Linear(4, 3), x, y)\nexcept IndexError:\n    pass",
        "hides",
        "catches the error",
    ),
    "a class without samples": (FROM_ONE, "Linear(4, 3)", "Linear(4, 4)", "hides", "no sample has class 0"),
    "a shift too far": (FROM_ONE, "x, y)", "x, y - 2)", "fails", "Target -1"),
    "a fault further down the cell": (FROM_ONE + "\nx.view(5)", "x, y)", "x, y - 1)", "unsure", "second fault"),
    "a merge that is masked out": (PADDED, "table(ids)", "table(ids.clamp(min=0))", "mends", "on the same data"),
    "a merge before the mask": (PADDED, "table = ", "ids = ids.clamp(min=0)\ntable = ", "hides", "-1 and 0"),
    "a transpose": (SIDEWAYS, "5, 2)", "5, 2).mT", "mends", "on the same data"),
    "a reshape for a transpose": (SIDEWAYS, "5, 2)", "5, 2).reshape(24, 2, 5)", "hides", "mixes up the values"),
    "weights that are renamed": (SAVED, '"net." + key', "key", "mends", "on the same data"),
    "weights that are skipped": (
        SAVED,
        'load("saved.pt")',
        'load("saved.pt"), strict=False',
        "hides",
        "`weight` with random",
    ),
    "a graph that is whole": (ROUNDED, "out.long()", "out", "mends", "on the same data"),
    "a graph that stays cut": (ROUNDED, ".mean()", ".mean().requires_grad_()", "hides", "never learn"),
    "a layer that is taken out": (ONE_LEFT, ", nn.BatchNorm1d(3)", "", "hides", "BatchNorm1d"),
    "a batch size that dodges": (ONE_LEFT, "size=23", "size=12", "unsure", "Will that hold"),
    "a comparison of all pairs": (
        "y = torch.arange(24) % 3\n(y[:9] == y[:12]).float().mean()",
        "y[:9]",
        "y[:9, None]",
        "hides",
        "every other",
    ),
    "rows that were lost, of data that tells its class": (
        "y = torch.arange(24) % 2\nF.cross_entropy(nn.Linear(2, 2)(torch.eye(2)[y][2:]), y).backward()",
        "[2:]",
        "",
        "mends",
        "on the same data",
    ),
    "a pool with a row for each group": (
        "group = torch.arange(24) // 4\npooled = torch.zeros(24, 1).index_add(0, group, nn.Linear(4, 1)(x))\n"
        "F.mse_loss(pooled, x[:6, :1]).backward()",
        "zeros(24",
        "zeros(6",
        "mends",
        "on the same data",
    ),
    "samples with no label": (
        "rows = [(row, None if at % 9 == 0 else at % 2) for at, row in enumerate(x)]\n"
        "for inputs, y in DataLoader(rows, 8):\n    F.cross_entropy(nn.Linear(4, 2)(inputs), y).backward()",
        "Loader(rows",
        "Loader([row for row in rows if row[1] is not None]",
        "unsure",
        "Can you do without them?",
    ),
    "a shift that leaves a comparison behind": (
        "y = torch.arange(24) % 3 + 1\nfit(nn.Linear(4, 3), x, y)\nweights = torch.where(y == 3, 7.0, 1.0)",
        "3 + 1\n",
        "3 + 1 - 1\n",
        "unsure",
        "leaves `y == 3` as it is",
    ),
    "a shift that leaves the test table behind": (
        "import io, pandas as pd\ntext = 'label' + '\\n1\\n2\\n3' * 8\ntrain = pd.read_csv(io.StringIO(text))\n"
        "test = pd.read_csv(io.StringIO(text))\nfit(net := nn.Linear(4, 3), x, torch.tensor(train['label'].values))\n"
        "right = net(x).argmax(1).numpy() == test['label'].values",
        "train['label'].values",
        "train['label'].values - 1",
        "unsure",
        "new numbering",
    ),
    **{
        f"a shift before {what}": (
            "import pandas as pd\ndf = pd.DataFrame({'grade': [1, 2, 3] * 8})\ny = torch.tensor(df.grade.values)\n"
            f"fit(net := nn.Linear(4, 3), x, y)\nbest = net(x).argmax(1).numpy()\n{line}",
            "tensor(df.grade.values)",
            "tensor(df.grade.values - 1)",
            "unsure" if asked else "mends",
            asked,
        )
        for what, line, asked in [
            ("a comparison with its source", "right = best == df.grade.values", "`best == df.grade.values`"),
            ("a list with a spare name", "names = ['-', 'a', 'b', 'c']\n[names[i] for i in best]", "`names[i]`"),
            ("weights by the old numbers", "[{1: 1, 2: 1, 3: 5}.get(int(t), 0) for t in y]", ".get(int(t), 0)`"),
            ("predictions in its column", "out = pd.DataFrame({'grade': best})", "`{'grade': best}`"),
            ("a list with one name each", "names = ['a', 'b', 'c']\n[names[i] for i in best]", ""),
            ("predictions that count from 1", "df['grade'] = best + 1", ""),
        ]
    },
    "a cast that merges timestamps": (
        "times = torch.tensor([[1700000000 + at, at % 2] for at in range(24)])\n"
        "fit(nn.Linear(2, 3), times, torch.arange(24) // 8)",
        "(24)])",
        "(24)], dtype=torch.float32)",
        "hides",
        "what set them apart is lost",
    ),
    "one channel of a feature map": (
        "maps = nn.Conv2d(1, 4, 3)(torch.randn(24, 1, 5, 5))\n"
        "F.cross_entropy(nn.Linear(9, 3)(maps.reshape(-1, 9)), torch.arange(24) % 3).backward()",
        "5, 5))",
        "5, 5))[:, -1]",
        "unsure",
        "keeps one of 4 channels",
    ),
    "a shift onto the ignored class": (
        "fit(nn.Linear(4, 3), x, torch.arange(24) % 3 + 1, loss=nn.CrossEntropyLoss(ignore_index=0))",
        "3 + 1,",
        "3 + 1 - 1,",
        "hides",
        "ignores the real class 1",
    ),
    "a shift of tensors that are saved over their own file": (
        "def train(path):\n    y = torch.load(path)\n    torch.save(y, path)\n    fit(nn.Linear(4, 3), x, y)\n"
        "torch.save(torch.arange(24) % 3 + 1, 'y.pt')\ntrain('y.pt')",
        "load(path)",
        "load(path) - 1",
        "unsure",
        "writes over your data",
    ),
    **{
        f"a shift that {how} writes over its source": (
            "import os, sqlite3, pandas as pd\ncon = sqlite3.connect(':memory:')\ndef keep(table, path): "
            "table.to_csv(path)\n"
            "def prepare(path, base):\n    pd.DataFrame({'y': [1, 2, 3] * 8}).to_sql('t', base)\n"
            "    pd.read_sql('select y from t', base).to_csv(path)\nprepare('y' + '.csv', [con][0])\n"
            f"y = torch.tensor(pd.{read}['y'].values)\nout = pd.DataFrame({{'y': y}})\n"
            f"{write}\nfit(nn.Linear(4, 3), x, y)",
            "['y'].values",
            "['y'].values - 1",
            "unsure",
            "writes over your data",
        )
        for how, read, write in [
            ("a helper", "read_csv('y.csv')", "keep(out, 'y.csv')"),
            ("an open file", "read_csv('y.csv')", "with open('y.csv', 'w') as file:\n    file.write(out.to_csv())"),
            ("a rename", "read_csv('y.csv')", "out.to_csv('y.tmp')\nos.replace('y.tmp', 'y.csv')"),
            ("a database", "read_sql('select y from t', con)", "out.to_sql('t', con, if_exists='replace')"),
        ]
    },
    "a shift of a split that counted from 0": (
        "def labels(first): return torch.arange(24) % 3 + first\ny, held_out = labels(1), labels(0)\n"
        "fit(net := nn.Linear(4, 3), x, y)\nright = net(x).argmax(1).eq(held_out)",
        "3 + first",
        "3 + first - 1",
        "unsure",
        "turns 0 into -1",
    ),
    "a layer that takes the target in": (LEAKY, "Linear(4, 3)", "Linear(5, 3)", "hides", "its own target"),
}


@pytest.fixture(autouse=True, scope="module")
def _warm():
    warm.install()


@pytest.mark.parametrize(("code", "old", "new", "verdict", "reason"), EXAMPLES.values(), ids=EXAMPLES)
def test_verdict(tmp_path, code, old, new, verdict, reason):
    code = textwrap.dedent(code)
    assert code.count(old) == 1
    broken, edited = ([Source(HEAD, cell=1), Source(text, cell=2)] for text in (code, code.replace(old, new)))
    found = judge_programs(broken, edited, str(tmp_path), Limits(120), lambda doing: None)
    assert (found.verdict, reason in " ".join(found.reasons)) == (verdict, True), found
    assert list(tmp_path.iterdir()) == []
