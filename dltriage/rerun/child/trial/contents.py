"""Copy what a value holds, whichever library it is from."""

from __future__ import annotations

import contextlib
import math
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy

from dltriage.judge.recording import Fields, Values
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import is_tensor

MOST_ELEMENTS = 1 << 17  # of one array
MOST_BYTES = 32 << 20  # in a whole run, of whole numbers and of the others
MOST_FIELDS = 64
MOST_ROWS = 20_000
_SCALARS = (bool, int, float, str, numpy.generic)


class Copier:
    def __init__(self) -> None:
        self.is_invented: Callable[[Any], bool] = lambda tensor: False
        self._bytes = Counter[bool]()

    def fields(self, value: Any, name: str = "", is_needed: bool = False) -> Fields:
        """Nothing for a value that is no data. Once the budget is spent, only shapes unless it `is_needed`."""
        try:
            with _unwatched():
                found = self._fields(value, name)
        except Exception:  # a sparse tensor, a dataset without a length, or the user's own class
            return {}
        for values in found.values():
            is_float = values.is_float
            if values.flat is not None and self._bytes[is_float] > MOST_BYTES and not is_needed:
                values.flat = None
            self._bytes[is_float] += 0 if values.flat is None else values.flat.nbytes
        return found

    def _fields(self, value: Any, name: str) -> Fields:
        if is_tensor(value):
            return {name: self._of_tensor(value)}
        if isinstance(value, (*_SCALARS, numpy.ndarray)) or is_a(value, "pandas.Series", "PIL.Image"):
            return {name: _of_array(value)}
        parts: list[tuple[Any, Any]] = []
        if is_a(value, "pandas.DataFrame"):
            parts = [(key, value[key]) for key in value.columns[:MOST_FIELDS]]
        elif is_a(value, "datasets.Dataset") and len(value) <= MOST_ROWS:
            table = value.with_format(None)[:]
            parts = [(key, column) for key, column in table.items() if column and isinstance(column[0], _SCALARS)]
        elif isinstance(value, Mapping):
            parts = list(value.items()) if len(value) <= MOST_FIELDS and name.count(".") < 2 else []
        elif isinstance(value, (list, tuple)) and value and _is_numeric_or_text(value):
            return {name: _of_array(value)}
        elif isinstance(value, tuple):
            parts = list(enumerate(value[:MOST_FIELDS]))
        found: Fields = {}
        for key, part in parts:
            found |= self._fields(part, f"{name}.{key}".lstrip("."))
        is_rows = isinstance(value, (list, range)) or is_a(
            value, "pandas.DataFrame", "datasets.Dataset", "torch.Dataset"
        )
        return {name: Values((len(value),)), **found} if is_rows else found

    def _of_tensor(self, tensor: Any) -> Values:
        shape, is_computed = tuple(map(int, tensor.shape)), getattr(tensor, "grad_fn", None) is not None
        is_weight = is_a(tensor, "torch.Parameter") and getattr(tensor, "requires_grad", False)
        if self.is_invented(tensor) or "complex" in str(tensor.dtype):
            return Values(shape, None, is_computed, is_weight)
        flat = tensor.detach().reshape([-1])[:: _stride(shape)].cpu()
        array = numpy.array((flat.float() if "bfloat" in str(flat.dtype) else flat).numpy())
        return Values(shape, array, is_computed, is_weight)


def _is_numeric_or_text(items: Any) -> bool:
    """A tuple of several kinds is a sample's fields."""
    first = items[0]
    if isinstance(first, list) and first and len({len(item) for item in items if isinstance(item, list)}) == 1:
        return isinstance(first[0], (int, float))
    return isinstance(first, _SCALARS) and (isinstance(items, list) or len(set(map(type, items))) == 1)


def _of_array(value: Any) -> Values:
    array = numpy.asarray(value)
    flat = array.reshape(-1)[:: _stride(array.shape)]
    if flat.dtype.kind == "O" and not isinstance(next(iter(flat), ""), str):
        is_mixed = {*map(type, flat)} <= {int, float, str} and str in map(type, flat)
        return Values(array.shape, flat.astype(str) if is_mixed else None)
    return Values(array.shape, flat.copy() if flat.dtype.kind in "biufUO" else None)


def _stride(shape: tuple[int, ...]) -> int:
    return 1 if (size := math.prod(shape)) <= MOST_ELEMENTS else (size // MOST_ELEMENTS + 1) | 1


def _unwatched() -> contextlib.AbstractContextManager[Any]:
    torch = sys.modules.get("torch")
    return torch._C.DisableTorchFunction() if torch else contextlib.nullcontext()
