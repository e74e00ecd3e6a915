"""Replaces attributes of torch in a way that its modes, pickle and TorchScript still follow."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function

from .frames import Function, hide_frames


def replace(owner: Any, *names: str, by: Function) -> None:
    """Replace attributes of `owner` by `by(original, ...)`, still visible to torch modes."""
    for name in names:
        swap(owner, name, by)


def swap(owner: Any, name: str, function: Function) -> None:
    original = getattr(owner, name)
    overridable = owner is Tensor or name in ("tensor", "as_tensor", "asarray")

    @hide_frames
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if overridable and has_torch_function(args):
            return handle_torch_function(replacement, args, *args, **kwargs)
        return function(original, *args, **kwargs)

    functools.update_wrapper(replacement, original)
    is_class = isinstance(owner, type)  # the next two lines let pickle find it by name
    replacement.__module__ = owner.__module__ if is_class else owner.__name__
    replacement.__qualname__ = f"{owner.__name__}.{name}" if is_class else name
    setattr(owner, name, replacement)
    if owner is torch and overridable:
        torch.jit._builtins._register_builtin(replacement, f"aten::{name}")
    if original in (lazy := torch.nn.parameter.UninitializedTensorMixin._allowed_methods):
        lazy.append(replacement)


def assign(owner: Any, prefix: str = "", **attributes: Any) -> None:
    for name, value in attributes.items():
        setattr(owner, prefix + name, value)
