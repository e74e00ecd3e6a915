"""The extension's buttons touch nothing but what they name."""

import json
import shutil

import pytest

from tests.browser.support import APPS, CALL, LABELS, LOAD, PANEL, PATCHED
from tests.support.command import ROOT, write_notebook
from tests.support.kernel import REPORT

pytestmark = pytest.mark.extended
expect = pytest.importorskip("playwright.sync_api", reason="only scripts/test-extended installs it").expect
expect.set_options(timeout=60_000)
NET = "import torch\nfrom net import labels"
# It runs until the test makes its file.
TRAINING = "import os, time\nwhile not os.path.exists('{0}'): time.sleep(0.05)\nprint('trained')"


def test_stop_cancels_only_our_work(lab):
    slow = f"import os, time\ndef step():\n    time.sleep(600 * os.path.exists('slow'))\n    {CALL}\nstep()"
    helper = "import subprocess\nhelper = subprocess.Popen(['sleep', '600'])"
    lab.run_new(f"{LOAD}\n%xmode Minimal\n{helper}", LABELS, slow, TRAINING.format("go"), "print(helper.poll())")
    lab.show_card(cell=2)
    lab.start(3)
    lab.button("Export notebook").click()
    expect(lab.status).to_contain_text("Waiting for the kernel")
    lab.button("Stop").click()
    expect(lab.status).to_contain_text("Stopped before it began")
    (lab.folder / "go").touch()
    lab.wait_for_output(3, "trained")

    (lab.folder / "slow").touch()
    lab.button("Verify").click()
    expect(lab.status).to_contain_text("Running In [3]")
    lab.start(4)
    lab.button("Stop").click()
    lab.wait_for_output(4, "None")
    [report] = [output["data"][REPORT] for output in lab.outputs(2) if REPORT in output.get("data", {})]
    assert [rerun["outcome"] for rerun in report["reruns"]] == ["cancelled"]
    assert list(lab.folder.glob("repro*")) == []


def test_a_duplicated_cells_card_patches_the_duplicate(lab):
    lab.run_new(f"{LOAD}\n%xmode Minimal", f"{LABELS}\n{CALL}")
    lab.show_card()
    lab.page.evaluate(f"{PANEL}.content.activeCellIndex = 1")
    lab.command("notebook:duplicate-below")
    lab.button("Apply").nth(1).click()
    expect(lab.status).to_contain_text("Patched")
    assert [PATCHED in lab.source(at) for at in (1, 2)] == [False, True]
    expect(lab.page.locator(".dltriage-buttons").last).to_contain_text("Revert")


def test_a_new_card_works_while_its_kernel_is_still_busy(lab):
    waiting = f"get_ipython().events.register('post_run_cell', lambda _: exec({TRAINING.format('go')!r}))"
    failing = f"{waiting}\n{LABELS}\n{CALL}"
    lab.run_new(f"{LOAD}\n%xmode Minimal\nimport torch", "torch.nn.Linear(5, 2)(torch.ones(3, 4))", failing)
    lab.wait_for_output(1, "in_features")
    lab.page.wait_for_timeout(1500)  # for the page to learn which cards the kernel holds
    lab.start(2)
    lab.show_card()
    expect(lab.cards.last).to_contain_text("The labels start at 1")
    lab.button("Apply").last.click()
    expect(lab.status).to_contain_text("Waiting for the kernel")
    (lab.folder / "go").touch()
    expect(lab.status).to_contain_text("Patched")


def test_an_asserts_card_after_another_error_and_after_its_cell_ran_again(lab):
    data = "import torch\nlabels = torch.tensor([1, 2, 3] * 4)"
    failing = "torch.nn.functional.cross_entropy(torch.ones(12, 3).cuda(), labels.cuda()).item()"
    lab.run_new(f"{LOAD}\n%xmode Minimal", data, failing, "torch.nn.Linear(5, 2)(torch.ones(3, 4))")
    lab.start(3)
    lab.wait_for_output(3, "in_features")
    lab.show_card(cell=2)
    lab.button("Rerun on CPU").first.click()
    lab.cards.first.get_by_text("verified", exact=True).wait_for()
    lab.start(2)
    lab.wait_for_output(2, "still dead")
    lab.show_card("lab-7-again", cell=2).get_by_text("verified", exact=True).wait_for()
    for at in (0, 1):
        expect(lab.button("Export notebook").nth(at)).to_be_enabled()


@APPS
def test_a_files_patch_its_editor_and_its_revert(front_for, app):
    lab = front_for(app)
    (file := lab.folder / "net.py").write_text(f"{LABELS}\n")
    lab.run_new(f"{LOAD}\n%xmode Minimal", NET, CALL)
    lab.show_card()
    editor = lab.open_editor("net.py")
    editor.type("# unsaved")
    lab.button("Apply").click()
    expect(lab.status).to_contain_text("net.py is open with unsaved changes")
    assert (file.read_text(), editor.text()) == (f"{LABELS}\n", f"# unsaved{LABELS}\n")
    editor.discard()

    lab.button("Apply").dblclick(delay=250)
    expect(lab.status).to_contain_text("Patched net.py")
    editor.wait_for(PATCHED)
    lab.command("docmanager:save")
    lab.open("test.ipynb")
    lab.show_card()
    lab.button("Restart and run to here").click()
    lab.button("Restart and run").click()
    lab.wait_for_output(2, "tensor(")
    lab.start(2)
    lab.wait_for_output(2, "tensor(")
    lab.command("docmanager:save")

    lab.open("test.ipynb")
    editor = lab.open_editor("net.py")
    expect(lab.page.get_by_text("dltriage patched net.py.")).to_be_visible()
    lab.page.screenshot(path=ROOT / "build" / "screenshots" / f"{app}-8-receipt.png")
    lab.button("Revert").click()
    editor.wait_for(LABELS)
    assert file.read_text() == f"{LABELS}\n"
    lab.button("Apply").click()
    lab.button("Keep").click()
    expect(lab.button("Revert")).to_have_count(0)
    assert PATCHED in file.read_text()


@APPS
def test_a_copied_project_whose_kernel_is_shut_down(front_for, app):
    lab = front_for(app)
    (original := lab.folder / "net.py").write_text(f"{LABELS}\n")
    check = "import os, torch\nassert not os.path.exists('broken')\nprint('checked')"
    lab.run_new(f"{LOAD}\n%xmode Minimal", check, f"{NET}\nprint('imported')", CALL)
    lab.command("docmanager:save")
    copy = shutil.copytree(lab.folder, lab.folder.with_name(f"{lab.folder.name}-copy"))
    lab.folder = copy
    lab.open("test.ipynb")
    (copy / "broken").touch()
    lab.page.evaluate(f"{PANEL}.sessionContext.shutdown()")
    lab.show_card()
    lab.button("Apply, restart and run to here").click()
    lab.button("Restart and run").click()
    lab.wait_for_output(1, "AssertionError")
    lab.wait_for_output(2, "imported")  # it never ran, and so keeps its output
    assert (PATCHED in (copy / "net.py").read_text(), original.read_text()) == (True, f"{LABELS}\n")

    lab.show_card()
    if app == "lab":
        lab.page.get_by_role("link", name="net.py line 2").click()
        lab.page.wait_for_function(f"{PANEL}.context?.path === '{copy.name}/net.py'")
        lab.command("docmanager:open", path=f"{copy.name}/test.ipynb")
        lab.page.wait_for_function(f"{PANEL}.sessionContext")
    (copy / "broken").unlink()
    lab.page.evaluate(f"{PANEL}.sessionContext.shutdown()")
    lab.button("Restart and run to here").click()
    lab.button("Restart and run").click()
    lab.wait_for_output(3, "tensor(")
    assert lab.page.evaluate(f"{PANEL}.content.widgets.map(cell => cell.model.executionCount)") == [1, 2, 3, 4]


def test_restart_and_run_leaves_out_a_cell_that_never_ran(lab):
    (weights := lab.folder / "best.pt").write_text("trained")
    (lab.folder / "net.py").write_text(f"{LABELS}\n")
    write_notebook(lab.folder / "test.ipynb", LOAD, "import os\nos.remove('best.pt')", NET, CALL)
    lab.open("test.ipynb")
    for cell in (0, 2, 3):
        lab.start(cell)
    lab.show_card()
    lab.page.evaluate(f"{PANEL}.content.widgets[2].model.clearExecution()")
    lab.button("Apply, restart and run to here").click()
    expect(lab.status).to_contain_text("Cells that have not run are left out: 1.")
    lab.button("Restart and run").click()
    lab.wait_for_output(3, "execute_result")
    assert lab.page.evaluate(f"{PANEL}.content.widgets.map(cell => cell.model.executionCount)") == [1, None, 2, 3]
    assert weights.read_text() == "trained"


def test_a_card_that_holds_the_whole_file_and_lacks_the_newer_words(lab):
    (file := lab.folder / "net.py").write_text(f"{LABELS}\n")
    lab.run_new(f"{LOAD}\n%xmode Minimal", NET, CALL)
    [card] = [output for output in lab.outputs(2) if REPORT in output.get("data", {})]
    whole = {"before": f"{LABELS}\n", "after": PATCHED + "\n"}
    card["data"][REPORT]["version"] = 1
    card["data"][REPORT]["findings"][0]["patches"][0]["edits"] = [
        {"cell": None, "cell_id": None, "path": str(file), **whole}
    ]
    controls = card["metadata"][REPORT]
    del controls["folder"], controls["words"]["keep"], controls["words"]["receipt"], controls["words"]["ended"]
    outputs = f"{PANEL}.content.widgets[2].model.outputs"
    lab.page.evaluate(f"() => {{ {outputs}.clear(); {outputs}.add({json.dumps(card)}) }}")
    lab.button("Apply, restart and run to here").click()
    lab.button("Restart and run").click()
    lab.wait_for_output(2, "tensor(")
    expect(lab.button("Keep")).to_be_visible()
    lab.button("Revert").click()
    expect(lab.status).to_contain_text("Reverted net.py")
    assert file.read_text() == whole["before"]


def test_a_cells_secret_is_not_in_the_card_and_outlasts_apply_and_revert(lab):
    secret = "api_key = 'Tr0ub4dor3x'  # (.*)\n"
    lab.run_new(f"{LOAD}\n%xmode Minimal", secret + LABELS, CALL)
    lab.show_card()
    lab.button("Apply").click()
    expect(lab.status).to_contain_text("Patched")
    assert (lab.source(1), "Tr0ub4dor3x" in json.dumps(lab.outputs(2))) == (secret + PATCHED, False)
    lab.button("Revert").click()
    expect(lab.button("Apply")).to_be_visible()
    assert lab.source(1) == secret + LABELS


def test_a_secret_that_an_edit_brings_is_not_kept_and_no_mark_is_applied_for_it(lab):
    old, new = (f"api_key = '{word}'\n" for word in ("Tr0ub4dor3x", "N3wS3cret9x"))
    lab.run_new(f"{LOAD}\n%xmode Minimal", old + LABELS, CALL, f"%%dltriage judge\n# In [2]\n{new}{PATCHED}")
    lab.show_card(cell=2)
    lab.start(3)
    lab.wait_for_output(3, "mends")
    lab.button("Apply patch 1").last.click()
    expect(lab.status).to_contain_text("brings a secret")
    assert "N3wS3cret9x" not in json.dumps([lab.outputs(2), lab.outputs(3)])
    assert lab.source(1) == old + LABELS
