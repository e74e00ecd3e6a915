"""A correct notebook gets no line unasked, and the check gets through it and accuses nothing."""

import os

import pytest

from tests.support.command import ROOT
from tests.support.scoring import accusation_against

pytestmark = pytest.mark.extended
ALL = sorted((ROOT / "tests" / "check" / "healthy").glob("*.py"))
CHOSEN = ALL if os.environ.get("ALL_CASES") else [path for path in ALL if "pretrained" not in path.stem][::3]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_it_is_not_accused(path):
    assert accusation_against(path) is None
