"""A patch is verified only when the failure reproduces without it and the failing step completes with it."""

import pytest

from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, cause, evidence, fail, notes
from tests.support.offers import LABELS, STEP, offering
from tests.support.systems import take_away

pytestmark = pytest.mark.kernel


def test_verify_on_request_after_an_error_on_the_cpu(kernel):
    kernel.cells(DATA, "head = nn.Linear(2, 3)")
    kernel.run("F.cross_entropy(head(features), labels)")
    assert kernel.report()["findings"][0]["patches"][0]["verified"] is None
    kernel.cells("%dltriage verify")
    patch = cause(kernel.report())["patches"][0]
    assert (patch["verified"], patch["safety"]) == (True, "review")
    assert "the failing step completed on the same data, in real arithmetic" in patch["verification"]
    assert_nothing_left(kernel)


def test_nothing_is_verified_without_reproducing(kernel):
    kernel.cells(DATA, "import os\nkernel_pid = os.getpid()\nhead = nn.Linear(2, 3)")
    kernel.run("if os.getpid() == kernel_pid:\n    F.cross_entropy(head(features), labels)")
    kernel.cells("%dltriage verify 1")
    patch = kernel.report()["findings"][0]["patches"][0]
    assert patch["verified"] is None
    assert "did not reproduce" in patch["verification"]


def test_a_patch_that_fails_is_withdrawn(kernel):
    fail(
        kernel,
        "features, labels = torch.ones(12, 2), torch.arange(12) % 4",
        "seasons = ['spring', 'summer', 'autumn', 'winter']",
        MODEL,
        "F.cross_entropy(model(features.cuda()), labels.cuda(), weight=torch.ones(3).cuda()).item()",
    )
    report = kernel.rerun()
    assert cause(report, "head-too-small", "likely")["patches"] == []
    assert "tried and withdrawn" in notes(report)
    assert "weight tensor" in notes(report)


def test_a_second_fault_is_named(kernel):
    fail(
        kernel,
        DATA,
        MODEL,
        """
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for epoch in range(2):
            for x, y in DataLoader(TensorDataset(features, labels), batch_size=3):
                loss = F.cross_entropy(model(x.cuda()), y.cuda())
                loss.item(), loss.backward(), optimizer.step()
            model.weight.t().view(-1)""",
    )
    patch = cause(kernel.rerun())["patches"][0]
    assert (patch["verdict"], patch["verified"]) == ("unsure", None)
    assert "second fault" in patch["verification"]
    assert "not contiguous" in patch["verification"]


def test_the_same_mistake_made_twice_gets_one_patch(kernel):
    fail(
        kernel,
        "users, items = torch.tensor([1, 2, 3]), torch.tensor([1, 2, 2])",
        "by_user = nn.Embedding(len(users.unique()), 2).cuda()\nby_item = nn.Embedding(len(items.unique()), 2).cuda()",
        "(by_user(users.cuda()) * by_item(items.cuda())).sum().item()",
    )
    [patch] = cause(kernel.rerun(), "table-too-small")["patches"]
    assert patch["verified"] is True
    assert patch["edits"][0]["after"].count("+ 1") == 2


def test_a_wrong_patch_is_not_rescued_by_an_edit_that_makes_up_for_it(kernel):
    kernel.cells(LABELS)
    kernel.run(STEP)
    kernel.cells(offering(f"{LABELS} + 1", f"{LABELS}\nlabels = labels + 1", cell=3))
    for _ in range(2):
        kernel.cells("%dltriage verify 1")
    report = kernel.report()
    assert report["findings"][0]["patches"] == []
    assert notes(report).count("tried and withdrawn") == 2


def test_a_patch_to_the_users_own_file(kernel):
    text = "import torch\n\n\ndef pad(rows):\n    return torch.tensor([row + [-1] * (3 - len(row)) for row in rows])\n"
    helper = kernel.folder / "batching.py"
    helper.write_text(text)
    fail(
        kernel,
        "import transformers as hf\nfrom batching import pad",
        """
        sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
        model = hf.BertForTokenClassification(hf.BertConfig(vocab_size=9, **sizes)).cuda()
        tags = pad([[0, 1, 1], [1]])""",
        "model(torch.ones(2, 3).long().cuda(), labels=tags.cuda()).loss.item()",
    )
    finding = cause(kernel.rerun(), "label-marker-not-ignored")
    [edit] = finding["patches"][0]["edits"]
    assert (finding["origins"][0]["path"], finding["origins"][0]["line"]) == (str(helper), 5)
    [hunk], line = edit["difference"]["hunks"], text.splitlines()[4]
    assert (hunk["line"], hunk["removed"], hunk["added"]) == (5, [line], [line.replace("-1", "-100")])
    assert finding["patches"][0]["verified"] is True
    assert helper.read_text() == text


def test_the_whole_dataset_decides_between_fixes(kernel):
    fail(
        kernel,
        """
        days = ["Mon", "Tue", "Wed", "Thu", "Fri"]
        class Rows(torch.utils.data.Dataset):
            def __len__(self):
                return 40
            def __getitem__(self, at):
                return torch.ones(2), (at + 1) % 5""",
        MODEL,
        """
        for x, y in DataLoader(Rows(), batch_size=3):  # the first batch alone looks like labels that start at 1
            F.cross_entropy(model(x.cuda()), y.cuda()).item()""",
    )
    finding = cause(kernel.rerun(), "head-too-small", "likely")
    assert "0 to 4; 16 of 40 rows" in evidence(finding, "All data")
    [histogram] = [row["histogram"] for row in finding["evidence"] if row["histogram"]]
    assert histogram == {"bins": [[n, n, 8, int(n < 3)] for n in range(5)], "limit": 3}


def test_the_cpu_gives_the_same_diagnosis_at_once(kernel):
    kernel.cells(DATA, "model = nn.Linear(2, 3)")
    kernel.run(FAILING.replace(".cuda()", ""))
    at_once = kernel.report()["findings"][0]
    fail(kernel, MODEL, FAILING)
    after_rerun = cause(kernel.rerun())
    assert at_once["headline"] == after_rerun["headline"]
    assert at_once["origins"][0] == after_rerun["origins"][0]
    assert at_once["patches"][0]["edits"] == after_rerun["patches"][0]["edits"]


def test_a_patch_is_not_blamed_for_what_the_rerun_forbids(kernel):
    take_away(kernel, "seccomp")
    step = "def step():\n    F.cross_entropy(nn.Linear(2, 3)(features), labels)\n    io.FileIO('log.txt', 'w')"
    kernel.cells("import io", DATA, step)
    kernel.run("step()")
    kernel.cells("%dltriage verify")
    [patch] = kernel.report()["findings"][0]["patches"]
    assert patch["verified"] is None
    assert "[Errno 13] a rerun may not write here" in patch["verification"]


def test_a_patch_that_breaks_what_worked_is_withdrawn(kernel):
    helper = "def load(model, path):\n    model.load_state_dict(torch.load(path))\n    return model"
    saving = "saved = nn.Linear(2, 2).state_dict()\ntorch.save(saved, 'a.pt')\ntorch.save({'model': saved}, 'b.pt')"
    kernel.cells(helper, saving, "a = load(nn.Linear(2, 2), 'a.pt')")
    kernel.run("b = load(nn.Linear(2, 2), 'b.pt')")
    assert kernel.report()["findings"][0]["patches"]
    report = kernel.rerun()
    assert report["findings"][0]["patches"] == []
    assert "The patch breaks In [5] line 1, which worked" in notes(report)


def test_a_call_that_makes_every_loader_drops_only_in_training(kernel):
    loaders = "loaders = {at: DataLoader(features[:5], 2, shuffle=at == 'train') for at in ('train', 'test')}"
    kernel.cells(DATA, loaders, "model = nn.BatchNorm1d(2)")
    kernel.run("for rows in loaders['train']:\n    model(rows).sum().backward()")
    assert "drop_last=at == 'train'" in kernel.report()["findings"][0]["patches"][0]["edits"][0]["after"]


def test_anyones_edit_is_judged_as_the_gpu_would_and_through_the_rest_of_the_cell(kernel):
    step = "F.cross_entropy(model(features.cuda()), {}).item()\nF.cross_entropy(model(features.cuda()), {})"
    fail(kernel, DATA, MODEL, step.format("labels.cuda()", "labels.cuda() - 1"))

    def judged(first, second):
        return kernel.run(f"%%dltriage judge\n{step.format(first, second)}").text

    assert "a GPU would raise" in judged("labels - 1", "labels.cuda() - 1")
    assert "fails" in judged("labels.cuda() - 1", "labels.cuda() - 2")
    assert "mends" in judged("labels.cuda() - 1", "labels.cuda() - 1")
    assert kernel.report()["findings"][0]["patches"][0]["verdict"] == "mends"
