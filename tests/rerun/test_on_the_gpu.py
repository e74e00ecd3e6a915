"""An error about devices is rerun on the GPU, with the same protection."""

import pytest

from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, cause, fail

pytestmark = pytest.mark.kernel
LEFT_ON_THE_CPU = "for _ in range(1):\n    torch.save(model.state_dict(), 'best.pt')\n    model(features)"


def test_the_button_verifies_on_the_gpu_and_leaves_nothing(kernel):
    kernel.cells(DATA, MODEL)
    shown = kernel.run(LEFT_ON_THE_CPU)
    saved = (kernel.folder / "best.pt").read_bytes()
    kernel.click(shown, "Rerun on GPU")
    report = kernel.report()
    assert report["reruns"][0]["device"] == "cuda"
    assert cause(report, "tensor-on-cpu")["patches"][0]["verified"] is True
    assert (kernel.folder / "best.pt").read_bytes() == saved
    assert_nothing_left(kernel)


def test_a_clean_run_on_the_cpu_still_offers_the_gpu(kernel):
    kernel.cells(DATA, MODEL)
    kernel.run("model(features)")
    report = kernel.rerun()
    assert (report["reruns"][0]["outcome"], report["suggested_rerun"]) == ("passed", "cuda")


def test_an_assert_is_not_rerun_on_the_gpu(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    assert "rerun cpu" in kernel.run("%dltriage rerun cuda").text
    assert kernel.report()["reruns"] == []


def test_running_out_of_memory_is_not_rerun(kernel):
    assert kernel.run("torch.empty(2**42, device='cuda')").cards
    assert "what your kernel holds" in kernel.run("%dltriage rerun cuda").text
