"""A slip that no rule knows is repaired by experiment, and only where something speaks for the repair."""

import pytest

from tests.support.notebook import IMPORTS, evidence

pytestmark = [pytest.mark.kernel, pytest.mark.extended]
DATA = "torch.manual_seed(0)\nx, y = torch.randn(12, 6), torch.tensor([0, 1, 2] * 4)"
STEP = "F.cross_entropy(net(x), y).backward()"
TWO_HEADS = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.middle, self.head = nn.Linear(6, 8), nn.Linear(8, 5), nn.Linear(5, 3)
    def forward(self, x):
        first = self.body(x).relu()
        second = self.middle(first).relu()
        return self.head(first)
net = Net()"""
SLIPS = {
    "another variable": ([TWO_HEADS, STEP], "self.head(second)"),
    "arguments in the other order": (
        [
            "net = nn.Linear(6, 3)\nhidden = torch.zeros(12, 3, dtype=torch.bool)",
            "F.cross_entropy(net(x).masked_fill(-9.0, hidden), y).backward()",
        ],
        "masked_fill(hidden, -9.0)",
    ),
    "a function that nothing uses": (
        [
            "class Row:\n    def __init__(self, at): self.at = at\n"
            "def gather(rows):\n    return x[[row.at for row in rows]], y[[row.at for row in rows]]",
            "net, loader = nn.Linear(6, 3), DataLoader([Row(at) for at in range(12)], batch_size=4)",
            "for inputs, labels in loader:\n    F.cross_entropy(net(inputs), labels).backward()",
        ],
        "batch_size=4, collate_fn=gather)",
    ),
    "a result that is thrown away": (
        ["net = nn.Linear(3, 3)", "x.view(12, 2, 3).mean(1)\nF.cross_entropy(net(x), y).backward()"],
        "x = x.view(12, 2, 3).mean(1)",
    ),
    "the index that the other operand has": (
        [
            "net, rows = nn.Linear(6, 3), torch.tensor([9, 0, 4, 11, 2, 7, 3, 8])",
            "F.cross_entropy(net(x)[rows], y).backward()",
        ],
        "y[rows]",
    ),
    "the index that the other part of a batch has": (
        [
            "net = nn.Linear(6, 3)",
            "def batches():\n    for rows in torch.randperm(12).split(4):\n        yield x[rows], y",
            "for inputs, labels in batches():\n    F.cross_entropy(net(inputs), labels).backward()",
        ],
        "yield x[rows], y[rows]",
    ),
    "a layer for another rank": (
        ["net = nn.Sequential(nn.Conv2d(1, 2, 1), nn.BatchNorm1d(2))", "net(x.view(12, 1, 2, 3)).sum().backward()"],
        "nn.BatchNorm2d(2)",
    ),
    "a lookalike": (
        ["parts = []\nfor row in x:\n    parts.extend(row)", "data = TensorDataset(torch.stack(parts), y)"],
        "parts.append(row)",
    ),
    "a dict that is not unpacked": (
        ["net, batch = nn.Linear(6, 3), {'input': x}", "F.cross_entropy(net(batch), y).backward()"],
        "net(**batch)",
    ),
    "a count of a comparison": (["net = nn.Linear(6, 3)", "right = (net(x).argmax(1) == y).item()"], "y).sum().item()"),
    "a switch that the other call has": (
        [
            "from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence\n"
            "rnn, head = nn.GRU(1, 5), nn.Linear(5, 3)",
            "packed = pack_padded_sequence(x[..., None], [6] * 12, batch_first=True)\n"
            "states, _ = pad_packed_sequence(rnn(packed)[0])\n"
            "F.cross_entropy(head(states[:, -1]), y).backward()",
        ],
        "[0], batch_first=True)",
    ),
    "a statement that is there twice": (
        [
            "net = nn.Linear(3, 3)\nhalved = lambda x: x[:, ::2]",
            "x = halved(x)\nx = halved(x)\nF.cross_entropy(x @ net.weight, y).backward()",
        ],
        "x = halved(x)\nF.cross",
    ),
    "statements in the other order": (
        [
            "net = nn.Linear(6, 3)",
            "def scores(x):\n    x = x.flatten(1)\n    x = x.permute(0, 2, 1)\n    return net(x)",
            "F.cross_entropy(scores(x.view(12, 2, 3)), y).backward()",
        ],
        "x = x.permute(0, 2, 1)\n    x = x.flatten(1)",
    ),
    "an index too many": (["net = nn.Linear(6, 3)", "scores = net(x)[0]\nright = scores.argmax(1) == y"], "= net(x)\n"),
    "a misspelt method": (["net = nn.Linear(6, 3)", "total = net(x).sum().items()"], "sum().item()"),
    "a misspelt key": (
        ["net, batch = nn.Linear(6, 3), {'inputs': x, 'y': y}", "net(batch['input'])"],
        "batch['inputs']",
    ),
    "a fixed size for that of the last batch": (
        [
            "BATCH, net = 5, nn.Linear(6, 3)",
            "for part in x.split(BATCH):\n    scores = net(part) @ net(part).T\n"
            "    F.cross_entropy(scores, torch.arange(BATCH)).backward()",
        ],
        "torch.arange(part.size(0))",
    ),
    "a variable that the call takes": (
        [
            "def attend(memory, weights, ends):\n    weights = weights * memory.norm() * ends.max()\n"
            "    return torch.bmm(weights, ends)",
            "attend(x.view(4, 3, 6), torch.ones(4, 2, 3), y[:4]).sum()",
        ],
        "torch.bmm(weights, memory)",
    ),
    "a variable under the parameter's own name": (
        [
            "net = nn.Linear(6, 3)\noptimizer = torch.optim.SGD(net.parameters(), 0.1)\noptimizer.zero_grad()",
            "schedule = torch.optim.lr_scheduler.StepLR(net, 2)",
        ],
        "StepLR(optimizer, 2)",
    ),
    "the axis that its sibling has": (
        ["mean, spread = x.mean(0), x.std(1)", "scaled = (x - mean) / spread"],
        "x.std(0)",
    ),
    "a switch that the error asks for": (["spectrum = torch.stft(x[0], 4)"], "return_complex=True"),
    "two layers in the other order": (
        [
            "def block(a, b): return nn.Sequential(nn.LayerNorm(b), nn.Linear(a, b))",
            "net = nn.Sequential(block(6, 5), block(5, 3))",
            STEP,
        ],
        "nn.Linear(a, b), nn.LayerNorm(b)",
    ),
    "a mask from the line before": (
        [
            "net, batch, real = nn.Linear(6, 3), {'y': y}, torch.arange(12) < 8",
            "scores = net(x)[real]\nF.cross_entropy(scores, batch['y']).backward()",
        ],
        "batch['y'][real]",
    ),
    "a function that gathers other samples already": (
        [
            "rows = [{'ids': [1] * (1 + at % 2)} for at in range(8)]\n"
            "def merge(some): return torch.tensor([sum(row['ids']) for row in some])\nfirst = merge(rows)",
            "for totals in DataLoader(rows, batch_size=4):\n    totals.sum()",
        ],
        "collate_fn=merge",
    ),
    "a setting under the name that the error asks for": (
        [
            "CFG = dict(epochs=4, lr=0.1)\nopt = torch.optim.SGD(nn.Linear(6, 3).parameters(), 0.1)",
            "plan = torch.optim.lr_scheduler.OneCycleLR(opt, CFG['lr'], steps_per_epoch=3)",
        ],
        'epochs=CFG["epochs"]',
    ),
    "an array of an archive that nothing reads": (
        [
            "import numpy as np\nnp.savez('both.npz', x=x.numpy(), y=y.numpy())",
            "both = np.load('both.npz')\ninputs, labels = torch.tensor(both['y']), torch.tensor(both['y'])\n"
            "data = torch.utils.data.TensorDataset(inputs - inputs.mean(0), labels)",
        ],
        "inputs, labels = torch.tensor(both['x']), torch.tensor(both['y'])",
    ),
    "a switch that is the other way elsewhere": (
        [
            "reader = nn.GRU(2, 4, batch_first=False)\nwriter = nn.GRU(2, 4, batch_first=True)",
            "writer(x.view(12, 3, 2), reader(x.view(12, 3, 2))[1])[0].sum().backward()",
        ],
        "reader = nn.GRU(2, 4, batch_first=True)",
    ),
    "a key that is nearly the one that the error misses": (
        [
            "from transformers import BertConfig, BertModel\n"
            "net = BertModel(BertConfig(vocab_size=4, hidden_size=12, num_hidden_layers=1, intermediate_size=4))",
            "batch = {'input_id': y.view(3, 4)}\nnet(**batch).pooler_output.sum().backward()",
        ],
        "{'input_ids': y",
    ),
    "a method that only the library calls": (
        [
            "class Rows:\n    def __init__(self): self.names = list('abc')\n    def __len__(self):\n"
            "        return self.names\n    def __getitem__(self, at): return x[at], self.names[at]",
            "loader = DataLoader(Rows(), shuffle=True)",
        ],
        "return len(self.names)",
    ),
}


def patched_text(finding):
    return "\n".join(edit["after"] for edit in finding["patches"][0]["edits"])


def findings_after(kernel, *cells):
    kernel.cells(DATA, *cells[:-1])
    assert kernel.run(cells[-1]).error
    assert kernel.report()["suggested_rerun"] == "cpu"
    return kernel.rerun()["findings"]


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_repaired_at_its_line(kernel, slip):
    cells, repaired = SLIPS[slip]
    [finding, *_] = findings_after(kernel, *cells)
    assert repaired in patched_text(finding)
    assert (finding["patches"][0]["verdict"], finding["confidence"]) == ("mends", "likely")
    [edit] = finding["patches"][0]["edits"]
    blamed = finding["origins"][0]
    assert (blamed["cell"], edit["after"].split("\n")[blamed["line"] - 1]) != (edit["cell"], blamed["source"])
    assert blamed["cell"] == edit["cell"]


def test_the_card_says_what_it_measured_in_the_repaired_line(kernel):
    [finding, *_] = findings_after(kernel, TWO_HEADS, STEP)
    assert evidence(finding, "That line") == "`first` is float32 (12, 8). `second` is float32 (12, 5)."


def test_lists_that_a_csv_holds_as_text_are_parsed_where_it_is_read(kernel):
    (kernel.folder / "tags.csv").write_text('ids,note\n"[1, 2]",[a]\n"[0, 1]",[b]\n')
    cells = ["import pandas as pd\ntable = pd.read_csv('tags.csv')", "ids = torch.tensor(table['ids'].tolist())"]
    [finding, *_] = findings_after(kernel, *cells)
    assert patched_text(finding).endswith(
        """import ast\ntable = pd.read_csv('tags.csv', converters={"ids": ast.literal_eval})"""
    )


def test_a_layer_is_not_resized_to_fit_its_own_swapped_sizes(kernel):
    [finding, *_] = findings_after(kernel, "net = nn.Sequential(nn.Linear(6, 8), nn.Linear(3, 8))", STEP)
    assert "nn.Linear(8, 3)" in patched_text(finding)


def patches_in(findings):
    return [patch["title"] for finding in findings for patch in finding["patches"]]


def test_two_edits_that_nothing_speaks_for_are_only_choices(kernel):
    first, second = findings_after(kernel, "HEADS = 4", "net = nn.MultiheadAttention(10, HEADS)")
    assert (first["patches"], second["confidence"]) == ([], "possible")
    assert "Write `HEADS = 5` in the place of `HEADS = 4`" in patches_in([second])


def test_a_merge_that_repeats_rows_is_named_and_exact_copies_are_dropped(kernel):
    tables = "sales = pd.DataFrame({'store': [1, 2, 3] * 4})\nstores = pd.DataFrame({'store': [1, 2, 3, 3], 'size': 5})"
    cells = [f"import pandas as pd\n{tables}", "joined = sales.merge(stores)"]
    [finding, *_] = findings_after(kernel, *cells, "TensorDataset(torch.tensor(joined.values), y)")
    assert "given 12 rows, and gives 16. The right table has `store` = 3 more" in evidence(finding, "Went wrong")
    assert patched_text(finding) == "joined = sales.merge(stores.drop_duplicates())"


def test_rows_that_share_only_their_key_are_not_dropped(kernel):
    sales = "import pandas as pd\nsales = pd.DataFrame({'store': [1, 2, 3] * 4})"
    cells = [sales, "stores = pd.DataFrame({'store': [1, 2, 3, 3], 'size': range(4)})", "joined = sales.merge(stores)"]
    assert patches_in(findings_after(kernel, *cells, "TensorDataset(torch.tensor(joined.values), y)")) == []


@pytest.mark.extended
def test_a_large_model_is_sieved_by_a_scan_and_its_repair_is_tried_in_full(kernel):
    layers = "body, head = nn.Linear(6, 8000), nn.Sequential(nn.Linear(8000, 8000), nn.Linear(8000, 3))"
    step = "def step(x):\n    hidden = body(x)\n    F.cross_entropy(head(x), y).backward()"
    [finding, *_] = findings_after(kernel, layers, step, "step(x)")
    assert "head(hidden)" in patched_text(finding)


def test_data_is_not_thrown_away_to_make_it_fit(kernel):
    masks = "scores, keep = torch.randn(3, 5, 5), torch.rand(4, 5) > 0.5"
    assert patches_in(findings_after(kernel, masks, "hidden = scores.masked_fill(keep, 0)")) == []


def test_a_size_of_the_data_is_pointed_at_and_not_changed(kernel):
    cells = ["width = 4", "other = 1", "part = x[:, :width] * other", "joined = torch.stack([x, part])"]
    [finding, *_] = findings = findings_after(kernel, *cells)
    assert (patches_in(findings), "width = 4" in [line["source"] for line in finding["origins"][:3]]) == ([], True)


def test_values_are_not_jumbled_back_into_range(kernel):
    lookups = "users, items = nn.Embedding(3, 2), nn.Embedding(40, 2)\nfew, many = y.clone(), y * 2"
    kernel.cells(DATA, lookups)
    assert kernel.run("(users(many) * items(few) * items(many) * users(few)).sum().backward()").error
    assert "repair-found" not in [finding["rule"] for finding in kernel.rerun()["findings"]]


def test_the_search_works_without_fork(bare_kernel):
    bare_kernel.cells("import os\ndel os.fork", "%load_ext dltriage", IMPORTS)
    assert "self.head(second)" in patched_text(findings_after(bare_kernel, TWO_HEADS, STEP)[0])


def test_a_slip_in_a_module_is_repaired_and_the_file_is_left_alone(kernel):
    (module := kernel.folder / "nets.py").write_text(text := f"from torch import nn{TWO_HEADS}\n")
    [edit] = findings_after(kernel, "from nets import net", STEP)[0]["patches"][0]["edits"]
    assert (edit["difference"]["hunks"][0]["added"], module.read_text()) == (["        return self.head(second)"], text)


def test_the_column_and_row_of_a_nan_are_named(kernel):
    rows = ["age,tenure", *(f"{at},{'' if at == 7 else at % 3}" for at in range(12))]
    (kernel.folder / "members.csv").write_text("\n".join(rows))
    cells = [
        "import pandas as pd\nfrom sklearn.metrics import roc_auc_score\ntable = pd.read_csv('members.csv')",
        "net, inputs = nn.Linear(2, 1), torch.tensor((table / 10).values).float()",
        "roc_auc_score(y % 2, net(inputs).detach().numpy())",
    ]
    told = evidence(findings_after(kernel, *cells)[0], "Went wrong")
    assert told.startswith("`pd.read_csv('members.csv')`")
    assert told.endswith("in the column `tenure`: row 7.")


def test_the_step_that_made_a_label_is_named(kernel):
    steps = [
        "grades = y.numpy()",
        "summed = np.diff(grades, prepend=0) * np.arange(12)",
        "labels = torch.tensor(summed)",
    ]
    kernel.cells(DATA, *steps)
    assert kernel.run("F.cross_entropy(nn.Linear(6, 3)(x), labels)").error
    told = evidence(kernel.rerun()["findings"][0], "Went wrong")
    assert told.startswith("`np.diff(grades, prepend=0) * np.arange(12)`")
    assert told.endswith("and gives -18 to 11.")


def test_edits_that_train_alike_count_as_one(kernel):
    step = "F.cross_entropy(net(torch.stack([x[:, 0], x.std()], 1)), y)"
    [finding, *_] = findings_after(kernel, "net = nn.Linear(2, 3)", step)
    assert ("x.std(dim=1)" in patched_text(finding), len(finding["patches"])) == (True, 1)


def run_then_edit(kernel, before, after):
    cells = {"data": DATA, "model": before, "step": STEP}
    for name, cell in (*cells.items(), ("model", after)):
        assert not kernel.run(cell, cell_id=name).error
    assert kernel.run(STEP, cell_id="step").error
    return kernel.report()


def test_the_edit_that_broke_a_cell_is_named_and_can_be_undone(kernel):
    before = "head = nn.Linear(6, 3)\nnet = lambda x: head(x)"
    report = run_then_edit(kernel, before, f"{before}.T[:2]")
    assert "became `net = lambda x: head(x).T[:2]`" in evidence(report["findings"][0], "Edited")
    [finding, *_] = kernel.rerun()["findings"]
    assert (patched_text(finding), finding["patches"][0]["verdict"]) == (before, "mends")


def test_only_the_line_at_fault_is_undone(kernel):
    settings = "RUN = {}\nACT = nn.{}()\nRATE = {}{}\nnet = nn.Sequential(nn.Linear(6, 8), ACT, nn.Linear(8, 3))"
    later = "\ndef evaluate():\n    return RUN"
    run_then_edit(kernel, settings.format(1, "ReLU", 0.1, ""), settings.format(2, "GLU", 0.01, later))
    patches = [patch for finding in kernel.rerun()["findings"] for patch in finding["patches"]]
    undone = [patch["edits"][0]["after"] for patch in patches if patch["title"].startswith("Undo")]
    assert undone == [settings.format(2, "ReLU", 0.01, later)]


@pytest.mark.parametrize(
    "line",
    [
        "cfg = dict(run={}, act=nn.{}(), rate={})",
        "cfg = {{'é': {}, 'act': nn.{}(), 'rate': {}}}",
        "run, act, rate = {}, nn.{}(), {}; cfg = dict(act=act)",
    ],
)
def test_only_the_setting_at_fault_is_undone(kernel, line):
    settings = f"{line}\nnet = nn.Sequential(nn.Linear(6, 8), cfg['act'], nn.Linear(8, 3))"
    run_then_edit(kernel, settings.format(1, "ReLU", 0.1), settings.format(2, "GLU", 0.01))
    patches = [patch for finding in kernel.rerun()["findings"] for patch in finding["patches"]]
    undone = [patch["edits"][0]["after"] for patch in patches if patch["title"].startswith("Undo")]
    assert undone == [settings.format(2, "ReLU", 0.01)]


def test_an_edit_of_a_size_is_completed_before_it_is_undone(kernel):
    layers = "net = nn.Sequential(\n    nn.Linear(6, {}),\n    nn.Linear({}, 3),\n)"
    run_then_edit(kernel, layers.format(8, 8), layers.format(16, 8))
    assert patched_text(kernel.rerun()["findings"][0]) == layers.format(16, 16)


def test_a_shell_line_that_the_edit_took_out_does_not_either(kernel):
    first = run_then_edit(kernel, "!true -a QuillsonTurtle\nnet = nn.Linear(6, 3)", "net = nn.Linear(6, 3).double()")
    assert "Quillson" not in str([first, kernel.run("%dltriage markdown").text])


def test_a_string_that_the_edit_took_out_does_not_come_back_on_the_card(kernel):
    before = "net, login = nn.Linear(6, 3), 'Quillson/Turtle'"
    first = run_then_edit(kernel, before, "net, login = nn.Linear(6, 3).double(), None")
    assert "was changed" in str(first["findings"][0]["evidence"])
    assert "Quillson" not in str([first, kernel.rerun()])


@pytest.mark.parametrize(
    "cell",
    [
        "torch.optim.lr_scheduler.OneCycleLR(torch.optim.SGD(nn.Linear(1, 1).parameters()), 0.1, epochs=2)",
        "nn.utils.rnn.pad_sequence([])",
        "torch.optim.lr_scheduler.StepLR(1, None)",
    ],
)
def test_any_error_from_within_a_library_gets_a_card(kernel, cell):
    assert kernel.run(cell).error
    assert kernel.report()["findings"][0]["origins"][0]["source"] == cell


@pytest.mark.parametrize(
    "cells",
    [
        ["names = np.array(['cat', 'dog'] * 6, dtype=object)", "labels = torch.tensor(names)"],
        ["scores = {'loss': x, 'fold1': x}", "total = scores['val_loss'].sum()"],
        ["scores = {'loss': x, 'fold1': x}", "total = scores['fold2'].sum()"],
        ["names = ['cat', 'dog'] * 6", "labels = torch.tensor(names)"],
        ["a, b, other = torch.ones(4, 2), torch.ones(5, 3), torch.ones(4, 1)", "joined = torch.cat([a, b], 1)"],
    ],
)
def test_an_edit_that_only_gets_past_the_error_is_not_offered(kernel, cells):
    assert patches_in(findings_after(kernel, *cells)) == []
