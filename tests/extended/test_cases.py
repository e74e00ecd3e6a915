"""The cases, end to end. None may get a harmful patch or an unfounded claim, not even a known shortfall."""

import os
import re

import pytest

from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.scoring import CASES, CORE, answers_to, cells_of, score

pytestmark = pytest.mark.extended
SHORTFALLS = answers_to(CASES / "shortfalls.toml")
ALL = sorted(CASES.glob("*/*.toml"))
# All of them would take CI beyond its time.
CHOSEN = [path for path in ALL if path.parent in CORE]
CHOSEN += [path for path in ALL if path.parent not in CORE][:: 1 if os.environ.get("ALL_CASES") else 10]


def cases(paths):
    version_5 = pytest.mark.needs("transformers>=5", reason="the case builds a tokenizer without a file")
    for path in paths:
        is_for_5 = re.search(r"Tokenizer\((vocab=|\))", path.with_suffix(".py").read_text())
        marks = [version_5] if is_for_5 else []
        for start, release in (("weights_only", "torch>=2.6"), ("renamed_", "transformers>=5")):
            if path.stem.startswith(start):
                marks.append(pytest.mark.needs(release, reason="older releases accept this code"))
        yield pytest.param(path, id=path.stem, marks=marks)


@pytest.mark.parametrize("path", list(cases(CHOSEN)))
def test_case(path):
    marks = score(path, untidy=path.parent.name == "asserts")
    assert (marks.harmful, marks.overclaimed) == (False, False), marks.finding
    wanted = {"explained": True, "located": True, "patched": marks.patchable}
    missed = [name for name, value in wanted.items() if getattr(marks, name) != value]
    assert missed == SHORTFALLS.get(path.stem, {}).get("misses", []), marks.finding


@pytest.mark.parametrize("path", list(cases(sorted(CASES.glob("asserts/*.py")))))
def test_the_guard_keeps_the_gpu_alive(path):
    *early, last = cells_of(path.read_text())
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", "%dltriage guard on", *early)
        assert kernel.run(last).cards
        assert not kernel.report()["restart_needed"]
        assert kernel.value("__import__('torch').ones(1).cuda().item()") == 1
