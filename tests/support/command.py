"""The `dltriage` command, and notebooks to give it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import nbformat

from tests.support.gpu import gpu_environment

ROOT = Path(__file__).resolve().parents[2]


def write_notebook(path, *cells):
    sources = [textwrap.dedent(cell).strip("\n") for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources))), path)
    return path


def user_environment(**more):
    environment = {**os.environ, **gpu_environment(), "OMP_NUM_THREADS": "1", **more}
    environment.pop("PYTEST_CURRENT_TEST", None)  # with it, ipykernel does not capture descriptor 2
    return environment


def dltriage(*arguments, command=(sys.executable, "-m", "dltriage"), **options):
    options.setdefault("env", user_environment())
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def type_into_ipython(folder, typed):
    """What the terminal then shows."""
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--colors=nocolor", "--no-confirm-exit"]
    environment = user_environment(IPYTHONDIR=str(folder), DLTRIAGE_DEBUG="1")
    done = subprocess.run(
        command, input=typed, capture_output=True, text=True, cwd=folder, env=environment, timeout=300
    )
    return done.stdout
