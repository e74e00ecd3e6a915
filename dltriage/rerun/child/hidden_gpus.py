"""Keep the real GPUs out of a rerun on the CPU, whatever its code does to the environment.

The driver reads CUDA_VISIBLE_DEVICES once, but torch, Lightning and accelerate count through NVML, and read it anew.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from dltriage.rerun.protection.wrapping import called_by_user, wrap

_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")


def hide_gpus(kernels_environment: Mapping[str, str]) -> int:
    """Returns how many GPUs torch would find in the kernel."""
    count = _count_as_in(kernels_environment)
    os.environ.update(dict.fromkeys(_VARIABLES, "-1"))
    written: dict[str, str] = {}  # only the user's code reads these back

    def is_held(mapping: object, key: Any) -> bool:
        return key in (_VARIABLES if mapping is os.environ else map(os.fsencode, _VARIABLES))

    def write(original: Any, mapping: object, key: Any, value: Any) -> None:
        if is_held(mapping, key) and isinstance(value, (str, bytes)):
            written[key] = value  # type: ignore[assignment]
        else:
            original(mapping, key, value)

    def delete(original: Any, mapping: object, key: Any) -> None:
        if is_held(mapping, key):
            written.pop(key, None)
        else:
            original(mapping, key)

    def read(original: Any, mapping: object, key: Any) -> Any:
        return written[key] if key in written and called_by_user() else original(mapping, key)

    def unless_held(original: Any, key: Any, *value: Any) -> None:
        if os.fsdecode(key) not in _VARIABLES:
            original(key, *value)

    def clear(original: Any, mapping: Any) -> None:
        for key in list(mapping):  # the original goes on until none is left
            del mapping[key]

    wrap(type(os.environ), "__setitem__", write)
    wrap(type(os.environ), "__delitem__", delete)
    wrap(type(os.environ), "__getitem__", read)
    wrap(type(os.environ), "clear", clear)
    wrap(os, "putenv", unless_held)
    wrap(os, "unsetenv", unless_held)
    return count


def _count_as_in(environment: Mapping[str, str]) -> int:
    """NVML tells without starting the driver."""
    torch = sys.modules.get("torch")
    if torch is None or not hasattr(torch, "backends") or not torch.backends.cuda.is_built():
        return 0
    os.environ.pop(_VARIABLES[0], None)
    os.environ.update({name: environment[name] for name in _VARIABLES if name in environment})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return max(0, int(torch.cuda._device_count_nvml()))
        except Exception:  # a private function, of a library that may be broken
            return 0
