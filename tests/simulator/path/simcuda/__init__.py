"""A simulated CUDA device for a machine that has none. Importing this package installs it.

A "CUDA tensor" is a plain CPU tensor whose storage is listed in `gpu.blocks`. Every operator,
forward or backward, passes through `run_operator`, a dispatcher fallback that sits below autograd
and below all torch modes. The few calls that never reach the dispatcher are replaced in Python.
"""

import os

from . import bindings, dispatch, tensors, training
from .device import stats

__all__ = ["stats"]

# GPU machine code cannot run here, so torch must not build any, nor transformers fetch any.
os.environ.setdefault("TORCH_COMPILE_DISABLE", "1")
os.environ.setdefault("USE_HUB_KERNELS", "NO")

tensors.install()
training.install()
bindings.install()
dispatch.install()
