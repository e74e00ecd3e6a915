import pytest

from tests.support.command import type_into_ipython
from tests.support.notebook import DATA, FAULT, IMPORTS, MODEL


@pytest.mark.kernel
def test_the_main_job_in_a_terminal(tmp_path):
    typed = f"%load_ext dltriage\n{IMPORTS}{DATA}{MODEL}\n{FAULT}.item()\n%dltriage rerun cpu\n%dltriage apply\n"
    screen = " ".join(type_into_ipython(tmp_path, typed).split())
    assert "Run `%dltriage rerun cpu`" in screen
    assert screen.count("The labels start at 1") == 1
    assert "[verified]" in screen
    assert "patched. Put this in its place" in screen
