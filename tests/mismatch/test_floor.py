"""Where no cause is known, the card says what was refused, in the user's own terms."""

import pytest

from tests.support.in_process import card_of

SETUP = """
import torch, torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
x, y = torch.randn(8, 4), torch.zeros(8).long()"""
FLOORS = {
    "width = 13\nnn.Sequential(\n    nn.ReLU(),\n    width,\n)": (
        "`Sequential` does not take `width`, which is `13`",
        4,
    ),
    "path = 'a.npz'\nDataLoader([1], batch_size=path)": ("`DataLoader` does not take `path`, which is a `str`", 2),
    "TensorDataset(x, y.view(1, -1))": ("`x`, float32 (8, 4), together with `y.view(1, -1)`, int64 (1, 8)", 1),
    "nn.Linear(4)": ("(in_features, out_features, bias=…", 1),
    "torch.cat(x, y)": ("`cat` does not take `x`", 1),
    "F.ctc_loss(torch.randn(5, 8, 4), y, y, ('a',))": ("does not take `('a',)`", 1),
    "nn.MultiheadAttention(10, 3)": ("`MultiheadAttention` does not take `10` and `3`", 1),
    "batch = {'a': x, 'b': y}\nbatch['c']": ("`batch` is a `dict` (`a` and `b`), which does not allow `batch['c']`", 2),
    "batch = x, y\nbatch.to('cpu')": ("`batch` is a `tuple` ((8, 4), (8,))", 2),
    "torch.optim.Adam(nn.Linear(2, 2))": ("does not take `nn.Linear(2, 2)`, which is a `Linear`", 1),
    "x.sigmoid + x": ("`x.sigmoid`", 1),
    "torch.eq(y, y).long().mean()": ("mean", 1),
    "(x * 2).clamp()": ("`clamp` refused what it was given: torch.clamp: At least one", 1),
}


@pytest.mark.parametrize("cell", FLOORS)
def test_it_names_what_was_refused_and_its_line(cell):
    (finding, card), (words, line) = card_of(SETUP, cell), FLOORS[cell]
    assert words in card
    assert (finding.rule, finding.origins[0].cell, finding.origins[0].line) == ("tensor-operation", 2, line)


def test_an_operand_is_shown_as_it_was_passed():
    assert "[ 1 ]" not in card_of(SETUP, "state = x[:2]\nnn.LSTM(4, 3)(x, state)")[1]


@pytest.mark.parametrize("cell", ["{'a': 1}['b']", "'text'.size", "a, b = 1, 2, 3", "len(5)", "undefined(x)"])
def test_plain_python_gets_no_card(cell):
    assert card_of(SETUP, cell)[0] is None
