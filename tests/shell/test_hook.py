"""When a card appears, and what the first one says."""

import pytest

from tests.support.gpu import has_real_gpu
from tests.support.kernel import REPORT, Kernel
from tests.support.notebook import DATA, FAILING, FAULT, IMPORTS, MODEL, cause, evidence, fail, notes

pytestmark = pytest.mark.kernel


def test_an_assert_gets_a_card_under_its_traceback(kernel):
    result = fail(kernel, DATA, MODEL, FAILING)
    [card] = result.cards
    report = card[REPORT]
    assert result.kinds.index("error") < result.kinds.index("display_data")
    assert "device-side assert" in result.message
    assert set(card) == {"text/plain", "text/html", REPORT}
    assert (report["restart_needed"], report["suggested_rerun"]) == (True, "cpu")
    assert report["findings"][0]["confidence"] == "likely"
    assert "class label" in report["findings"][0]["headline"]
    assert "n_classes" in evidence(report["findings"][0], "Assertion")
    assert "restart the kernel" in card["text/plain"]
    assert "device-side assert" in kernel.value("str(__import__('sys').last_value)")


@pytest.mark.parametrize(
    "cell",
    [
        f"%%time\n{FAILING}",
        f"%%capture\n{FAILING}",
        f"%time {FAULT}.item()",
        FAULT,
        f"display({FAULT})",
        f"try:\n    {FAULT}.item()\nfinally:\n    model.cpu()",
        f"try:\n    {FAULT}.item()\nexcept RuntimeError:\n    raise ValueError('training failed')",
    ],
    ids=["%%time", "%%capture", "%time", "repr", "display", "cleanup", "wrapped"],
)
def test_an_assert_is_seen_and_rerun_wherever_it_surfaces(kernel, cell):
    assert len(fail(kernel, DATA, MODEL, cell).cards) == 1
    assert cause(kernel.rerun())["origins"][0]["cell"] == 3


@pytest.mark.skipif(has_real_gpu(), reason="a real GPU cannot be told which error to give first")
@pytest.mark.parametrize("mask", ["EXECUTION_FAILED", "NOT_INITIALIZED"])
def test_an_assert_is_recognised_behind_cublas(mask):
    with Kernel(environment={"SIMCUDA_CUBLAS": mask}) as kernel:
        cell = "nn.Linear(2, 2).cuda()\nhead = nn.Linear(2, 2).cuda()\nhead(table(torch.tensor([9]).cuda()))"
        result = fail(kernel, "%load_ext dltriage", IMPORTS, "table = nn.Embedding(3, 2).cuda()", cell)
        assert mask in result.message
        assert "follows from an earlier device-side assert" in result.cards[0]["text/plain"]


def test_a_cudnn_error_is_an_assert_only_when_the_device_says_so(kernel):
    mask = "raise RuntimeError('cuDNN error: CUDNN_STATUS_EXECUTION_FAILED')"
    kernel.cells(DATA, MODEL)
    assert kernel.run(mask).cards == []
    fail(kernel, f"loss = {FAULT}\n{mask}")


def test_the_journal_hears_the_assertion_where_the_kernel_does_not():
    with Kernel(arguments=["--IPKernelApp.capture_fd_output=False"]) as kernel:
        fail(kernel, "%load_ext dltriage", IMPORTS, DATA, MODEL, FAILING)
        assert "class label" in kernel.report()["findings"][0]["headline"]


def test_without_the_assertion_text_the_rerun_still_finds_the_cause():
    with Kernel(
        arguments=["--IPKernelApp.capture_fd_output=False", "--DLTriage.journal=False"]
    ) as kernel:  # as in Colab
        fail(kernel, "%load_ext dltriage", IMPORTS, DATA, MODEL, FAILING)
        assert kernel.report()["findings"][0]["confidence"] == "possible"
        assert cause(kernel.rerun())["patches"][0]["verified"] is True


def test_later_errors_get_one_line_that_points_back(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    first = kernel.report()
    later = kernel.run("torch.ones(1).cuda()")
    assert later.cards == []
    [line] = [line for line in later.text.splitlines() if "dltriage" in line]
    assert "In [5]" in line
    assert kernel.report() == first


def test_an_ordinary_error_does_not_replace_the_assert(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    assert kernel.run("1 / 0").cards == []
    cause(kernel.rerun())


@pytest.mark.parametrize("cell", [FAILING, f"%%time\n{FAILING}", FAULT], ids=["plain", "%%time", "repr"])
def test_loaded_after_the_error(bare_kernel, cell):
    bare_kernel.cells(IMPORTS, DATA, MODEL)
    bare_kernel.run("unrelated = 1\nunrelated.typo")
    bare_kernel.run(cell)
    bare_kernel.run("!echo installing")
    assert len(bare_kernel.run("%load_ext dltriage").cards) == 1
    report = bare_kernel.rerun()
    assert cause(report)["origins"][0]["cell"] == 2
    assert "random state is unknown" in notes(report)


def test_loaded_after_an_error_on_the_cpu(bare_kernel):
    bare_kernel.cells(IMPORTS, DATA)
    bare_kernel.run("F.cross_entropy(nn.Linear(2, 3)(features), labels)")
    [card] = bare_kernel.run("%load_ext dltriage").cards
    assert card[REPORT]["findings"][0]["rule"] == "label-offset"
    assert not card[REPORT]["restart_needed"]


@pytest.mark.parametrize("cell", ["1 / 0", "[1][3]", "np.ones(2)[[5]]", "def (", "{}['labels']", "raise SystemExit"])
def test_other_errors_get_no_card(kernel, cell):
    result = kernel.run(cell)
    assert result.error
    assert result.bundles == []
    assert "dltriage" not in result.text


def test_an_error_in_a_loader_worker_is_found_by_a_rerun(kernel):
    kernel.cells(DATA, "def collate(rows):\n    return F.one_hot(torch.stack(rows), 3)")
    kernel.run("for batch in DataLoader(list(labels), batch_size=4, collate_fn=collate, num_workers=1):\n    pass")
    assert kernel.report()["suggested_rerun"] == "cpu"
    report = kernel.rerun()
    assert report["reruns"][0]["outcome"] == "reproduced"
    assert "holds 3" in evidence(report["findings"][0], "Found")
