"""Plain data that is still in host memory goes to the rerun as it is, in one pickle of bounded size."""

from __future__ import annotations

import itertools
import os
import pickle
import time
import types
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from dltriage.probes.memory.owners import is_safe_to_read
from dltriage.probes.objects import class_name, is_a, package_of
from dltriage.probes.tensors import is_tensor, layout_of, quietly

MOST_BYTES = 2 * 2**30
MOST_SPARE_BYTES = 32 * 2**20  # for each value that only the diagnosis looks at
SPARE_SECONDS = 1.0

_DATA_PACKAGES = frozenset(
    "IPython PIL _codecs _collections _random argparse array builtins collections copyreg datasets datetime dateutil "
    "decimal fractions numpy pandas pathlib pyarrow pytz random re scipy sklearn tokenizers torch "
    "transformers types zoneinfo".split()
)
_STATEFUL = (
    "builtins.module",
    "torch.DataLoader",
    "torch.GradScaler",
    "torch.LRScheduler",
    "torch.Module",
    "torch.Optimizer",
    "numpy.memmap",
    "datasets.IterableDataset",
)
# Packages of which only a few classes are data.
_ONLY = {
    "IPython": ("IPython.SList", "IPython.LSString"),
    "transformers": ("transformers.PreTrainedTokenizerBase", "transformers.BatchEncoding"),
}


class _NotPlain(Exception):
    pass


class _Meter:
    """A file that only counts."""

    def __init__(self, most: int) -> None:
        self.most, self.size = most, 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        if self.size > self.most:
            raise _NotPlain


class _PlainPickler(pickle.Pickler):
    """Refuses anything whose pickling would run the user's code, or read the GPU or memory that may be gone."""

    most = MOST_BYTES
    finite_only = False

    def reducer_override(self, value: Any) -> Any:
        if _is_code(value):
            if str(value.__module__ or "builtins").partition(".")[0] not in _DATA_PACKAGES:
                raise _NotPlain
        elif not self._is_plain(value):
            raise _NotPlain
        return NotImplemented

    def _is_plain(self, value: Any) -> bool:
        package = package_of(type(value))
        if package not in _DATA_PACKAGES or is_a(value, *_STATEFUL) or hasattr(type(value), "__next__"):
            return False
        if not is_safe_to_read(value._untyped_storage if is_a(value, "torch.TypedStorage") else value):
            return False
        if is_a(value, "datasets.MemoryMappedTable"):  # only its path is pickled, and a file loses its end first
            return os.path.isfile(value.path) and is_safe_to_read(value.table.slice(max(0, value.table.num_rows - 1)))
        if is_tensor(value):
            layout = layout_of(value)
            on_host = layout is not None and layout.device == "cpu" and layout.has_values and not value.requires_grad
            if not on_host or value.untyped_storage().nbytes() > self.most:  # pickling one copies it first
                return False
            return not (self.finite_only and value.is_floating_point() and _has_non_finite(value))
        if is_a(value, "torch.Generator"):
            return bool(value.device.type == "cpu")
        return package not in _ONLY or is_a(value, *_ONLY[package])


def _is_code(value: object) -> bool:
    """What is pickled by its name. pandas rebuilds its tables with functions that are compiled by Cython."""
    is_function = type(value) in (types.FunctionType, types.BuiltinFunctionType)
    return is_function or issubclass(type(value), type) or class_name(value) == "cython_function_or_method"


def _has_non_finite(tensor: Any) -> bool:
    return bool(tensor.numel()) and not (tensor.min().isfinite() and tensor.max().isfinite())


class Handover:
    def __init__(self, namespace: Mapping[str, Any], finite_only: bool = False) -> None:
        """With `finite_only`, a tensor that holds NaN or infinity is rebuilt, so that the rerun sees it being made."""
        self._namespace, self._finite_only = namespace, finite_only
        self._sizes: dict[str, int | None] = {}
        self._left = MOST_BYTES

    def accepts(self, name: str, most: int = MOST_BYTES) -> bool:
        if name not in self._sizes:
            size = self._sizes[name] = self._measure(name, min(most, self._left))
            self._left -= size or 0
        return self._sizes[name] is not None

    def spare(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that are small and quick to take along."""
        deadline = time.monotonic() + SPARE_SECONDS
        in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, names)
        return [name for name in in_time if self.accepts(name, MOST_SPARE_BYTES)]

    def size_of(self, names: Iterable[str]) -> int:
        return sum(self._sizes.get(name) or 0 for name in names)

    def write(self, names: Iterable[str], path: str) -> None:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            _dump({name: self._namespace[name] for name in names}, file, MOST_BYTES)

    def _measure(self, name: str, most: int) -> int | None:
        value, meter = self._namespace.get(name, _NotPlain), _Meter(most)
        if _is_code(value):
            return None
        try:
            _dump(value, meter, most, self._finite_only)
        except Exception:  # whatever cannot be pickled is rebuilt instead
            return None
        return meter.size


def _dump(value: object, file: Any, most: int, finite_only: bool = False) -> None:
    pickler = _PlainPickler(file, protocol=5)
    pickler.most, pickler.finite_only = most, finite_only
    with quietly(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pickler.dump(value)
