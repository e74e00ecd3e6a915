"""A cheap token that changes when plain data does. Large values are sampled, so a change can be missed."""

from __future__ import annotations

import itertools
import math
import random
import zlib
from collections.abc import Iterable
from typing import Any

from dltriage.probes.objects import is_a, is_trusted, own_attributes
from dltriage.probes.tensors import as_numpy, framework_of, layout_of, quietly

MOST_OBJECTS = 400
MOST_ELEMENTS = 100_000
_ATOMS = frozenset({int, float, bool, str, bytes, type(None)})


def is_generator(value: object) -> bool:
    """Whether merely using a value changes it."""
    return is_a(value, "random.Random", "numpy.Generator", "numpy.RandomState", "torch.Generator")


def fingerprint(value: object) -> int:
    return _Sampler().token(value, depth=5)


class _Sampler:
    def __init__(self) -> None:
        self.objects_left = MOST_OBJECTS

    def token(self, value: Any, depth: int) -> int:
        kind = type(value)
        if kind in (str, bytes) and len(value) > MOST_ELEMENTS:
            return id(value)  # it cannot change, and hashing it would read all of it
        if kind in _ATOMS:
            return hash((value, value == -1)) if value == value else 0  # hash(-1) equals hash(-2)
        self.objects_left -= 1
        if depth == 0 or self.objects_left < 0:
            return 0
        if issubclass(kind, dict):
            return self._sequence(itertools.islice(dict.values(value), MOST_ELEMENTS), dict.__len__(value), depth)
        if kind in (list, tuple, set):
            return self._sequence(value, len(value), depth)
        if layout := layout_of(value):
            is_torchs = framework_of(value) == "torch"  # no other's is ever handed over
            is_data = is_torchs and layout.device == "cpu" and layout.has_values and is_trusted(value)
            return self._tensor(value, layout.shape) if is_data else id(value)
        if not is_trusted(value) and kind is not random.Random:
            return id(value)
        if is_a(value, "numpy.ndarray"):
            return self._array(value, depth)
        if is_a(value, "pandas.DataFrame", "pandas.Series"):
            blocks = [_stored_column(block.values) for block in value._mgr.blocks]
            return hash((value.shape, *map(id, value.axes), self.token(blocks, depth)))
        if is_generator(value):
            return self.token(_generator_state(value), depth)
        if is_a(value, "transformers.PreTrainedTokenizerBase"):
            own = own_attributes(value)
            return hash((len(value), own.get("padding_side"), repr(own.get("_special_tokens_map"))))
        if is_a(value, "datasets.Dataset"):
            return hash(own_attributes(value).get("_fingerprint"))
        if is_a(value, "torch.TensorDataset", "torch.Subset", "transformers.BatchEncoding"):
            return self.token(own_attributes(value), depth)
        return id(value)

    def _sequence(self, items: Iterable[Any], count: int, depth: int) -> int:
        step = max(1, count // MOST_ELEMENTS)
        sample = items[::step] if isinstance(items, (list, tuple)) else list(itertools.islice(items, MOST_ELEMENTS))
        if set(map(type, sample)) <= {int, str, bool}:
            return hash((count, tuple(sample), sample.count(-1)))
        return hash((count, *(self.token(item, depth - 1) for item in sample[:: max(1, len(sample) // 100)])))

    def _tensor(self, tensor: Any, shape: tuple[int, ...]) -> int:
        with quietly():
            version = 0 if tensor.is_inference() else tensor._version
            # A write through NumPy or `.data` leaves the version as it was.
            small = math.prod(shape) <= MOST_ELEMENTS and not tensor.is_complex()
        return hash((version, shape, self._array(as_numpy(tensor), 1) if small else 0))

    def _array(self, array: Any, depth: int) -> int:
        if is_a(array, "numpy.memmap"):
            return id(array)  # reading it could wait on a slow disk
        self.objects_left -= min(array.size, MOST_ELEMENTS) // 5000
        sample = array if array.size <= MOST_ELEMENTS else array.flat[:: array.size // MOST_ELEMENTS * 10 + 1]
        if array.dtype.hasobject:
            return self._sequence(sample.ravel().tolist(), array.size, depth)
        return hash((array.shape, zlib.crc32(sample.tobytes())))


def _stored_column(values: Any) -> Any:
    """What a pandas array keeps its values in. An Arrow array is replaced whenever it changes."""
    if is_a(values, "pandas.BaseMaskedArray"):
        return values._data, values._mask
    return getattr(values, "_ndarray", getattr(values, "_pa_array", values))


def _generator_state(generator: Any) -> object:
    if is_a(generator, "random.Random"):
        return generator.getstate()
    if is_a(generator, "numpy.Generator"):
        return generator.bit_generator.state
    if is_a(generator, "numpy.RandomState"):
        return generator.get_state()
    return generator.get_state() if generator.device.type == "cpu" else id(generator)
