"""The magics, the buttons and the Python interface."""

import pytest

from tests.support.kernel import REPORT
from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, cause, fail

pytestmark = pytest.mark.kernel
ON_THE_CPU = "head = nn.Linear(2, 3)\nF.cross_entropy(head(features), labels)"
WIDGET = "application/vnd.jupyter.widget-view+json"


def test_one_click_turns_the_same_card_into_the_cause(kernel):
    shown = fail(kernel, DATA, MODEL, FAILING)
    [widget] = [bundle for bundle in shown.bundles if WIDGET in bundle]
    assert REPORT not in widget
    clicked = kernel.click(shown, "Rerun on CPU")
    first, *_, last = (card[REPORT] for card in clicked.cards)
    assert "display_data" not in clicked.kinds
    assert cause(first)["patches"][0]["verified"] is None, "the finding comes before its patch is tried"
    assert cause(last)["patches"][0]["verified"] is True
    assert "Interrupt to stop" in str([message["content"] for message in clicked.messages])
    assert_nothing_left(kernel)

    applied = kernel.click(shown, "Apply")
    assert "np.array([1, 2, 3] * 4) - 1" in applied.cards[-1]["text/html"].partition("Click it to select all")[2]
    assert kernel.run("pass").payload == [], "a button must not overwrite the next cell"


def test_the_verify_button(kernel):
    kernel.cells(DATA)
    shown = kernel.run(ON_THE_CPU)
    assert cause(kernel.click(shown, "Verify").cards[-1][REPORT])["patches"][0]["verified"] is True


def test_widgets_can_be_turned_off(kernel):
    result = fail(kernel, "%config DLTriage.widgets = False", DATA, MODEL, FAILING)
    assert result.bundles == result.cards
    assert "comm_open" not in result.kinds
    assert "%dltriage rerun cpu" in result.cards[0]["text/plain"]


def test_auto_rerun(kernel):
    result = fail(kernel, "%config DLTriage.auto_rerun = True", DATA, MODEL, FAILING)
    cause(result.cards[-1][REPORT])
    assert "device-side assert" in result.message


def test_the_magic_shows_progress_and_updates_the_first_card(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    result = kernel.run("%dltriage rerun cpu --full")
    assert any("Interrupt to stop" in bundle.get("text/plain", "") for bundle in result.bundles)
    cards = [message["content"] for message in result.messages if REPORT in message["content"].get("data", {})]
    assert len({card["transient"]["display_id"] for card in cards}) == 2
    assert kernel.run("%dltriage").cards[0][REPORT] == cards[-1]["data"][REPORT]


def test_apply_hands_over_the_cell_as_typed(kernel):
    cell = "%%time\n# a survey\nlabels = torch.tensor([1, 2, 3] * 4)  # 星\n!true\nfeatures = torch.ones(12, 2)"
    kernel.cells(cell)
    kernel.run(ON_THE_CPU)
    result = kernel.run("%dltriage apply")
    patched = cell.replace("* 4)", "* 4) - 1")
    assert result.payload == [{"source": "set_next_input", "text": patched, "replace": False}]
    assert patched in result.bundles[-1]["text/plain"]
    assert kernel.value("labels.max().item()") == 3, "nothing is applied without the user"


def test_apply_names_each_cell_of_a_larger_patch(kernel):
    kernel.cells(
        "import pandas as pd\ntrain, test = (pd.DataFrame({'y': [1, 2, 3] * 4}) for _ in 'ab')",
        "labels, features = torch.tensor(train['y'].values), torch.ones(12, 2)",
        "held_out = torch.tensor(test['y'].values)",
    )
    kernel.run(ON_THE_CPU)
    result = kernel.run("%dltriage apply 1")
    assert result.payload == []
    assert "In [4], patched" in result.bundles[-1]["text/plain"]
    assert "In [5], patched" in result.bundles[-1]["text/plain"]


def test_bad_requests_get_one_clear_line(kernel):
    def answer(line):
        result = kernel.run(f"%dltriage {line}")
        assert result.error == "UsageError"
        return result.text

    assert "no failure" in answer("")
    assert "no failure" in answer("rerun cpu")
    fail(kernel, DATA, MODEL, FAILING)
    assert "Find the cause first" in answer("apply")
    assert "invalid choice" in answer("rerun tpu")
    assert "--timeout" in answer("rerun cpu --timeout -3")
    assert "%dltriage verify [N]" in answer("frobnicate")
    kernel.rerun()
    assert "no patch 7" in answer("verify 7")


def test_triage_of_a_caught_exception(kernel):
    kernel.cells(DATA)
    result = kernel.cell(
        """
        import dltriage
        try:
            F.cross_entropy(nn.Linear(2, 3)(features), labels)
        except IndexError as error:
            report = dltriage.triage(error)"""
    )
    assert result.bundles == []
    finding = kernel.value("report.to_dict()")["findings"][0]
    assert (finding["rule"], finding["origins"][0]["cell"]) == ("label-offset", 3)
    assert kernel.value("dltriage.triage(KeyError('x')).to_dict()")["findings"] == []
