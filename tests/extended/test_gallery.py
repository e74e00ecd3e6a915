"""Every notebook of the gallery gives the cards that its text promises, with a GPU and without."""

from dataclasses import dataclass

import nbformat
import pytest

from tests.support.command import ROOT
from tests.support.gpu import gpu_environment
from tests.support.kernel import REPORT, SHORT_TRACEBACKS, Kernel
from tests.support.notebook import cause
from tests.support.restartable import Restartable

pytestmark = pytest.mark.extended
GALLERY = ROOT / "notebooks"
NAMES = sorted(path.stem for path in GALLERY.glob("*.ipynb"))
with_and_without_a_gpu = pytest.mark.parametrize("gpu", [True, False], ids=["gpu", "no-gpu"])


@dataclass
class Card:
    rule: str
    origin: str  # a part of its first line
    confidence: str = "confirmed"
    is_assert: bool = False  # on a GPU
    offers_rerun: bool = True  # also where there was no assert, to try its patch


# Those whose last cell is the one that fails.
CARDS = {
    "channels_last": Card("channel-axis", "self.conv(vectors)"),
    "empty_sequence": Card("empty-sample", "for word in tokenize(text)"),
    "non_contiguous_view": Card("view-not-contiguous", "grid.permute(", offers_rerun=False),
    "padded_labels": Card("label-marker-not-ignored", "row + [-1]", is_assert=True),
    "roberta_sentence_pair": Card("token-types", "token_type_ids=segments", is_assert=True),
    "shifted_checkpoint": Card("checkpoint-shifted", "model.load_state_dict(weights)"),
    "swapped_arguments": Card("arguments-swapped", "model(segment_ids, input_ids)", is_assert=True),
}
WITH_THEIR_OWN_TEST = ["dead_kernel", "flat_loss", "guard", "tour"]
# test_pretrained.py runs this one on the GPU.
RUNS = [(name, gpu) for name in CARDS for gpu in (True, False) if (name, gpu) != ("roberta_sentence_pair", True)]


def read(name):
    return nbformat.read(GALLERY / f"{name}.ipynb", nbformat.NO_CONVERT)


def code_cells(name):
    return [cell for cell in read(name).cells if cell.cell_type == "code"]


def is_meant_to_fail(cell):
    return "raises-exception" in cell.metadata.get("tags", [])


def run_cells(kernel, cells):
    """Their results. Exactly the tagged ones must fail."""
    results = []
    for cell in cells:
        results.append(result := kernel.run(cell.source))
        assert bool(result.error) == is_meant_to_fail(cell), f"{cell.id}: {result.error}: {result.message}"
    return results


def report_on(result):
    assert result.cards, f"no card: {result.error}: {result.message}"
    return result.cards[-1][REPORT]


def check(report, card):
    finding = report["findings"][0]
    assert (finding["rule"], finding["confidence"]) == (card.rule, card.confidence), finding
    assert card.origin in finding["origins"][0]["source"], finding["origins"]
    return finding


def check_first_card(report, card, gpu):
    is_assert = card.is_assert and gpu
    assert report["restart_needed"] == is_assert
    assert report["suggested_rerun"] == ("cpu" if is_assert or card.offers_rerun else None)
    if is_assert:
        assert report["findings"][0]["rule"] == "device-side-assert"
    else:
        check(report, card)


def check_verified(report, card):
    patch = check(report, card)["patches"][0]
    assert patch["verified"] is True, patch["verification"]


def test_every_notebook_has_an_expectation():
    assert sorted([*CARDS, *WITH_THEIR_OWN_TEST]) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_clean_and_listed(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert notebook.metadata.colab.name == f"{name}.ipynb"
    assert "widgets" not in notebook.metadata
    assert notebook.cells[0].cell_type == "markdown"
    assert all(cell.id.startswith("cell-") for cell in notebook.cells)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(name))
    assert f"({name}.ipynb)" in (GALLERY / "README.md").read_text()


@pytest.mark.parametrize(("name", "gpu"), RUNS, ids=[f"{name}-{'gpu' if gpu else 'no-gpu'}" for name, gpu in RUNS])
def test_a_broken_notebook_gets_its_cause(name, gpu):
    card = CARDS[name]
    with Kernel(gpu, arguments=SHORT_TRACEBACKS) as kernel:
        report = report_on(run_cells(kernel, code_cells(name))[-1])
        check_first_card(report, card, gpu)
        if report["suggested_rerun"]:
            report = kernel.rerun()
            cause(report, card.rule)
            check_verified(report, card)
        elif gpu:  # once is enough, as it takes seconds
            check_verified(report_on(kernel.run("%dltriage verify")), card)


@with_and_without_a_gpu
def test_the_tour(gpu):
    dtype, offset = Card("input-dtype", "np.zeros"), Card("label-offset", "stars = ", is_assert=True)
    with Kernel(gpu, arguments=SHORT_TRACEBACKS) as kernel:
        results = run_cells(kernel, code_cells("tour"))
        nbformat.validate(nbformat.read(kernel.folder / "stars_repro.ipynb", 4))
    _, _, ordinary, verified, training, rerun, applied, repro, markdown, log, _, chinese = results

    check_first_card(report_on(ordinary), dtype, gpu)
    check_verified(report_on(verified), dtype)
    assert report_on(verified)["suggested_rerun"] is None
    check_first_card(report_on(training), offset, gpu)
    finding = cause(report_on(rerun), offset.rule)
    check_verified(report_on(rerun), offset)
    assert [new["text"] for new in applied.payload] == [edit["after"] for edit in finding["patches"][0]["edits"]]
    assert f"### {finding['headline']}" in markdown.text
    check(report_on(log), Card("tensor-to-numpy", "logits.numpy()", "likely"))
    assert "矩阵" in check(report_on(chinese), Card("tensor-operation", "self.head(features)", "likely"))["headline"]
    assert "Checked: it reproduces the error" in repro.text


@with_and_without_a_gpu
def test_a_flat_loss_is_explained(gpu):
    with Kernel(gpu) as kernel:
        *_, trained, checked = run_cells(kernel, code_cells("flat_loss"))
    assert "no weight has moved" in trained.text
    check_verified(report_on(checked), Card("weights-not-in-optimizer", "network(32)"))


@with_and_without_a_gpu
def test_training_goes_on_under_the_guard(gpu):
    with Kernel(gpu, arguments=SHORT_TRACEBACKS) as kernel:
        *_, stopped, resumed = run_cells(kernel, code_cells("guard"))
        assert kernel.value("model[0].weight.is_cuda") == gpu
    check_first_card(report_on(stopped), Card("table-too-small", "nn.Embedding(60, 8)", "likely"), gpu)
    assert ("The guard stopped this call" in stopped.cards[-1]["text/plain"]) == gpu
    assert resumed.text.count("loss") == 3


@with_and_without_a_gpu
def test_a_dead_kernel_is_explained_after_the_restart(gpu, tmp_path):
    *before, fatal, last = code_cells("dead_kernel")
    assert is_meant_to_fail(fatal)
    assert last.source == "%load_ext dltriage"  # which `crash` runs
    with Restartable(tmp_path, environment=gpu_environment() if gpu else {"CUDA_VISIBLE_DEVICES": ""}) as kernel:
        run_cells(kernel, before)
        report = report_on(kernel.crash(fatal.source))
    assert report["error"] == {"type": "KernelDied", "message": "SIGSEGV"}
    finding = check(report, Card("process-crash", "features -= ", "likely"))
    assert 'mmap_mode="r"' in finding["origins"][1]["source"]
