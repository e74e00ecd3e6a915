"""Tell whether an object that a rerun has made anew holds what the kernel's does. The tokens hold across processes."""

from __future__ import annotations

import itertools
import zlib
from typing import Any

from dltriage.probes.memory.owners import is_private, is_safe_to_read
from dltriage.probes.objects import is_a, is_trusted, own_attributes
from dltriage.probes.tensors import as_numpy, is_module, layout_of

MOST_ITEMS = 20_000
MOST_ATTRIBUTES = 30
# By the path of attributes: a length, and a checksum of the first items.
Contents = dict[str, tuple[int, int]]


def contents_of(value: object, name: str, depth: int = 3) -> Contents:
    """Of an instance of the user's, also behind a loader or a subset. Models are known to differ."""
    if not depth or is_module(value) or is_a(value, "builtins.type", "builtins.module"):
        return {}
    attributes = own_attributes(value)
    if is_a(value, "torch.DataLoader", "torch.Subset"):
        return contents_of(attributes.get("dataset"), f"{name}.dataset", depth - 1)
    found: Contents = {}
    for key, item in itertools.islice(attributes.items(), 0 if is_trusted(value) else MOST_ATTRIBUTES):
        try:
            token = _token(item)
        except Exception:  # a half-built library object
            continue
        found |= {f"{name}.{key}": token} if token else contents_of(item, f"{name}.{key}", depth - 1)
    return found


def first_difference(ours: Contents, theirs: Contents) -> str | None:
    """What has another length may be a cache or a log, which has only grown further."""
    shared = ((path, token, theirs[path]) for path, token in ours.items() if path in theirs)
    return next((path for path, token, other in shared if token[0] == other[0] and token != other), None)


def _token(value: Any) -> tuple[int, int] | None:
    if type(value) in (dict, list, tuple):
        items = itertools.islice(value.items() if type(value) is dict else value, MOST_ITEMS)
        return len(value), zlib.crc32(ascii(list(map(_words_of, items))).encode())
    if is_a(value, "pandas.DataFrame", "pandas.Series") and is_trusted(value) and is_safe_to_read(value):
        first = value.iloc[:MOST_ITEMS]
        value = (first.iloc[:, :50].select_dtypes("integer") if value.ndim == 2 else first).to_numpy()
    elif (layout := layout_of(value)) and layout.device == "cpu" and layout.has_values and "int" in layout.dtype:
        value = as_numpy(value) if is_private(value) else None
    if is_a(value, "numpy.ndarray") and is_trusted(value) and value.dtype.kind in "biu" and is_private(value):
        return value.size, zlib.crc32(value.flat[:MOST_ITEMS].tobytes())
    return None


def _words_of(item: Any) -> object:
    """Floats may have come from a GPU, and other objects' `repr` is the user's code."""
    if type(item) is tuple:
        return [part if type(part) is int else part[:80] for part in item[:4] if type(part) in (int, str)]
    return _words_of((item,))
