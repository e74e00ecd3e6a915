"""The head of a reproduction speaks of one run."""

import json

import pytest

from dltriage.export.code import Piece
from dltriage.export.draft import Draft
from dltriage.export.notebook import notebook_text
from dltriage.export.paths import Paths
from dltriage.report import Error, Evidence, Finding, Report


def report(error, classes):
    evidence = [Evidence("Found", f"It holds {classes}."), Evidence("All data", "One split runs from 2.")]
    return Report(error, findings=[Finding("label-offset", "confirmed", f"{classes} classes", "", "", evidence)])


@pytest.mark.parametrize(("message", "is_assert"), [("Target 517 is out of bounds.", False), ("CUDA assert", True)])
def test_no_number_of_the_original_stands_beside_the_notebooks_own(message, is_assert):
    draft = Draft([Piece(0, "train()", frozenset(), True)], Paths([]), "torch", is_assert)
    own = report(Error("IndexError", "Target 41 is out of bounds."), 41)
    text = notebook_text(draft, "a.ipynb", report(Error("IndexError", message), 517), own, [], False)
    head = "".join(json.loads(text)["cells"][0]["source"])
    assert all(part in head for part in ("Target 41", "41 classes", "It holds 41", "numbers may differ"))
    assert ("517" in head, "One split" in head, "CUDA assert" in head) == (False, False, is_assert)


@pytest.mark.parametrize(
    ("message", "is_assert", "shown"),
    [
        ("Target 41 is out of bounds.", False, "Target 41 is out"),
        ("Target 517 is out of bounds.", False, "Target … is out"),
        ("CUDA assert", True, "CUDA assert"),
    ],
)
def test_a_scans_wording_is_not_given_as_the_notebooks_error(message, is_assert, shown):
    draft = Draft([Piece(0, "train()", frozenset(), True)], Paths([]), "torch", is_assert)
    own = report(Error("IndexError", "`target` holds 41. dltriage stopped the call before it reached the GPU."), 41)
    text = notebook_text(draft, "a.ipynb", report(Error("IndexError", message), 517), own, [], False)
    assert (shown in text, "stopped the call" in text, "517" in text) == (True, False, False)
