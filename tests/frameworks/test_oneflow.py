"""Against the real OneFlow."""

from tests.frameworks.support import assert_solved, cases_of, finding_after_crash, plain_kernel
from tests.support.notebook import cause, evidence


@cases_of("oneflow")
def test_case(path):
    assert_solved(path)


def test_an_abort_on_a_native_thread(tmp_path):
    finding = finding_after_crash(tmp_path, "oneflow_negative_id")
    assert finding["rule"] == "negative-id"
    assert "SIGABRT, after `Check failed: indices[i] >= 0 (-1 vs. 0)" in evidence(finding, "Signal")
    assert (finding["origins"][0]["cell"], "Embedding" in finding["origins"][0]["source"]) == (2, True)


def test_looking_evaluates_no_index_that_would_abort():
    with plain_kernel() as kernel:
        kernel.cells("%load_ext dltriage", "import oneflow as flow\nx, rows = flow.ones(2, 3), flow.tensor([7])")
        assert kernel.run("flow.cat([x.t().view(6), x[rows].flatten()])\ny = x[rows].view(-1)").cards
        kernel.cells("import time; time.sleep(1); x.numpy()")


def test_a_rerun_proves_the_patch_and_writes_nothing():
    with plain_kernel() as kernel:
        kernel.cells("%load_ext dltriage", "import oneflow as flow\nlayer = flow.nn.Linear(5, 2)")
        kernel.run("def step():\n    flow.save(layer.state_dict(), 'w')\n    layer(flow.randn(3, 4))\nstep()")
        before = {path: path.stat().st_mtime_ns for path in kernel.folder.rglob("*")}
        assert cause(kernel.rerun(), "layer-size", "likely")["patches"][0]["verified"]
        assert {path: path.stat().st_mtime_ns for path in kernel.folder.rglob("*")} == before
