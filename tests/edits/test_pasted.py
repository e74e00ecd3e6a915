"""An edit is understood in each form in which people and assistants give one."""

import difflib
import random

import pytest

from dltriage.edits.pasted import new_texts_in
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.messages import UserError

DATA = "stars = load('reviews')\nlabels = torch.tensor(stars)\n"
LOOP = "for x, y in loader:\n    loss = criterion(model(x), y)\n\n    loss.backward()"
SHIFTED, CAST = DATA.replace("(stars)", "(stars) - 1"), LOOP.replace("y)", "y.long())")
PROMPT = f'{DATA}prompt = """\n```\ncode\n```\n"""\n'


def read(pasted, cells=("import torch", DATA, LOOP)):
    return new_texts_in(pasted, History([Execution(Source(text, cell=at)) for at, text in enumerate(cells, 1)]))


def diff(before, after, context=3):
    return "\n".join(difflib.unified_diff(before.split("\n"), after.split("\n"), "a", "b", n=context, lineterm=""))


FORMS = {
    "a reply": (
        f"It is:\n```\nIndexError\n```\nSo:\n```python\n# In [2]\n{SHIFTED}```\nand\n~~~\n# In [3]\n{CAST}\n~~~\nOK?",
        {2: SHIFTED, 3: CAST},
    ),
    "no fences": (f"Try this:\n# In [2]\n{SHIFTED}\n# In[3]:\n{CAST}\n", {2: SHIFTED, 3: CAST}),
    "only the second has a header": (f"{SHIFTED}\n# In [3]\n{CAST}", {2: SHIFTED, 3: CAST}),
    "from Windows": (f"\ufeff```\n# In [3]\n{CAST}\n```\n".replace("\n", "\r\n"), {3: CAST}),
    "in a list": ("1. Do:\n   " + f"```py\n# In [3]\n{CAST}\n```".replace("\n", "\n   "), {3: CAST}),
    "named above the fence": (f"### In [3]\n\n```python\n{CAST}\n```", {3: CAST}),
    "before and after": (f"```\n# In [3]\n{LOOP}\n```\nbecomes\n```\n# In [3] (fixed)\n{CAST}\n```", {3: CAST}),
    "a fence in a string": (f"```python\n# In [2]\n{PROMPT}```\nDone.", {2: PROMPT}),
    "the same without fences": (f"# In [2]\n{PROMPT}", {2: PROMPT}),
    "a comment that names a cell": (f"# In [3]\n{CAST}\n# In [2] we load", {3: f"{CAST}\n# In [2] we load"}),
    "no header": (CAST, {3: CAST}),
    "no header, fenced": (f"Like so:\n```python\n{SHIFTED}```", {2: SHIFTED}),
    "a diff of two cells": (f"{diff(DATA, SHIFTED)}\n{diff(LOOP, CAST)}\n", {2: SHIFTED, 3: CAST}),
    "a diff in a reply": (f"- first\n- second\n```diff\n{diff(LOOP, CAST)}\n```", {3: CAST}),
    "the card's own diff": (
        "```diff\n@@ In [3] @@\n- loss = criterion(model(x), y)\n+ loss = criterion(model(x), y.long())\n```",
        {3: CAST},
    ),
    "two bare lines": ("-labels = torch.tensor(stars)\n+labels = torch.tensor(stars) - 1", {2: SHIFTED}),
}


@pytest.mark.parametrize(("pasted", "texts"), FORMS.values(), ids=FORMS)
def test_each_form(pasted, texts):
    assert read(pasted) == texts


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (" \n", "There is no edit here"),
        ("You should check your labels.", "not much like any cell"),
        ("loss.backward(retain_graph=True)", "not much like any cell"),
        (f"```python\n# In [3]\n{CAST}", "not closed"),
        (f"```\n{SHIFTED}```\n```\n{CAST}\n```", "None of these code blocks names its cell"),
        (f"# In [3]\n{LOOP}\n\n", r"changes nothing.*In \[3\]"),
        (f"# In [3]\n{CAST}\n# In [3]\npass", r"two new texts for In \[3\]"),
        ("-y = 1\n+y = 2", "around `y = 1` are in no cell"),
    ],
)
def test_what_is_not_clear_is_not_guessed(pasted, cause):
    with pytest.raises(UserError, match=cause):
        read(pasted)


def test_an_edit_that_fits_two_cells_needs_its_header():
    cells, lines = (LOOP, LOOP.replace("loader", "held_out")), "-    loss.backward()\n+    pass"
    for pasted in (CAST, lines):
        with pytest.raises(UserError, match=r"In \[1\] and In \[2\]"):
            read(pasted, cells)
    assert read(f"# In [2]\n{lines}", cells) == {2: cells[1].replace("loss.backward()", "pass")}


def test_a_diff_gives_the_text_that_it_was_made_from():
    chance = random.Random(0)
    lines = ["a = 1", "    b = 2", "", "\tc(a)", "if a:", "# d", "-e"]
    for _ in range(300):
        before, after = ("\n".join(["first", *chance.choices(lines, k=chance.randrange(9)), "last"]) for _ in "ab")
        if before != after:
            assert read(diff(before, after, chance.choice([0, 1, 3])), [before]) == {1: after}
