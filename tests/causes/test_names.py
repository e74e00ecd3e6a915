"""What the user calls a variable may choose a word on the card, and never the cause or the patch."""

import re

import pytest

from tests.causes.example import PRELUDE
from tests.causes.test_examples import EXAMPLES
from tests.support.in_process import card_of

# A rule, one of its examples, and the variables that get neutral or misleading names.
RENAMINGS = [
    ("extra-column", "the target is among the features", {"y": "wanted", "x": "labels"}),
    ("index-off-by-one", "a length", {"lengths": "n"}),
    ("label-dtype", "a float mask", {"mask": "positions"}),
    ("label-dtype", "a mask or positions", {"keep": "mask"}),
    ("label-offset", "both splits are shifted", {"labels": "y_pred", "x": "target", "y": "mask"}),
    ("junk-rows", "it may be a rare class", {"labels": "pad"}),
    ("lossy-cast", "a missing label in a fold", {"y": "features", "df": "test"}),
    ("labels-interpolated", "bicubic by default", {"mask": "photo"}),
    ("keys-in-another-form", "another case", {"codes": "padding", "labels": "ids"}),
]
RARE_CLASS = """
head, y = nn.Linear(2, 3), torch.tensor([0, 1, 2] * 30 + [3])
for part in y.split(10):
    F.cross_entropy(head(torch.ones(len(part), 2)), part)"""


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def decision(cells):
    finding, _ = card_of(PRELUDE, *cells)
    return finding.rule, finding.confidence, len(finding.patches), [(at.cell, at.line) for at in finding.origins]


@pytest.mark.parametrize(("rule", "name", "names"), RENAMINGS)
def test_other_names_get_the_same_cause(rule, name, names):
    [example] = [found for found in EXAMPLES if (found.rule, found.name) == (rule, name)]
    variables = re.compile(rf"""(?<![\w."'])({"|".join(names)})\b""")
    renamed = [variables.sub(lambda found: names[found[0]], cell) for cell in example.cells]
    assert renamed != example.cells
    assert decision(renamed) == decision(example.cells)
    assert decision(renamed)[0] == rule


@pytest.mark.parametrize(
    ("listed", "rule"),
    [
        ("kinds = list('abcd')\nshown = kinds[0]", "head-too-small"),
        ("label_columns = list('abcd')\npd.DataFrame(columns=label_columns)", "junk-rows"),
    ],
)
def test_a_list_names_the_classes_by_its_use(listed, rule):
    assert decision([listed, RARE_CLASS])[0] == rule


def test_a_prediction_is_not_taken_for_the_label():
    batch = "batch = {'grade': torch.tensor([0, 1, 2, 3]), 'y_pred': torch.tensor([0, 1, 2, 2])}"
    assert decision([batch, "F.cross_entropy(nn.Linear(2, 3)(torch.ones(4, 2)), batch['grade'])"])[0] != "wrong-field"


def test_names_in_the_wrong_order_are_no_cause_unless_the_values_agree():
    model = """
users = nn.Embedding(3, 2)
def score(user_ids, item_ids):
    return users(user_ids)
item_ids, user_ids = torch.tensor([0, 3]), torch.tensor({})"""
    assert decision([model.format([1, 2]), "score(item_ids, user_ids)"])[0] == "arguments-swapped"
    assert decision([model.format([7, 40]), "score(item_ids, user_ids)"])[0] != "arguments-swapped"
