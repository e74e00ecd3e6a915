"""Without the extension, Apply goes by the text with which each cell last ran."""

import pytest

from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.messages import UserError
from dltriage.report import Edit, Patch
from dltriage.shell.newest import for_newest_text

OLD = "rate = 0.1\nlayer = Linear(5, 2)\nlayer.train()"
FIXED = OLD.replace("(5", "(4")


def handed_out(*later, cell_id="a", before=OLD, after=FIXED, earlier=()):
    texts = [(before, cell_id), *earlier, ("layer(x)", cell_id and "failing")]
    runs = [Execution(Source(text, cell=at, cell_id=id_)) for at, (text, id_) in enumerate([*texts, *later], 1)]
    patch = Patch("", [Edit(1, cell_id, None, before, after)])
    return for_newest_text(patch, History(runs), len(texts) - 1)[0].edits[0].after


@pytest.mark.parametrize(("first", "second"), [("a", "a"), (None, None), (None, "a")], ids=["ids", "none", "late load"])
def test_the_patch_follows_the_cell_or_says_why_not(first, second):
    def edited(text):
        return "# mine\n" + text.replace("0.1", "0.5")

    assert handed_out((edited(OLD), second), ("print(rate)", second and "b"), cell_id=first) == edited(FIXED)
    assert handed_out((edited(OLD), second), (OLD, second), cell_id=first) == FIXED
    for text in (OLD.replace("2)", "3)"), f"{OLD}\nlayer = Linear(5, 2)", "rate, layer = load()"):
        with pytest.raises(UserError, match=r"In \[1\] has since been edited and run as In \[3\]"):
            handed_out((text, second), cell_id=first)
    with pytest.raises(UserError, match="has the patch already"):
        handed_out((edited(FIXED), second), cell_id=first)


def test_another_cell_is_not_taken_for_it():
    counterpart = OLD.replace("0.1", "0.2")
    assert handed_out((counterpart, "b")) == FIXED
    assert handed_out((counterpart, None), ("rate = 3", None), cell_id=None, earlier=[(counterpart, None)]) == FIXED


def test_a_line_that_is_there_twice_and_an_insertion_go_by_their_neighbours():
    before, after = "a = 1\nf(a)\nb = 2\nf(a)", "a = 1\nf(a)\nb = 2\nf(b)"
    assert handed_out((f"c = 0\n{before}", "a"), before=before, after=after) == f"c = 0\n{after}"
    after = before.replace("b = 2", "b = 2\nb -= 1")
    assert handed_out((f"c = 0\n{before}", "a"), before=before, after=after) == f"c = 0\n{after}"
    with pytest.raises(UserError):
        handed_out((before.replace("b = 2", "b = 2\nb = b - 1"), "a"), before=before, after=after)


@pytest.mark.kernel
def test_the_button_and_the_magic_hand_out_the_newest_text(kernel):
    cell = "labels = torch.tensor([1, 2, 3] * 4)\nepochs = 1"
    kernel.run(cell, "data")
    shown = kernel.run("F.cross_entropy(torch.ones(12, 3), labels)")
    kernel.run(edited := cell.replace("= 1", "= 30"), "data")
    assert [found["text"] for found in kernel.run("%dltriage apply").payload] == [edited.replace("4)", "4) - 1")]
    assert "epochs = 30" in kernel.click(shown, "Apply").cards[-1]["text/html"].partition("Click it to select all")[2]

    kernel.run(edited.replace("4)", "7)"), "data")
    refused, clicked = kernel.run("%dltriage apply"), kernel.click(shown, "Apply")
    assert (refused.payload, "no longer fits" in refused.text) == ([], True)
    assert "Click it to select all" not in clicked.cards[-1]["text/html"]
    assert "no longer fits" in str(clicked.messages)


def test_no_second_patch_is_offered_while_the_kernel_runs_a_modules_old_code(kernel):
    module, loss = kernel.folder / "stars.py", "F.cross_entropy(torch.ones(12, 3), labels)"
    module.write_text("import torch\ndef load():\n    return torch.tensor([1, 2, 3] * 4)\n")
    kernel.cells("import stars", "labels = stars.load()")
    module.write_text(module.read_text().replace("* 4)", "* 4) - 1"))
    kernel.cells("labels = stars.load()")
    assert kernel.run(loss).error
    for report in (kernel.report(), kernel.rerun()):
        assert [patch for finding in report["findings"] for patch in finding["patches"]] == []
        assert "`stars.py` changed after the import" in report["notes"][-1]


def test_a_module_without_a_last_newline_has_not_changed(kernel):
    text = "import torch\ndef step():\n    torch.nn.functional.cross_entropy(torch.ones(3, 3), torch.tensor([1, 2, 3]))"
    (kernel.folder / "stars.py").write_text(text)
    kernel.cells("import stars")
    assert kernel.run("stars.step()").error
    assert kernel.report()["notes"] == []
