"""Every case, end to end. None may get a harmful patch or an unfounded claim, not even a known shortfall."""

import pytest
import tomllib

from tests.support.scoring import CASES, score

pytestmark = pytest.mark.extended
SHORTFALLS = tomllib.loads((CASES / "shortfalls.toml").read_text())


@pytest.mark.parametrize("path", sorted(CASES.glob("*/*.toml")), ids=lambda path: path.stem)
def test_case(path):
    marks = score(path, untidy=path.parent.name == "asserts")
    assert (marks.harmful, marks.overclaimed) == (False, False), marks.finding
    wanted = {"explained": True, "located": True, "patched": marks.patchable}
    missed = [name for name, value in wanted.items() if getattr(marks, name) != value]
    assert missed == SHORTFALLS.get(path.stem, {}).get("misses", []), marks.finding
