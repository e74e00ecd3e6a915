"""Against the real PaddlePaddle."""

import json

import pytest

from tests.frameworks.support import SCRIPTS, assert_solved, cases_of, finding_after_crash, plain_kernel
from tests.support.command import dltriage
from tests.support.notebook import cause, evidence

IMPORTS = "import numpy as np, paddle\nimport paddle.nn.functional as F\nfrom paddle import nn"
OLD = "old = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 3))\nstate = old.state_dict()"


@pytest.fixture
def kernel():
    with plain_kernel() as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS)
        yield kernel


@cases_of("paddle")
def test_case(path):
    assert_solved(path)


@pytest.mark.parametrize(
    ("script", "name", "rule", "line"),
    [
        ("paddle_empty_sequence", "SIGFPE", "empty-sample", "LSTM"),
        ("paddle_segv", "SIGSEGV", "process-crash", "strided"),
    ],
)
def test_a_crash_has_its_line_and_keeps_paddles_own_report(tmp_path, script, name, rule, line):
    finding = finding_after_crash(tmp_path, script)
    assert (name in finding["headline"], finding["rule"]) == (True, rule)
    assert line in finding["origins"][0]["source"]
    done = dltriage("run", SCRIPTS / f"{script}.py", env=None, cwd=tmp_path)
    assert "C++ Traceback" in done.stdout.partition("dltriage  The process died")[0]


def test_the_warning_of_skipped_weights_gets_a_card_each_time(kernel):
    kernel.cells(OLD, "new = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 3))")
    for _ in range(2):
        shown = kernel.run("new.set_state_dict(state)")
        assert (shown.error, len(shown.cards)) == (None, 1)
    finding = kernel.report()["findings"][0]
    assert (finding["rule"], "`2` → `1`" in finding["explanation"]) == ("checkpoint-shifted", True)
    assert finding["origins"][0]["cell"] == 6
    assert "only warned" in shown.cards[0]["text/plain"]
    assert kernel.run(finding["patches"][0]["edits"][0]["after"]).cards == []
    assert kernel.value("bool((new[1].weight == old[2].weight).all())")


def test_other_ways_to_load(kernel):
    kernel.cells(OLD, "new = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 5))")
    assert kernel.run("old.set_state_dict(state)\nnew.load_state_dict(state, strict=False)").cards == []
    [card] = kernel.run("new.set_dict(state_dict=state)").cards
    assert "has 3 classes, and the model's has 5" in card["text/plain"]
    [card] = kernel.run("new.set_state_dict({p.name: p for p in old.parameters()}, use_structured_name=False)").cards
    assert "automatic names" in card["text/plain"]
    kernel.cells("%unload_ext dltriage")
    assert kernel.value("nn.Layer.set_state_dict.__code__.co_filename").count("dltriage/probes") == 0


def test_first_cards(kernel):
    kernel.cells("ids, scores = paddle.to_tensor([[1, 3], [2, 1]]), paddle.ones([2, 2, 3])")
    for cell, says in [
        ("F.cross_entropy(scores, label=ids)", "sees 3 classes"),
        ("F.one_hot(ids, 3)", "holds 3 in 1 of 4"),
        ("paddle.gather(scores, ids[0])", "holds 3 in 1 of 2"),
        ("x = paddle.to_tensor(np.ones((2, 3)))\nnn.Linear(3, 1)(x)", "Patch"),
        ("nn.LSTM(3, 4)(scores[:0])", "empty"),
        ("nn.BatchNorm1D(5)(scores)", "`num_features` = 5, but its input has 2"),
        ("nn.Conv1D(2, 4, 1, data_format='NLC')(scores)", "No known cause fits"),
    ]:
        [card] = kernel.run(cell).cards
        assert says in card["text/plain"], card["text/plain"]


def test_a_rerun_has_the_same_random_numbers_and_writes_nothing(kernel):
    kernel.cells("ids = paddle.randint(0, 11, [400])", "table = nn.Embedding(10, 2)")
    kernel.run("def step():\n    paddle.save(table.state_dict(), 'w.pdparams')\n    table(ids)\nstep()")
    live, saved = kernel.report()["findings"][0], (kernel.folder / "w.pdparams").read_bytes()
    assert evidence(cause(kernel.rerun(), live["rule"], "likely"), "Found") == evidence(live, "Found")
    assert (kernel.folder / "w.pdparams").read_bytes() == saved


def test_a_script(tmp_path):
    labels = "labels = paddle.to_tensor([1, 2, 3] * 4)"
    (tmp_path / "train.py").write_text(f"{IMPORTS}\n{labels}\nF.cross_entropy(paddle.ones([12, 3]), labels)\n")
    done = dltriage("run", tmp_path / "train.py", "--fix", "--json", env=None)
    assert json.loads(done.stdout)["findings"][0]["patches"][0]["verified"]
    assert f"{labels} - 1" in (tmp_path / "train.py").read_text()


FLOORS = {
    "nn.Linear(4)": ("(in_features, out_features", "is a `Linear`"),
    "x.reshape([5, -1])": ("`reshape` does not take `x`, which is float32 (8, 4)", "(InvalidArgument)"),
    "paddle.concat([x, x[:3, :2]])": ("`x`, float32 (8, 4), together with `x[:3, :2]`, float32 (3, 2)", "`x[0]`"),
    "nn.MultiHeadAttention(10, 3)": ("requires `self.head_dim * num_heads == self.embed_dim`", "is a `"),
}


def test_the_floor_card_speaks_of_the_operands_as_they_were_passed(kernel):
    kernel.cells("x = paddle.randn([8, 4])")
    for cell, (said, not_said) in FLOORS.items():
        card = " ".join(kernel.run(cell).cards[0]["text/plain"].split())
        assert (said in card, not_said in card) == (True, False), card


def test_an_optimizers_state_after_the_model_was_built_again(kernel):
    build = "net = nn.Linear(4, 2)\noptimizer = paddle.optimizer.Adam(parameters=net.parameters())"
    step = "net(paddle.ones([3, 4])).sum().backward()\noptimizer.step()"
    kernel.cells(build, step, "saved = optimizer.state_dict()", build, "optimizer.set_state_dict(saved)")
    assert kernel.run(step).error
    finding = kernel.report()["findings"][0]
    assert "has `linear_0.w_0_moment1_0`, and the model now has `linear_1.w_0_moment1_0`" in finding["headline"]
    assert finding["origins"][0]["source"] == "optimizer.set_state_dict(saved)"
