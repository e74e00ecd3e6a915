"""`%dltriage check`, and the line that offers it. Each kind of fault has its cases in `tests/cases/silent`."""

import json

import pytest

from tests.support.command import dltriage, write_notebook
from tests.support.kernel import SHORT_TRACEBACKS, Kernel

pytestmark = pytest.mark.kernel
SETUP = """
import torch
from torch import nn
torch.manual_seed(0)
x, y = torch.randn(32, 3), torch.randn(32, 1)
model = nn.Linear(3, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
"""
LOOP = """
for step in range(6):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
"""
NEVER_ZEROED = LOOP.replace("    optimizer.zero_grad()\n", "")
WITH_NAN = "x[7, 1] = float('nan')"


@pytest.fixture
def kernel():
    with Kernel(arguments=SHORT_TRACEBACKS) as started:
        started.cells("%load_ext dltriage", SETUP)
        yield started


def test_healthy_training_is_told_what_was_checked_and_is_left_as_it_is(kernel):
    assert "There is no training to check" in kernel.run("%dltriage check").text
    assert kernel.run(LOOP).text == ""
    before = kernel.value("model.weight.tolist()")
    card = " ".join(kernel.run("%dltriage check").cards[-1]["text/plain"].split())
    assert "found nothing wrong" in card
    assert "Checked in 6 real steps: NaN;" in card
    assert "Not checked: train and eval mode" in card
    assert (kernel.report()["findings"], kernel.value("model.weight.tolist()")) == ([], before)


def test_a_nan_that_is_written_out_was_not_met(kernel):
    kernel.cells("val_loss = float('nan')" + LOOP)
    assert "found nothing wrong" in " ".join(kernel.run("%dltriage check").cards[-1]["text/plain"].split())


@pytest.mark.parametrize("device", ["", "cuda"])
def test_a_fault_gets_a_judged_patch(kernel, device):
    kernel.cells("x, y, _ = x.cuda(), y.cuda(), model.cuda()", NEVER_ZEROED, "print('a later cell')")
    kernel.run(f"%dltriage check {device}")
    finding = kernel.report()["findings"][0]
    assert (finding["rule"], finding["patches"][0]["verdict"]) == ("loop-out-of-order", "mends")
    assert "optimizer.zero_grad()" in kernel.run("%dltriage apply").payload[0]["text"]
    assert "of a check" in kernel.run("%dltriage repro").text


CLIP = "    nn.utils.clip_grad_norm_(model.parameters(), 1)\n"
CLIPPED = LOOP.replace("    optimizer.step", CLIP + "    optimizer.step")


@pytest.mark.parametrize("missing", ["    optimizer.step()\n", "    loss.backward()\n"])
def test_a_missing_call_goes_on_its_side_of_the_clipping(kernel, missing):
    kernel.cells(CLIPPED.replace(missing, ""))
    kernel.run("%dltriage check")
    assert kernel.report()["findings"][0]["patches"][0]["edits"][0]["after"].strip() == CLIPPED.strip()


def test_no_mode_is_switched_in_a_function_that_also_evaluates(kernel):
    model = "model = nn.Sequential(nn.Dropout(), model)"
    function = """
def run(learns):
    with torch.set_grad_enabled(learns):
        loss = nn.functional.mse_loss(model(x), y)
    if learns:
        optimizer.zero_grad(); loss.backward(); optimizer.step()
"""
    kernel.cells(model, function, "for epoch in range(4):\n    run(True)\n    model.eval()\n    run(False)")
    kernel.run("%dltriage check")
    finding = kernel.report()["findings"][0]
    assert (finding["rule"], finding["patches"]) == ("wrong-mode", [])


def test_a_gans_gradients_are_zeroed_before_their_own_backward_pass(kernel):
    rival = "critic = nn.Linear(1, 1)\nown = torch.optim.SGD(critic.parameters(), lr=0.1)"
    loop = LOOP.replace("nn.functional.mse_loss(model(x), y)", "critic(model(x)).square().mean()")
    loop = loop.replace(
        "    optimizer.zero", "    critic(y).square().mean().backward()\n    own.step()\n    optimizer.zero"
    )
    kernel.cells(rival, loop)
    kernel.run("%dltriage check")
    assert "own.zero_grad()\n    critic(y)" in kernel.report()["findings"][0]["patches"][0]["edits"][0]["after"]


def test_a_loop_in_the_users_module_is_checked(kernel):
    body = NEVER_ZEROED.replace("\n", "\n    ")
    (kernel.folder / "engine.py").write_text(
        f"from torch import nn\ndef learn(model, optimizer, x, y):{body}\nfit = learn\n"
    )
    kernel.cells("import engine as mine", "mine.fit(model, optimizer, x, y)")
    kernel.run("%dltriage check")
    assert kernel.report()["findings"][0]["rule"] == "loop-out-of-order"


def test_an_edit_is_judged_by_the_check(kernel):
    kernel.cells(NEVER_ZEROED)
    kernel.run("%dltriage check")
    assert "[fails]" in kernel.run(f"%%dltriage judge\n# In [3]\n{NEVER_ZEROED.replace('(6)', '(7)')}").text
    assert "[mends]" in kernel.run(f"%%dltriage judge\n# In [3]\n{NEVER_ZEROED}    model.zero_grad()").text


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (WITH_NAN, "the loss in `loss` is NaN"),
        ("y = y.flatten()", "compares every output with every target"),
        ("model = nn.Linear(3, 1)", "no weight has moved"),
    ],
)
def test_one_line_is_printed_once(kernel, change, line):
    kernel.cells(change)
    first = kernel.run(LOOP)
    assert (line in first.text, "`%dltriage check`" in first.text, first.cards) == (True, True, [])
    assert "dltriage" not in kernel.run(LOOP).text


def test_the_line_has_a_setting(kernel):
    kernel.cells("%config DLTriage.hints = False", WITH_NAN)
    assert kernel.run(LOOP).text == ""


@pytest.mark.parametrize(
    "cell",
    [
        "optimizer.zero_grad()\nloss = model(x).sum()\nloss.backward()",
        "losses = [0.5, 1e400 - 1e400]",
        LOOP.replace("model(x), y", "model(x[:1]), y[0]"),
        LOOP.replace("optimizer.step()", "model.weight.data -= 0.1 * model.weight.grad"),
    ],
)
def test_no_line_where_it_is_not_certain(kernel, cell):
    assert "dltriage" not in kernel.run(cell).text


def test_the_line_leaves_a_pending_error_alone(kernel):
    kernel.cells("x, y, _ = x.cuda(), y.cuda(), model.cuda()")
    pending = kernel.run(f"{LOOP}loss = nn.functional.embedding(torch.tensor([40]).cuda(), x).sum()")
    assert (pending.error, "dltriage" in pending.text) == (None, False)
    assert "device-side assert" in kernel.run("loss.item()").message


def test_the_users_own_assert_leads_to_the_check(kernel):
    kernel.cells(WITH_NAN)
    assert kernel.run(LOOP.replace("    loss.back", "    assert torch.isfinite(loss)\n    loss.back")).cards
    finding = kernel.rerun()["findings"][0]
    assert finding["rule"] == "nan-in-training"
    assert finding["origins"][0]["source"] == WITH_NAN


def test_a_late_nan_is_looked_for_from_the_kernels_weights(kernel):
    """The first training is not repeated, and only its weights lead to the NaN."""
    loop = LOOP.replace("model(x), y)", "(model(x) + 9).log(), y)\n    assert loss.isfinite()")
    kernel.cells(LOOP.replace("(6)", "(60)").replace(", y)", ", y - 30)"))
    assert kernel.run(loop).cards
    assert "`log` of a negative number" in kernel.rerun()["findings"][0]["headline"]


@pytest.mark.parametrize(("loop", "status"), [(LOOP, 0), (NEVER_ZEROED, 1)])
def test_a_script_is_checked(tmp_path, loop, status):
    (tmp_path / "train.py").write_text(SETUP + loop)
    done = dltriage("run", "train.py", "--check", "--fix", cwd=tmp_path)
    assert done.returncode == status, done.stderr
    assert ("never zeroed" if status else "found nothing wrong") in done.stdout
    assert (tmp_path / "train.py").read_text().count("optimizer.zero_grad()") == 1


def test_a_notebook_is_checked(tmp_path):
    write_notebook(tmp_path / "train.ipynb", SETUP, NEVER_ZEROED)
    done = dltriage("run", "train.ipynb", "--check", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["findings"][0]["rule"]) == (1, "loop-out-of-order")
