"""`%%dltriage judge`, and the trial that comes before Apply."""

import pytest

from tests.support.kernel import REPORT
from tests.support.notebook import assert_nothing_left
from tests.support.offers import FAILING, HIDING, LABELS, MENDING, STEP, offering

pytestmark = pytest.mark.kernel


def handed_out(result):
    return [found["text"] for found in result.payload]


def test_a_pasted_edit_reaches_the_card_only_if_it_mends(kernel):
    assert "no failure" in kernel.run(f"%%dltriage judge\n{MENDING}").text
    kernel.cells(LABELS)
    kernel.run(STEP)
    assert "paste the edit under it" in kernel.run("%dltriage judge").text
    assert "No cell In [40]" in kernel.run("%%dltriage judge\n# In [40]\npass").text
    hiding = kernel.run(f"%%dltriage judge\n{HIDING}")
    assert "Your edit of In [4] only hides the fault  [hides]\nWhy" in hiding.text
    assert "clamp(max=2)" not in str([patch["edits"] for patch in kernel.report()["findings"][0]["patches"]])

    own = f"{MENDING}  # mine"
    mending = kernel.run(f"%%dltriage judge\nTry this:\n```python\n# In [4]\n{own}\n```\nGood luck!")
    patch = mending.cards[-1][REPORT]["findings"][0]["patches"][0]
    assert ("[mends]" in mending.text, patch["title"], patch["verified"]) == (
        True,
        "The assistant's edit of In [4]",
        True,
    )
    assert handed_out(kernel.run("%dltriage apply 1")) == [own]
    assert_nothing_left(kernel)


def test_apply_tries_the_patch_first(kernel):
    kernel.cells(LABELS)
    kernel.run(STEP)
    shown = kernel.run(offering(HIDING, FAILING, MENDING, cell=3))
    assert "Not applied: the patch does not work" in str(kernel.click(shown, "Apply patch 2").messages)
    hiding = kernel.run("%dltriage apply")
    assert (handed_out(hiding), "would only hide the fault" in hiding.text) == ([], True)
    assert handed_out(kernel.run("%dltriage apply")) == [MENDING]
    assert [patch["verdict"] for patch in kernel.report()["findings"][0]["patches"]] == ["mends"]

    kernel.run(offering(HIDING, MENDING, cell=3, question="Which is it?"))
    assert "Which is it? Depending on your answer" in kernel.run("%dltriage apply").text
    kernel.cells("%config DLTriage.rerun_timeout = 0.001")
    undecided = kernel.run("%dltriage apply 2")
    assert (handed_out(undecided), "Apply it again" in undecided.text) == ([], True)
    assert handed_out(kernel.run("%dltriage apply 2")) == [MENDING]
