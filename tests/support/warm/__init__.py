"""Start a rerun's process by a fork of one that has already imported the frameworks.

`install` makes dltriage start `relay.py` in its place. That does nothing until the first job comes, and then hands its
pipes to a `forker.py`, which forks the product's own `server.main` on them. Where a fork would differ from a fresh
process, the fresh one is started as ever.

The kernels' launcher loads this file by its path, so it imports nothing from `tests`.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import types
import uuid

HERE = os.path.dirname(os.path.abspath(__file__))
# Whose forkers they are, and where they listen. They end with that process, and remove the folder.
OWNER = {"pid": os.getpid(), "folder": os.path.join(tempfile.gettempdir(), f"warm-{uuid.uuid4().hex[:12]}")}
IS_ON = sys.platform == "linux" and not os.environ.get("REAL_RERUNS")
# A forker has read these already.
_READ_BY_IMPORTS = re.compile(
    r"(ACCELERATE|CUDA|DATASETS|HF|HUGGINGFACE|LD|MKL|NUMPY|OMP|OPENBLAS|PYTORCH|TORCH|TRANSFORMERS)_|PYTHON|LC_"
    r"|(HOME|LANG|XDG_CACHE_HOME)$"
)


def install(owner=OWNER):
    """For every rerun of this process from now on, unless `REAL_RERUNS` is set in it by then."""
    environment, path = dict(os.environ), [os.path.abspath(entry) for entry in sys.path if entry]

    def popen(command, *, env, **options):
        with open(command[-1]) as file:
            start = json.load(file)
        usual = environment | start["environment"]
        if _can_be_forked(start, env, usual):
            kind = {"path": path, "modules": _modules_for(start), "variables": _read_by_imports(usual)}
            request = json.dumps({"owner": owner, "kind": kind, "command": command})
            command = [sys.executable, "-I", "-S", os.path.join(HERE, "relay.py"), request]
        return subprocess.Popen(command, env=env, **options)

    if IS_ON:
        process = importlib.import_module("dltriage.rerun.process")
        process.subprocess = types.SimpleNamespace(**vars(subprocess) | {"Popen": popen})


def dltriage_command():
    """In place of `python -m dltriage`. All that this process runs with it share its forkers."""
    load = f"runpy.run_path({__file__!r})['install']({OWNER!r})"
    return [sys.executable, "-c", f"import runpy; {load}; runpy.run_module('dltriage', run_name='__main__')"]


def _can_be_forked(start, environment, usual):
    is_for_torch = start["uses_torch"] and not {"paddle", "oneflow"} & sys.modules.keys()
    is_usual = _read_by_imports(environment) == _read_by_imports(usual)
    return start["forks"] and is_for_torch and is_usual and not environment.get("REAL_RERUNS")


def _read_by_imports(environment):
    return {name: value for name, value in sorted(environment.items()) if _READ_BY_IMPORTS.match(name)}


def _modules_for(start):
    """One of two fixed lists, so that what a rerun finds loaded does not depend on the tests before it."""
    modules = ["torch", "torch._dynamo", "numpy.random", "IPython"]  # the last reads a patched cell
    if {re.split(r"[ .]", line)[1] for line in start["imports"][0]} - {"torch", "numpy"}:
        modules += ["pandas", "sklearn.metrics", "sklearn.model_selection", "sklearn.preprocessing", "torchvision"]
        modules += ["transformers.modeling_utils", "transformers.trainer", "datasets", "peft", "lightning"]
    return modules
