"""The state of PyTorch's GPU."""

from __future__ import annotations

import sys


def cuda_in_use() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and hasattr(torch, "cuda") and torch.cuda.is_initialized())


def pending_cuda_error() -> str | None:
    """The message of the fault that has killed this process's GPU context, if one has."""
    if not cuda_in_use():
        return None
    try:
        sys.modules["torch"].cuda.synchronize()
    except RuntimeError as error:
        return str(error)
    return None
