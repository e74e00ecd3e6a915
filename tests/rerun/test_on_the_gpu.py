"""What the CPU does not show is rerun on the GPU, with the same protection."""

import pytest

from tests.support.gpu import has_real_gpu
from tests.support.kernel import Kernel
from tests.support.notebook import DATA, IMPORTS, MODEL, assert_nothing_left, cause, evidence, fail, notes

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


def test_running_out_of_memory_is_not_rerun(kernel):
    assert kernel.run("torch.empty(2**42, device='cuda')").cards
    assert "what your kernel holds" in kernel.run("%dltriage rerun cuda").text


# The rerun on the CPU hides the GPU by this variable.
ON_THE_GPU = "import os\ndef is_gpu(): return os.environ.get('CUDA_VISIBLE_DEVICES') != '-1'"


def test_after_a_clean_run_on_the_cpu_the_gpu_gives_the_line_and_the_values(kernel):
    fault = (
        "ids = torch.arange(3).cuda() + is_gpu()\nrows = F.embedding(ids, torch.ones(3, 2).cuda())\nrows.sum().item()"
    )
    shown = fail(kernel, ON_THE_GPU, fault)
    kernel.click(shown, "Rerun on CPU")
    assert (kernel.report()["reruns"][-1]["outcome"], kernel.report()["suggested_rerun"]) == ("passed", "cuda")
    kernel.click(shown, "Rerun on CPU")  # the same button, under its new label
    report = kernel.report()
    assert (report["reruns"][-1]["device"], report["reruns"][-1]["outcome"]) == ("cuda", "reproduced")
    assert "holds 3 in 1 of 3" in evidence(report["findings"][0], "Found")
    assert any("F.embedding" in origin["source"] for origin in report["findings"][0]["origins"])
    assert_nothing_left(kernel)


def test_half_precision_is_traced_on_the_gpu(kernel):
    fault = "scores = torch.full((1, 2), 30.0).cuda().half().exp()\ntorch.multinomial(scores / scores.sum(), 1).item()"
    fail(kernel, fault)
    report = kernel.rerun(device="cuda")
    assert report["findings"][0]["rule"] == "not-finite"
    assert "exp" in report["findings"][0]["origins"][0]["source"]


@pytest.mark.skipif(has_real_gpu(), reason="a real illegal access takes a compiled kernel")
def test_a_kernel_without_a_check_gets_its_true_line(kernel):
    custom = """
    import simcuda.device as driver
    @torch.library.custom_op("mine::smear", mutates_args=())
    def smear(x: torch.Tensor) -> torch.Tensor:
        driver.ASSERT_ERROR = "CUDA error: an illegal memory access was encountered{}"
        driver.gpu.faulted = True
        return x.clone() if not driver.gpu.blocking else driver.gpu.check()
    """
    fail(kernel, custom, "x = torch.ones(2, 5).cuda()\ny = smear(x)\nz = y + 1\nz.sum().item()")
    assert (kernel.report()["suggested_rerun"], "illegal memory" in kernel.report()["findings"][0]["headline"]) == (
        "cuda",
        True,
    )
    finding = cause(kernel.rerun(device="cuda"), "device-side-assert")
    assert finding["origins"][-1]["source"] == "y = smear(x)"
    assert "(2, 5)" in evidence(finding, "Operands")


def test_the_dead_kernel_holds_too_much_of_the_gpu():
    with Kernel(environment={"SIMCUDA_MEMORY_MB": "100"}) as kernel:
        fill = "rows = int(torch.cuda.get_device_properties(0).total_memory * 0.6) // 4096"
        fault = "table(torch.tensor([rows]).cuda()).sum().item()"
        fail(kernel, "%load_ext dltriage", IMPORTS, fill, "table = nn.Embedding(rows, 1024, device='cuda')", fault)
        report = kernel.rerun(device="cuda")
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "of GPU memory. Your kernel holds" in notes(report)
