from pathlib import Path

import pytest

from tests.support.kernel import REPORT, SHORT_TRACEBACKS, WITHOUT_FRAMEWORKS, Kernel
from tests.support.restartable import Restartable
from tests.support.scoring import score

HERE = Path(__file__).parent
SCRIPTS = HERE.parent / "crashes" / "scripts"


def cases_of(framework):
    return pytest.mark.parametrize("path", sorted(HERE.glob(f"cases/{framework}/*.toml")), ids=lambda path: path.stem)


def assert_solved(path):
    marks = score(path)
    assert (marks.explained, marks.located, marks.patched) == (True, True, marks.patchable), marks.finding
    assert (marks.harmful, marks.overclaimed) == (False, False), marks.finding


def plain_kernel():
    return Kernel(gpu=False, arguments=SHORT_TRACEBACKS, preloaded=WITHOUT_FRAMEWORKS)


def finding_after_crash(folder, script):
    with Restartable(folder) as kernel:
        kernel.cells("%load_ext dltriage")
        [card] = kernel.crash((SCRIPTS / f"{script}.py").read_text()).cards
    print(card["text/plain"])
    return card[REPORT]["findings"][0]
