"""Runs each check in its own forked process, as a fault cannot be undone.

The pytest process imports torch and the simulator but never touches the device.
"""

import copy
import functools
import importlib
import io
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
import simcuda
import torch
import torch.nn.functional as F
from torch import nn

SIMULATOR = Path(simcuda.__file__).parent
CUDA = torch.device("cuda:0")
CUDA_ERROR = getattr(torch, "AcceleratorError", RuntimeError)
ASSERT = "CUDA error: device-side assert triggered"

for setting in [name for name in os.environ if name.startswith(("CUDA_", "SIMCUDA_"))]:
    del os.environ[setting]
torch.set_num_threads(1)  # OpenMP does not survive a fork
importlib.import_module("torch._dynamo")  # optimizers and modes import it: once here, not in every child


def in_fork(function):
    """Run `function` in a child; return the traceback of its failure, or an empty string."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            function()
        except BaseException:
            os.write(writer, traceback.format_exc().encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        report = pipe.read()
    status = os.waitpid(pid, 0)[1]
    return report or (f"wait status {status}" if status else "")


def forked(**environment):
    def decorate(test):
        @functools.wraps(test)
        def run(**arguments):
            def body():
                os.environ.update(environment)
                test(**arguments)

            if failure := in_fork(body):
                pytest.fail(failure, pytrace=False)

        return run

    return decorate


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=300, env={**os.environ, **environment}
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def gpu(*values):
    return torch.tensor(values, device="cuda")


def trip():
    return F.embedding(gpu(7), torch.ones(3, 2, device="cuda"))


def device_assert():
    return pytest.raises(CUDA_ERROR, match=ASSERT)


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


def needs_torch(release, reason):
    return pytest.mark.skipif(torch.__version__ < release, reason=f"needs torch {release}: {reason}")


def expressions(*sources):
    return pytest.mark.parametrize("source", sources)


def evaluate(source, **names):
    return eval(source, {"torch": torch, "nn": nn, "F": F, "copy": copy, "io": io, "pickle": pickle, **names})
