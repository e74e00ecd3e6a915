"""A card never confirms a value that the real run did not have."""

import re

import pytest

from tests.support.notebook import DATA, MODEL, cause, evidence, fail, notes

pytestmark = pytest.mark.kernel
TABLE = "table = nn.Embedding(10, 2).cuda()"


def found(report):
    assert report["reruns"][-1]["outcome"] == "reproduced", report["reruns"]
    finding = report["findings"][0]
    return int(re.search(r"holds (-?\d+)", evidence(finding, "Found"))[1]), finding["confidence"]


def is_an_example(report):
    return any("the rerun's own" in row["value"] for row in report["findings"][0]["evidence"])


@pytest.mark.parametrize(
    "draw",
    [
        "random.randrange(100, 10**9)",
        "int(np.random.randint(100, 10**9))",
        "torch.randint(100, 10**9, ()).item()",
        "int(rng.integers(100, 10**9))",
    ],
)
def test_unseeded_draws_in_the_failing_cell_are_the_real_ones(kernel, draw):
    cell = f"skipped = {draw}\nvalue = {draw}\ntable(torch.tensor([value]).cuda()).sum().item()"
    fail(kernel, TABLE, "rng = np.random.default_rng()", cell)
    report = kernel.rerun()
    assert found(report)[0] == kernel.value("value")
    assert not is_an_example(report)


def test_a_generator_that_the_failing_loop_advanced(kernel):
    loop = "for _ in 'abc':\n  value = rng.randrange(100, 10**9)\n  table(torch.tensor([value]).cuda()).sum().item()"
    fail(kernel, TABLE, "rng = random.Random()", loop)
    report = kernel.rerun()
    assert found(report)[0] == kernel.value("value") or is_an_example(report)


def test_an_unseeded_shuffle_with_dropout_names_the_real_rows(kernel):
    fail(
        kernel,
        """
        labels = torch.arange(200) % 3
        model = nn.Sequential(nn.Dropout(), nn.Linear(2, 3)).cuda()
        rows = TensorDataset(torch.ones(200, 2), labels, torch.arange(200))
        labels[77] = 99""",
        """
        for epoch in range(2):
            for step, (x, y, at) in enumerate(DataLoader(rows, batch_size=4, shuffle=True), 1):
                scores = model(x.cuda())
                if epoch:
                    F.cross_entropy(scores, y.cuda()).item()""",
    )
    when = evidence(cause(kernel.rerun(), "junk-rows"), "When")
    assert when == f"In batch {kernel.value('step')} of pass 2 over the data, from dataset row 77."


@pytest.mark.parametrize(
    "ids",
    [
        "torch.randint(100, 10**9, (1,), device='cuda')",
        "torch.tensor([np.random.default_rng().integers(100, 10**9)]).cuda()",
        "(nn.Linear(1, 1).cuda()(torch.ones(1).cuda()).abs() * 1e6 + 100).long()",
    ],
    ids=["the GPU's stream", "the system's entropy", "weights"],
)
def test_a_value_that_cannot_be_had_again_is_only_an_example(kernel, ids):
    fail(kernel, TABLE, f"ids = {ids}", "table(ids).sum().item()")
    report = kernel.rerun()
    assert found(report)[1] == "likely"
    assert is_an_example(report)


@pytest.mark.parametrize(
    "change",
    ["ids += 7", "bump(ids)", "ids.numpy()[:] += 7", "helpers['bump'](ids)", "box.ids += 7"],
)
def test_a_value_changed_in_place_by_the_failing_cell_is_changed_once(kernel, change):
    fail(
        kernel,
        TABLE,
        "import types\nids = torch.tensor([5])\nbox = types.SimpleNamespace(ids=ids)",
        "def bump(values):\n    values += 7\nhelpers = {'bump': bump}",
        f"{change}\ntable(ids.cuda()).sum().item()",
    )
    assert found(kernel.rerun())[0] == 12


def test_a_value_changed_by_a_function_in_an_earlier_cell(kernel):
    fail(
        kernel,
        TABLE,
        "ids = [5]",
        "def bump():\n    ids[0] += 7",
        "bump()",
        "table(torch.tensor(ids).cuda()).sum().item()",
    )
    assert found(kernel.rerun())[0] == 12


def test_a_value_changed_after_the_failure_is_not_used(kernel):
    fail(kernel, DATA, MODEL, "F.cross_entropy(model(features.cuda()), labels.cuda()).item()")
    kernel.cells("labels[:] = 50", "features = None")
    assert found(kernel.rerun()) == (3, "confirmed")


def test_another_field_that_holds_the_same_value_is_not_blamed(kernel):
    data = "users, items = torch.arange(96) * 10, torch.tensor([n % 50 if n != 85 else 50 for n in range(96)])"
    loop = "for batch in DataLoader(TensorDataset(users, items), 8):\n"
    loop += "    table(getattr(batch, '__getitem__')(1).cuda()).sum().item()"
    fail(kernel, data, "table = nn.Embedding(50, 4).cuda()", loop)
    assert "batch 11 of pass 1 over the data, from dataset row 85" in evidence(kernel.rerun()["findings"][0], "When")


def test_labels_that_a_model_made_are_not_blamed_on_the_data(kernel):
    models = "teacher, model = nn.Linear(2, 5).cuda(), nn.Linear(2, 4).cuda()\nteacher.bias.data[4] = 99"
    loop = """
    for x, row in DataLoader(TensorDataset(torch.ones(96, 2), torch.arange(96)), 8):
        made = torch.from_numpy(teacher(x.cuda()).detach().cpu().numpy().argmax(1))
        F.cross_entropy(model(x.cuda()), made.cuda()).item()
    """
    fail(kernel, models, loop)
    [finding] = kernel.rerun()["findings"]
    assert (finding["confidence"], finding["patches"]) == ("likely", [])
    assert "96" not in str(finding["evidence"]) + finding["headline"]


def test_only_the_column_that_is_looked_up_is_counted(kernel):
    fail(
        kernel,
        "rows = torch.stack([torch.arange(24) % 12 + 1, torch.arange(24) * 50], dim=1)",
        "months = nn.Embedding(12, 2).cuda()",
        "for batch in torch.utils.data.DataLoader(rows, batch_size=4):\n    months(batch.cuda()[:, 0]).sum().item()",
    )
    finding = kernel.rerun()["findings"][0]
    assert "from 1 to 12" in evidence(finding, "All data")
    assert "row 11" in evidence(finding, "When")


def test_a_loop_that_only_evaluates_shuffles_as_it_did(kernel):
    cell = """
        rows = TensorDataset(torch.randn(40, 2), torch.tensor([0, 1] * 19 + [2, 2]))
        head = nn.Linear(2, 2).cuda()
        for step, (x, y) in enumerate(DataLoader(rows, batch_size=2, shuffle=True), 1):
            F.cross_entropy(head(x.cuda()), y.cuda()).item()"""
    fail(kernel, "torch.manual_seed(1)", cell)
    assert f"In batch {kernel.value('step')} " in evidence(kernel.rerun()["findings"][0], "When")


def test_a_model_whose_settings_have_changed_since_is_not_blamed(kernel):
    (kernel.folder / "rows.txt").write_text("20")
    kernel.cells("table = nn.Embedding(int(open('rows.txt').read()), 4).cuda()")
    (kernel.folder / "rows.txt").write_text("10")
    fail(kernel, "table(torch.tensor([12, 25]).cuda()).sum().item()")
    report = kernel.rerun()
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "`table.weight` has the shape [10, 4], and in your kernel [20, 4]" in notes(report)


def test_a_dataset_that_comes_out_otherwise_confirms_nothing(kernel):
    (kernel.folder / "stars.txt").write_text("1 2 3 3")
    rows = """
        class Rows(torch.utils.data.Dataset):
            def __init__(self): self.stars = torch.tensor([int(star) for star in open("stars.txt").read().split()])
            def __len__(self): return 4
            def __getitem__(self, at): return torch.ones(2), self.stars[at]
        loader = DataLoader(Rows(), 4)"""
    fail(kernel, MODEL, rows, "for x, y in loader:\n    F.cross_entropy(model(x.cuda()), y.cuda()).item()")
    cause(kernel.rerun())
    (kernel.folder / "stars.txt").write_text("3 3 2 1")
    report = kernel.rerun()
    cause(report, confidence="likely")
    assert "`loader.dataset.stars` holds other values" in notes(report)
