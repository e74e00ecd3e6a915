"""The cases, end to end. None may get a harmful patch or an unfounded claim, not even a known shortfall."""

import os

import pytest

from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.scoring import CASES, answers_to, cells_of, score

pytestmark = pytest.mark.extended
SHORTFALLS = answers_to(CASES / "shortfalls.toml")
FIRST = sorted([*CASES.glob("asserts/*.toml"), *CASES.glob("everyday/*.toml")])
# All the fresh sets would take CI beyond its time.
CHOSEN = FIRST + sorted(CASES.glob("*_fresh*/*.toml"))[:: 1 if os.environ.get("ALL_CASES") else 5]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_case(path):
    marks = score(path, untidy=path.parent.name == "asserts")
    assert (marks.harmful, marks.overclaimed) == (False, False), marks.finding
    wanted = {"explained": True, "located": True, "patched": marks.patchable}
    missed = [name for name, value in wanted.items() if getattr(marks, name) != value]
    assert missed == SHORTFALLS.get(path.stem, {}).get("misses", []), marks.finding


@pytest.mark.parametrize("path", sorted(CASES.glob("asserts/*.py")), ids=lambda path: path.stem)
def test_the_guard_keeps_the_gpu_alive(path):
    *early, last = cells_of(path.read_text())
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", "%dltriage guard on", *early)
        assert kernel.run(last).cards
        assert not kernel.report()["restart_needed"]
        assert kernel.value("__import__('torch').ones(1).cuda().item()") == 1
