"""The main job in a real browser. Screenshots go to build/screenshots."""

import json
import shutil

import pytest

from tests.support.command import ROOT
from tests.support.kernel import REPORT

pytestmark = pytest.mark.extended
NOTEBOOK = "padded_labels.ipynb"
CAUSE = "Label -1 is not a class, and the loss only ignores -100"


def command(page, name, **arguments):
    page.evaluate(
        "async ([name, args]) => { await jupyterapp.commands.execute(name, args).catch(() => {}) }", [name, arguments]
    )


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    page.evaluate("jupyterapp.shell.collapseLeft()")


def show_card(page, name):
    """Cells that are off the screen are not in the page."""
    page.evaluate(
        "async () => { const cells = jupyterapp.shell.currentWidget.content;"
        "await cells.scrollToItem(cells.widgets.length - 1, 'end') }"
    )
    card = page.locator(".dltriage-card").first
    card.evaluate("card => card.scrollIntoView({block: 'center'})")
    page.wait_for_timeout(500)
    page.screenshot(path=ROOT / "build" / "screenshots" / f"{name}.png")
    return card


def test_one_click_from_the_assert_to_the_patch_and_the_card_survives_reopening(lab, page):
    folder, address = lab
    shutil.copy(ROOT / "notebooks" / NOTEBOOK, folder)
    open_notebook(page, address(NOTEBOOK))
    command(page, "notebook:run-all-cells")
    card = show_card(page, "1-assert")
    assert "class label outside its range" in card.inner_text()

    page.get_by_role("button", name="Rerun on CPU").click()
    page.get_by_text("Interrupt to stop").wait_for()
    show_card(page, "2-working")
    card.get_by_text("verified", exact=True).wait_for()
    page.get_by_role("button", name="Apply").wait_for()
    shown = show_card(page, "3-cause").inner_text()
    assert page.locator(".dltriage-card").count() == 1
    for part in (CAUSE, "confirmed", "In [4] line 6", "dataset rows 4, 5 and 6", "row + [-100] * (width"):
        assert part in shown
    assert card.bounding_box()["height"] < 560, "it must fit the notebook area of a laptop's screen"

    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    page.locator("body[data-jp-theme-light='false']").wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    show_card(page, "4-cause-dark")
    page.get_by_role("button", name="Apply").click()
    assert "def collate(rows):" in page.locator(".dltriage-card pre").inner_text()
    show_card(page, "5-applied-dark")

    command(page, "docmanager:save")
    outputs = json.loads((folder / NOTEBOOK).read_text())["cells"][-1]["outputs"]
    [saved] = [output["data"][REPORT] for output in outputs if REPORT in output.get("data", {})]
    assert saved["findings"][0]["headline"] == CAUSE

    # As a colleague gets it: with no kernel state, and not trusted.
    received = json.loads((folder / NOTEBOOK).read_text())
    received["metadata"]["sent_to"] = "a colleague"
    (folder / "received.ipynb").write_text(json.dumps(received))
    open_notebook(page, address("received.ipynb") + "&reset")
    reopened = show_card(page, "6-reopened-untrusted").inner_text()
    assert page.evaluate("jupyterapp.shell.currentWidget.content.widgets.at(-1).model.trusted") is False
    assert CAUSE in reopened
    assert "row + [-100] * (width" in reopened


def test_an_ordinary_error_gets_its_drawing_at_once(lab, page):
    folder, address = lab
    shutil.copy(ROOT / "notebooks" / "channels_last.ipynb", folder)
    open_notebook(page, address("channels_last.ipynb"))
    command(page, "notebook:run-all-cells")
    card = show_card(page, "7-shapes")
    assert "channels last" in card.inner_text()
    assert card.locator("svg text").all_text_contents()[1:4] == ["8", "40", "12"]
    page.get_by_role("button", name="Verify").click()
    card.get_by_text("verified", exact=True).wait_for()
