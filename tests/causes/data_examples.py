"""Samples, checkpoints and notebook state."""

from tests.causes.example import Fires, Quiet


def rows(body, setup="", options=""):
    """A dataset of eight rows in one cell, and a pass through it in the next."""
    lines = [
        setup,
        "class Rows(Dataset):",
        "    def __len__(self):",
        "        return 8",
        "    def __getitem__(self, at):",
        *(f"        {line}" for line in body.split("; ")),
        f"loader = DataLoader(Rows(), batch_size=4{options})",
    ]
    return "\n".join([*lines, "---", "for batch in loader:\n    pass"]).lstrip()


def loads(saved, built, after=""):
    saving = f"old = {saved}\ntorch.save(old.state_dict(), 'w.pt')"
    return f"{saving}\n---\nnew = {built}\nnew.load_state_dict(torch.load('w.pt')){after}"


PICTURES = "from PIL import Image\nfor n in range(8): Image.new('L' if n == 5 else 'RGB', (6, 6)).save(f'{n}.png')"
TABLE = "table = pd.DataFrame({'x': range(12), 'y': range(12)}).sample(8, random_state=1)"
MLP = "nn.Sequential(nn.Linear(2, 4), {}nn.Linear(4, {}))"
PLAIN = MLP.format("", 3)
CLASS = """class Net(nn.Linear):
    def __init__(self):
        super().__init__(2, 1)
    def forward(self, x):
        return super().forward({})
---
"""

TWO_PARTS = "state = nn.ModuleDict(dict(teacher=nn.Linear(2, 2), student=nn.Linear(2, 2))).state_dict()\n"
EXAMPLES = [
    Fires(
        "ragged-samples",
        "padded and not cut",
        rows("ids = [1] * (at + 1); ids += [0] * (6 - len(ids)); return torch.tensor(ids)"),
        "row 6 is (7,)",
        "ids += ",
        "ids = ids[:6]",
    ),
    Fires(
        "ragged-samples",
        "not padded, behind workers",
        rows("return torch.ones(at + 1).long(), 0", options=", num_workers=1"),
        "nothing pads them",
        "DataLoader(",
        "collate_fn=pad_batch",
        needs_rerun=True,
    ),
    Fires(
        "ragged-samples",
        "boxes are not padded",
        rows("return torch.ones(2), torch.ones(at, 4)"),
        "sample[1]",
        "DataLoader(",
        None,
    ),
    Fires(
        "ragged-samples",
        "gray among RGB",
        rows("return np.array(Image.open(f'{at}.png')), 0", PICTURES),
        "row 5 is (6, 6)",
        "Image.open",
        '.png\').convert("RGB")',
    ),
    Fires(
        "ragged-samples",
        "sizes",
        rows("picture = torch.ones(3, 8 + (at == 2), 8); return picture, 0"),
        "differ in size",
        "return picture",
        "size=(8, 8)",
    ),
    Quiet("ragged-samples", "no loader", "torch.stack([torch.ones(1), torch.ones(2)])"),
    Fires(
        "gray-picture",
        "permuted",
        rows(
            "with Image.open(f'{at}.png') as picture:;     pixels = torch.tensor(np.array(picture)); return "
            "pixels.permute(2, 0, 1)",
            PICTURES,
        ),
        "row 5",
        "Image.open",
        'np.array(picture.convert("RGB"))',
    ),
    Quiet("gray-picture", "no picture", rows("return torch.ones(2, 2).permute(2, 0, 1)")),
    Fires(
        "none-sample",
        "swallowed",
        rows("if at in (2, 6):;     return None; return torch.ones(1), 0"),
        "2 and 6",
        "return None",
        None,
        needs_rerun=True,
    ),
    Quiet("none-sample", "the dataset's own mistake", rows("return None[at]")),
    Fires(
        "pandas-index",
        "every lookup",
        rows("return table.loc[at, 'x'], table['y'][at]", TABLE),
        "original row labels",
        "table.loc",
        "table['x'].iloc[at], table['y'].iloc[at]",
    ),
    Fires(
        "pandas-index",
        "a Series",
        "y = pd.Series([1, 2, 3])[1:]\ntorch.tensor(y)",
        "labelled 0",
        "torch.tensor",
        "y.to_numpy()",
    ),
    Quiet("pandas-index", "a misspelt column", rows("return table['z'].iloc[at]", TABLE)),
    Fires(
        "empty-sample",
        "no tokens",
        """
        known = {"<unk>": 0, "a": 1}
        texts = [[known[word] for word in text.split() if word in known] for text in ("a a", "?", "a")]
        ---
        lengths = torch.tensor([len(text) for text in texts])
        nn.utils.rnn.pack_padded_sequence(torch.ones(2, 3, 1), lengths, enforce_sorted=False)""",
        "length 0",
        "texts = ",
        'or [known["<unk>"]]',
    ),
    Fires(
        "empty-sample",
        "no boxes",
        rows("boxes = torch.tensor([[1, 2, 3, 4]] * (at != 3)); return boxes[:, 2].sum()"),
        "dataset row 3",
        "boxes = ",
        ".reshape(-1, 4)",
    ),
    Quiet("empty-sample", "too few axes", "torch.ones(3)[:, 2]"),
    Fires(
        "loader-worker",
        "its first card",
        rows("return 1 / at", options=", num_workers=1"),
        "ZeroDivisionError",
        "for batch",
        None,
    ),
    Quiet("loader-worker", "no workers", rows("return 1 / at")),
    Fires(
        "unreadable-sample",
        "behind workers",
        rows("return 1 / (at - 5)", options=", num_workers=1"),
        "row 5",
        "1 / (at",
        None,
        needs_rerun=True,
    ),
    Quiet(
        "unreadable-sample",
        "no loader",
        "class Table:\n    def __getitem__(self, at):\n        return 1 / at\nTable()[0]",
    ),
    Fires(
        "checkpoint-nested",
        "with a prefix too",
        "m = nn.Linear(2, 2)\nsaved = {'epoch': 3, 'state_dict': nn.ModuleDict({'net': "
        "m}).state_dict()}\nm.load_state_dict(saved)",
        'under "state_dict"',
        "load_state_dict",
        'key.removeprefix("net.")',
    ),
    Fires(
        "checkpoint-nested",
        "a whole model",
        "m = nn.Linear(2, 2)\nm.load_state_dict(m)",
        "whole model",
        "load_state_dict",
        "m.state_dict()",
    ),
    Quiet("checkpoint-nested", "flat", loads(PLAIN, "nn.Conv1d(1, 1, 1)")),
    Fires(
        "checkpoint-prefix",
        "in the file",
        loads(f"nn.DataParallel({PLAIN})", PLAIN),
        "`DataParallel` wraps",
        "load_state_dict",
        'removeprefix("module.")',
    ),
    Fires(
        "checkpoint-prefix",
        "in the model",
        loads(PLAIN, f"nn.DataParallel({PLAIN})"),
        "Every key of the model",
        "load_state_dict",
        '"module." + key',
    ),
    Quiet("checkpoint-prefix", "shifted", loads(MLP.format("nn.ReLU(), ", 3), PLAIN)),
    Fires(
        "checkpoint-shifted",
        "a dropout was removed, and a shift would be silent",
        loads(
            "nn.Sequential(nn.Dropout(), nn.Linear(4, 4), nn.Linear(4, 4))",
            "nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))",
            "\nassert new[1].weight.equal(old[2].weight)",
        ),
        "`1` would silently load another layer's weights",
        "load_state_dict",
        '{"1": "0", "2": "1"}',
    ),
    Fires(
        "checkpoint-shifted",
        "it cannot be told which layer went",
        loads(
            "nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 1))",
            "nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))",
        ),
        "Only you can decide",
        "load_state_dict",
        None,
    ),
    Fires(
        "checkpoint-shifted",
        "the code tells which tower went",
        """
        class Both(nn.Module):
            def __init__(self):
                super().__init__()
                self.fc = nn.ModuleList([nn.Linear(4, 2), nn.Linear(4, 2), nn.Linear(2, 1)])
            def forward(self, query, title):
                left = self.fc[0](query)
                right = self.fc[1](title)
                return self.fc[2](left * right)
        class One(nn.Module):
            def __init__(self):
                super().__init__()
                self.fc = nn.ModuleList([nn.Linear(4, 2), nn.Linear(2, 1)])
            def forward(self, left, title):
                right = self.fc[0](title)
                return self.fc[1](left * right)
        old = Both()
        ---
        One().load_state_dict(old.state_dict())""",
        "`fc.0` would silently load",
        "load_state_dict",
        '{"fc.1": "fc.0", "fc.2": "fc.1"}',
    ),
    Quiet("checkpoint-shifted", "another size", loads(PLAIN, MLP.format("", 5))),
    Fires(
        "checkpoint-sizes",
        "fine-tuning",
        loads(PLAIN, MLP.format("", 5), "\nnew.train()"),
        "3 classes",
        "load_state_dict",
        'not key.startswith("1.")',
    ),
    Fires(
        "checkpoint-sizes",
        "predicting",
        loads(PLAIN, MLP.format("", 5), "\nnew.eval()"),
        "3 classes",
        "load_state_dict",
        "nn.Linear(4, 3)",
    ),
    Quiet("checkpoint-sizes", "a layer is missing", loads("nn.Sequential(nn.Linear(2, 4))", PLAIN)),
    Fires(
        "checkpoint-keys",
        "a layer is missing",
        loads("nn.Sequential(nn.Linear(2, 4))", PLAIN),
        "`1.weight`",
        "load_state_dict",
        None,
    ),
    Quiet("checkpoint-keys", "no file", "nn.Linear(1, 1).load_state_dict(torch.load('gone.pt'))"),
    Fires(
        "weights-only",
        "arguments",
        "from argparse import Namespace\ntorch.save({'args': Namespace(lr=1), 'mean': np.ones(2)}, "
        "'w.pt')\n---\ntorch.load('w.pt')",
        'entry "args"',
        "torch.load",
        "argparse.Namespace, np._core.multiarray._reconstruct",
    ),
    Fires(
        "weights-only",
        "a function is not allowed",
        "import os\ntorch.save({'hook': os.getcwd}, 'w.pt')\n---\ntorch.load('w.pt')",
        "only if you trust",
        "torch.load",
        None,
    ),
    Fires(
        "weights-only",
        "saved under NumPy 1",
        """
        import zipfile
        torch.save({'score': np.float64(1)}, 'new.pt')
        with zipfile.ZipFile('new.pt') as new, zipfile.ZipFile('old.pt', 'w') as old:
            for name in new.namelist():
                old.writestr(name, new.read(name).replace(b'numpy._core', b'numpy.core'))
        ---
        torch.load('old.pt')""",
        'entry "score"',
        "torch.load",
        "np.core.multiarray.scalar",
    ),
    Quiet("weights-only", "no file", "torch.load('gone.pt')"),
    Fires(
        "stale-object",
        "a class",
        CLASS.format("x")
        + "net = Net()\n---\noptimizer = torch.optim.SGD(net.parameters())\n---\n"
        + CLASS.format("x.flatten(1)")
        + "net(torch.ones(3, 2, 1)), optimizer",
        "Run `In [4]` and `In [5]` again",
        "net = Net()",
        None,
    ),
    Fires(
        "stale-object",
        "a constant",
        "CLASSES = 3\n---\nhead = nn.Linear(2, CLASSES)\n---\nCLASSES = 5\ny = torch.arange(20) % "
        "CLASSES\n---\nF.cross_entropy(head(torch.ones(20, 2)), y)",
        "`CLASSES = 3` became `CLASSES = 5`",
        "head = ",
        None,
    ),
    Quiet(
        "stale-object",
        "the same class again",
        CLASS.format("x") + "net = Net()\n---\n" + CLASS.format("x") + "net(torch.ones(3, 5))",
    ),
    Quiet(
        "stale-object",
        "the fault is elsewhere",
        CLASS.format("x")
        + "net = Net()\n---\n"
        + CLASS.format("x * 2")
        + "F.cross_entropy(net(torch.ones(3, 2)), torch.ones(3, 1).long().t())",
    ),
    Fires(
        "reshaped-twice",
        "an axis is added twice",
        "x = torch.ones(2, 8, 8)\n---\nx = x.unsqueeze(1)\n---\nx = x.unsqueeze(1)\n---\nnn.Conv2d(1, 1, 1)(x)",
        "ran 2 times",
        "unsqueeze",
        None,
    ),
    Quiet(
        "reshaped-twice",
        "run again from the top",
        "x = torch.ones(2, 8, 8).unsqueeze(1)\n---\nx = torch.ones(2, 8, 8).unsqueeze(1)\n---\nnn.Conv2d(5, 1, 1)(x)",
    ),
    Fires(
        "checkpoint-prefix",
        "the part that is named like the model",
        TWO_PARTS + "student = nn.Linear(2, 2)\nstudent.load_state_dict(state)",
        "a part of the checkpoint",
        "load_state_dict",
        'removeprefix("student.")',
    ),
    Fires(
        "checkpoint-prefix",
        "two parts fit",
        TWO_PARTS + "net = nn.Linear(2, 2)\nnet.load_state_dict(state)",
        "Only you",
        "load_state_dict",
        None,
    ),
    Fires(
        "checkpoint-nested",
        "the entry that is named like the model",
        "ema = nn.Linear(2, 2)\nstate = {'model': ema.state_dict(), 'ema': "
        "ema.state_dict()}\nema.load_state_dict(state)",
        "of model and ema",
        "load_state_dict",
        'state["ema"]',
    ),
    Quiet(
        "pandas-index",
        "a wrong label among labels",
        "class Rows(Dataset):\n    table, ids = pd.Series([1, 2, 3], index=[10, 20, 30]), [10, 2]\n    def "
        "__getitem__(self, i):\n        key = self.ids[i]\n        return self.table.loc[key]\nRows()[1]",
    ),
    Fires(
        "missing-key",
        "a mapping that came back from JSON",
        """
        import json
        codes = json.loads(json.dumps({3: 0, 7: 1}))
        class Rows(list):
            def __getitem__(self, at):
                return codes[list.__getitem__(self, at)]
        ---
        list(DataLoader(Rows([3, 7])))""",
        "The keys of `codes` are strings",
        "codes[",
        "codes[str(",
    ),
    Fires(
        "missing-key",
        "no default is invented",
        """
        codes = {"cat": 0, "dog": 1}
        class Rows(list):
            def __getitem__(self, at):
                return codes[list.__getitem__(self, at)]
        ---
        list(DataLoader(Rows(["cat", "Dog"])))""",
        "only in case or spaces",
        "codes[",
        None,
    ),
    Quiet("missing-key", "outside the data", "settings, name = {'rate': 1}, 'lr'\nsettings[name]"),
    Fires(
        "ragged-samples",
        "windows past the end of a series",
        """
        class Windows(Dataset):
            def __init__(self, series, width):
                self.series, self.width = series, width
            def __len__(self):
                return len(self.series)
            def __getitem__(self, at):
                return self.series[at : at + self.width]
        ---
        batches = list(DataLoader(Windows(torch.rand(20), 4), batch_size=10))
        assert sum(map(len, batches)) == 17""",
        "From row 17 on",
        "len(self.series)",
        "len(self.series) - self.width + 1",
        needs_rerun=True,
    ),
]
