"""A patch that renumbers labels does so for the other splits too, and only where their values call for it."""

import pytest

from tests.support.in_process import card_of

TABLES = """
import pandas as pd, torch
train, same, from_zero = (pd.DataFrame({"label": values * 4}) for values in ([1, 2, 3], [1, 3], [0, 1, 2]))"""
FAILING = """
y = torch.tensor(train["label"].values)
torch.nn.functional.cross_entropy(torch.ones(12, 3), y)"""
OTHERS = {
    'y_val = torch.tensor(same["label"].values)': True,
    'y_val = torch.tensor(from_zero["label"].values)': False,
    'y_val = torch.tensor(same["label"].values) - 1': False,
    'y_val = torch.tensor(same["label"].values)\ny_val = y_val - 1': False,
    'y_val = torch.tensor(same["label"].values)\ndef right(scores): return scores.argmax(1) + 1 == y_val': False,
}


@pytest.mark.parametrize("other", OTHERS)
def test_another_tables_labels(other):
    edits = card_of(TABLES, other, FAILING)[0].patches[0].edits
    assert [edit.cell for edit in edits] == ([2, 3] if OTHERS[other] else [3])
