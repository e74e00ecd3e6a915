"""A patch that renumbers labels does so for the other splits too, and only where their values call for it."""

import numpy as np
import pytest

pytestmark = pytest.mark.kernel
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
def test_another_tables_labels(kernel, other):
    kernel.cells(TABLES, other)
    assert kernel.run(FAILING).error
    edits = kernel.rerun()["findings"][0]["patches"][0]["edits"]
    assert [edit["cell"] for edit in edits] == ([4, 5] if OTHERS[other] else [5])


def test_a_shift_above_a_line_that_saves_the_data_back_is_not_verified(kernel):
    (kernel.folder / "d.csv").write_text("label\n" + "1\n2\n3\n" * 4)
    tidying = 'train["label"] = train["label"].astype(int)\ntrain.to_csv("d.csv", index=False)'
    kernel.cells('import pandas as pd\ntrain = pd.read_csv("d.csv")', tidying)
    assert kernel.run(FAILING).error
    told = kernel.run(f"%%dltriage judge\n# In [4]\n{tidying.replace('(int)', '(int) - 1')}").text
    assert ("unsure" in told, "writes over your data" in " ".join(told.split())) == (True, True)


def test_masks_that_are_0_and_1_already_are_not_divided(kernel):
    for name, foreground in (("a.npy", 255), ("b.npy", 1)):
        np.save(kernel.folder / name, np.eye(8, dtype="uint8")[None].repeat(4, 0) * foreground)
    masks = "train = np.load('a.npy')\nval = np.load('b.npy')"
    kernel.cells(masks, "y_val = torch.from_numpy(val).long()", "y = torch.from_numpy(train).long()")
    assert kernel.run("F.cross_entropy(nn.Conv2d(1, 2, 1)(torch.ones(4, 1, 8, 8)), y)").error
    [edit] = kernel.rerun()["findings"][0]["patches"][0]["edits"]
    assert edit["after"] == "y = (torch.from_numpy(train) // 255).long()"
