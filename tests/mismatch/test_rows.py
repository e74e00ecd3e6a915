"""A row on a card is a row of the user's own data, however the data was split on its way."""

import pytest

from tests.support.in_process import card_of

IMPORTS = """
import numpy as np, pandas as pd, torch
import torch.nn.functional as F
from torch.utils.data import DataLoader, Dataset, Subset, random_split
order = np.arange(59, 9, -1)
"""
TABLE = """
pd.DataFrame({"age": range(60), "tier": [None if at == 43 else at % 3 for at in range(60)]}).to_csv("m.csv")
df = pd.read_csv("m.csv")
"""
CLASSIFY = "F.cross_entropy(torch.ones(len(y), 3), y)"
READER = """
class Notes(Dataset):
    def __init__(self, data):
        self.data = data
    def __len__(self):
        return len(self.data)
    def __getitem__(self, at):
        return 1 // int(self.data{}[at] - 43)
numbers = np.arange(60)
frame = pd.DataFrame({{"n": numbers}})
"""


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "part",
    [
        "df.iloc[order]",
        "df.loc[order]",
        "df[df.age > 20]",
        "df.sample(frac=1, random_state=0).reset_index(drop=True)",
    ],
)
def test_a_missing_label_is_found_in_the_file(part):
    _, card = card_of(IMPORTS, TABLE, f'part = {part}\ny = torch.tensor(part["tier"].values).long()', CLASSIFY)
    assert "In the column `tier`, row 43 of `df`, which was read from `m.csv`." in card
    assert "leave out row 43 of `df` on purpose" in card


def test_a_table_that_is_gone_has_left_its_row_labels():
    _, card = card_of(IMPORTS, TABLE, 'df = df.iloc[order]\ny = torch.tensor(df["tier"].values).long()', CLASSIFY)
    assert "leave out row 43 of `df` on purpose" in card


@pytest.mark.parametrize(
    "made",
    [
        TABLE + 'df = df.iloc[order].reset_index(drop=True)\ny = torch.tensor(df["tier"].values).long()',
        "y = torch.arange(60) % 3\ny[43] = 99\ny = y[27:]",
    ],
)
def test_nobody_is_told_to_delete_by_a_position(made):
    finding, card = card_of(IMPORTS, made, CLASSIFY)
    assert "position 16 of" in card
    assert "16" not in finding.advice


@pytest.mark.parametrize(
    ("reading", "dataset", "says"),
    [
        ("", "Subset(Subset(whole, order.tolist()), range(5, 50))", "on row 43"),
        ("", "random_split(whole, [59, 1], torch.Generator().manual_seed(0))[0]", "on row 43"),
        ("", "Notes(numbers[order])", "row 43 of `numbers`"),
        ("", "Notes(numbers[10:])", "row 43 of `numbers`"),
        ('["n"].iloc', "Notes(frame.iloc[order])", "row 43 of `frame`"),
        ("", "Notes(np.random.default_rng(0).permutation(numbers))", "(counted after a split, filter or shuffle)"),
    ],
)
def test_a_sample_is_followed_back(reading, dataset, says):
    made = f"whole = Notes(numbers)\ndata = {dataset}"
    finding, _ = card_of(IMPORTS, READER.format(reading), made, "list(DataLoader(data))")
    assert says in finding.headline


def test_a_selection_of_a_hugging_face_dataset_is_followed_back():
    made = """
import datasets
whole = datasets.Dataset.from_dict({"y": [99 if at == 43 else at % 3 for at in range(60)]})
whole = whole.shuffle(seed=0).select(range(59))
y = torch.tensor(list(whole["y"]))"""
    _, card = card_of(IMPORTS, made, CLASSIFY)
    assert "In row 43 of the whole dataset." in card
