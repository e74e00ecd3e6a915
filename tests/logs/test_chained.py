"""transformers suggests padding for every column that it cannot convert. The chained error says what is wrong."""

import json
import traceback

import pytest

from tests.logs.support import finding_of


def log_of(columns):
    from transformers import BatchEncoding

    try:
        BatchEncoding(columns, tensor_type="pt")
    except ValueError:
        return traceback.format_exc()
    raise AssertionError("it was converted")


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        ({"label": ["food", "sport"]}, "The labels are strings"),
        ({"labels": [["O", "B-PER"], ["O", "O"]]}, "The labels are strings"),
        ({"labels": [1, "sport"]}, "The labels are strings"),
        ({"review": ["good", "bad"]}, "`review` holds strings"),
        ({"label": [1, None]}, "Some rows have no value"),
        ({"labels": [[1, 2, 3], [1]]}, "differ in length: 3 and 1"),
        ({"extra": [{"a": 1}, {"a": 2}]}, "`extra` cannot be turned into a tensor"),
    ],
)
def test_the_inner_error_decides_and_the_outer_one_gives_the_users_line(columns, says):
    finding = finding_of(log_of(columns))
    assert (finding["rule"], says in finding["headline"]) == ("collator-column", True), finding
    assert "BatchEncoding(columns" in json.dumps(finding["origins"])


def test_the_outer_error_alone_claims_no_cause():
    outer = log_of({"label": ["food"]}).partition("following exception:")[2]
    assert finding_of(outer)["headline"] == "The column `label` cannot be turned into a tensor"
