"""`!python train.py` raises nothing, and still gets the card."""

import sys

import pytest

from tests.support.kernel import REPORT, WITHOUT_FRAMEWORKS, Kernel

pytestmark = pytest.mark.kernel
FAILS = "def step():\n    raise RuntimeError('mat1 and mat2 shapes cannot be multiplied (4x196 and 256x10)')\nstep()"
PYTHON = sys.executable


@pytest.fixture
def loaded():
    with Kernel(gpu=False, preloaded=WITHOUT_FRAMEWORKS) as kernel:
        kernel.cells("%load_ext dltriage")
        (kernel.folder / "train.py").write_text(FAILS)
        yield kernel


@pytest.mark.parametrize(
    "cell",
    [f"!{PYTHON} train.py", f"!{PYTHON} train.py 2>&1 | tee log\n!true", f"%%bash\n{PYTHON} train.py"],
    ids=["alone", "piped", "bash"],
)
def test_a_failed_program_gets_the_card(loaded, cell):
    shown = loaded.run(cell)
    [card] = shown.cards
    finding = card[REPORT]["findings"][0]
    assert (finding["rule"], finding["origins"][0]["line"]) == ("tensor-operation", 2)
    assert "4x196" in shown.text
    assert loaded.run("!true").cards == []


@pytest.mark.parametrize("ending", ["", " | tee log", " \\\n  --flag"])
def test_a_program_that_recovered_gets_none(loaded, ending):
    caught = (
        f"import traceback\ntry:\n    exec({FAILS!r})\nexcept Exception:\n    traceback.print_exc()\nprint('saved')"
    )
    (loaded.folder / "train.py").write_text(caught)
    assert loaded.run(f"!{PYTHON} train.py{ending}").cards == []


def test_a_silent_segfault(loaded):
    [card] = loaded.run(f"!{PYTHON} -c 'import ctypes; ctypes.string_at(0)'").cards
    assert "SIGSEGV" in card["text/plain"]


def test_other_errors_and_old_logs_get_none(loaded):
    loaded.cells(f"!{PYTHON} train.py 2> old.log")
    for cell in (
        "!cat old.log",
        f"!{PYTHON} -V\n!cat old.log",
        f"!{PYTHON} -c '1 / 0'",
        "!false",
        "print(open('old.log').read())",
    ):
        assert loaded.run(cell).cards == [], cell
