"""Every card of a live kernel keeps working, whatever has run since."""

import re

import psutil
import pytest

from tests.support.kernel import REPORT
from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, cause, fail

pytestmark = pytest.mark.kernel
ANOTHER = "layer = nn.Linear(5, 2)\nlayer(torch.ones(3, 4))"


def test_an_asserts_card_outlasts_later_errors_changed_variables_and_a_reload(kernel):
    first = fail(kernel, DATA, MODEL, FAILING)
    second = kernel.run("tags = torch.tensor([1, 2] * 4)\nF.cross_entropy(torch.ones(8, 2), tags)")
    kernel.cells("labels -= 1\nstars = np.zeros(3)\ndel model")
    assert kernel.click(second, "Verify").cards[-1][REPORT]["findings"][0]["patches"][0]["verified"] is True
    assert [child for child in kernel.children() if child.status() != psutil.STATUS_ZOMBIE] == [], "one at a time"

    finding = cause(kernel.click(first, "Rerun on CPU").cards[-1][REPORT])
    assert (finding["origins"][0]["cell"], finding["patches"][0]["verified"]) == (3, True)
    assert "* 4) - 1" in kernel.click(first, "Apply").cards[-1]["text/html"].partition("Click it to select all")[2]
    assert "Wrote repro.ipynb" in str(kernel.click(first, "Export notebook").messages)
    assert "np.zeros(3)" not in (kernel.folder / "repro.ipynb").read_text()
    assert not kernel.report()["restart_needed"], "the magics stay with the latest failure"
    assert_nothing_left(kernel)

    kernel.cells("%reload_ext dltriage")
    later = kernel.run("torch.ones(1).cuda()")
    assert (later.cards, "In [5]. `%dltriage` shows that card" in later.text) == ([], True)
    assert cause(kernel.run("%dltriage").cards[0][REPORT]) == finding


def test_an_earlier_rerun_sees_nothing_of_later_cells(kernel):
    def found(*later):
        kernel.cells(
            "vocab = {word: at for at, word in enumerate('abcdef')}\ndef encode(text): return [vocab[c] for c in text]",
            "table = nn.Embedding(4, 2)\nrows = [torch.tensor(encode(text)) for text in ('ab', 'ef')]",
            "def collate(batch): return table(torch.stack(batch)).detach()",
        )
        shown = kernel.run("for batch in DataLoader(rows, collate_fn=collate, num_workers=1): pass")
        for cell in later:
            kernel.run(cell)
        finding = kernel.click(shown, "Rerun on CPU").cards[-1][REPORT]["findings"][0]
        told = [finding[key] for key in ("confidence", "headline", "evidence", "explanation")]
        return re.sub(r"In \[\d+\]", "", str(told))

    changes = "vocab.update(x=6, y=7)\nrows[1].zero_()\ntable = None\ndef encode(text): return [0]\ndel collate"
    assert found(changes, ANOTHER) == (at_once := found())
    assert "`num_embeddings`, set to 4" in at_once


def test_the_failing_cell_gets_its_card_back_on_a_dead_gpu(kernel):
    kernel.cells(DATA, MODEL, "once = [1]")
    cell = f"once.pop()\n{FAILING}"
    assert kernel.run(cell, "failing").cards
    for text, error in ((cell, "IndexError"), (FAILING, None)):  # it stumbles earlier; it has been edited
        kernel.run(ANOTHER)
        again = kernel.run(text, "failing")
        assert error in (again.error, None)
        assert [card[REPORT] for card in again.cards] == [kernel.report()]
        assert kernel.report()["restart_needed"]
    found = kernel.click(again, "Rerun on CPU").cards[-1][REPORT]
    cause(found)
    assert kernel.run(cell, None).cards[-1][REPORT] == found


def test_editing_a_cell_over_and_over_holds_a_bounded_number_of_failures(kernel):
    count = "sum(type(found).__name__ in ('Investigation', 'Button') for found in __import__('gc').get_objects())"
    counts = []
    for widths in (range(5, 30), range(30, 40)):
        assert all(kernel.run(ANOTHER.replace("5", str(width)), "edited").cards for width in widths)
        kernel.value("__import__('gc').collect()")
        counts.append(kernel.value(count))
    assert counts[0] == counts[1]


def test_a_workers_assert_leaves_the_kernels_gpu_alive(kernel):
    trial = "def trial():\n    return nn.Embedding(2, 2).cuda()(torch.tensor([5]).cuda()).sum().item()"
    kernel.cells(trial, "import concurrent.futures, multiprocessing")
    pool = "concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('fork'))"
    assert kernel.run(f"with {pool} as pool:\n    pool.submit(trial).result()").cards
    assert not kernel.report()["restart_needed"]
    assert kernel.run("trial()").cards
    assert kernel.report()["restart_needed"]


def test_a_cell_that_waits_for_its_children_does_not_wait_for_ours(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    assert kernel.run("import os\nos.wait()").error == "ChildProcessError"
