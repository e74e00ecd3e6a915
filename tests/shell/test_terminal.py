import os
import subprocess
import sys

import pytest

from tests.support.gpu import gpu_environment
from tests.support.notebook import DATA, FAULT, IMPORTS, MODEL


@pytest.mark.kernel
def test_the_main_job_in_a_terminal(tmp_path):
    typed = f"%load_ext dltriage\n{IMPORTS}{DATA}{MODEL}\n{FAULT}.item()\n%dltriage rerun cpu\n%dltriage apply\n"
    done = subprocess.run(
        [sys.executable, "-m", "IPython", "--simple-prompt", "--colors=nocolor", "--no-confirm-exit"],
        input=typed,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={**os.environ, **gpu_environment(), "IPYTHONDIR": str(tmp_path), "DLTRIAGE_DEBUG": "1"},
        timeout=300,
    )
    screen = " ".join(done.stdout.split())
    assert "Run `%dltriage rerun cpu`" in screen
    assert screen.count("The labels start at 1") == 1
    assert "[verified]" in screen
    assert "patched. Put this in its place" in screen
