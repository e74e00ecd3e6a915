"""The frameworks that are served. Rules speak PyTorch's names, and the others' probes translate into them."""

from __future__ import annotations

import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass

FRAMEWORKS = ("torch", "paddle", "oneflow")


@dataclass(frozen=True)
class Layout:
    """A tensor without its values. It can be read even after the GPU has died."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    device: str
    contiguous: bool
    has_values: bool = True  # not where its memory was freed, as by sharding, or may have been


def is_any_in_use() -> bool:
    """Without one, an error has nothing to do with deep learning."""
    return any(name in sys.modules for name in (*FRAMEWORKS, "transformers"))


def versions_in_use() -> list[str]:
    names = (*FRAMEWORKS, "transformers", "accelerate", "datasets", "peft", "lightning", "ignite", "numpy")
    found = ((name, getattr(sys.modules[name], "__version__", None)) for name in names if sys.modules.get(name))
    return [f"Python {platform.python_version()}", *(f"{name} {version}" for name, version in found if version)]


def framework_among(packages: Iterable[str]) -> str:
    """The first that is one of `packages`, or else the first that has been imported."""
    named = (*packages, *(name for name in FRAMEWORKS if name in sys.modules))
    return next((name for name in named if name in FRAMEWORKS), "torch")
