"""A card never confirms a value that the real run did not have."""

import re

import pytest

from tests.support.notebook import DATA, MODEL, cause, evidence, fail

pytestmark = pytest.mark.kernel
TABLE = "table = nn.Embedding(10, 2).cuda()"


def found(report):
    assert report["reruns"][-1]["outcome"] == "reproduced", report["reruns"]
    finding = report["findings"][0]
    return int(re.search(r"holds (-?\d+)", evidence(finding, "Found"))[1]), finding["confidence"]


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
    assert found(kernel.rerun()) == (kernel.value("value"), "confirmed")


def test_a_generator_that_the_failing_loop_advanced(kernel):
    loop = "for _ in 'abc':\n  value = rng.randrange(100, 10**9)\n  table(torch.tensor([value]).cuda()).sum().item()"
    fail(kernel, TABLE, "rng = random.Random()", loop)
    value, confidence = found(kernel.rerun())
    assert value == kernel.value("value") or confidence != "confirmed"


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
    assert "the rerun's own" in evidence(report["findings"][0], "Caution")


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
