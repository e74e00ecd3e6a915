"""The tests' own short cut: a rerun is forked from a warm process, but only where that makes no difference."""

import re

import pytest

from tests.support import warm
from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, fail, notes

pytestmark = [pytest.mark.kernel, pytest.mark.skipif(not warm.IS_ON, reason="every rerun starts a new Python")]
TELLING = """
import os, sys
kernel_pid = os.getpid()
def train():
    if os.getpid() != kernel_pid:
        raise KeyError("forked" if "forks the product's" in sys.orig_argv[2] else "fresh")
"""


def test_a_rerun_is_forked_unless_the_users_file_hides_a_loaded_module(kernel):
    def start():
        return re.search("KeyError: (forked|fresh)", notes(kernel.rerun()))[1]

    fail(kernel, DATA, MODEL, TELLING + "    " + FAILING.replace("\n", "\n    "), "train()")
    assert start() == "forked"
    assert_nothing_left(kernel)
    (kernel.folder / "IPython.py").touch()
    assert start() == "fresh"
