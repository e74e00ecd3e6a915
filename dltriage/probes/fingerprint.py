"""A token that changes when plain data does, for a bounded amount of work. What is too large to read is sampled.

Work is counted, in about the nanoseconds that it takes, so that the same value always gives the same token.
"""

from __future__ import annotations

import collections
import itertools
import math
import random
import weakref
import zlib
from array import array as Array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dltriage.probes import pytorch
from dltriage.probes.budget import Allowance
from dltriage.probes.memory.owners import is_private
from dltriage.probes.objects import is_a, own_attributes, package_of
from dltriage.probes.tensors import framework_of, is_tensor, quietly

WORK_PER_VALUE = 5_000_000
OBJECT, ARRAY, TENSOR = 4_000, 15_000, 60_000  # the work to look at one, whatever its size
ITEM, SCATTERED = 100, 200  # for a number in a list, and for an element of a sample. A byte takes 1.
LEAST_SHARE = 100_000
SPREAD = 32
MOST_DEPTH = 8
_CONTAINERS = (list, tuple, set, frozenset, collections.deque)
_RECORDS = ("argparse.Namespace", "types.SimpleNamespace", "sklearn.BaseEstimator", "scipy.spmatrix", "scipy.sparray")
_WRAPPERS = ("torch.TensorDataset", "torch.Subset", "torch.ConcatDataset", "transformers.BatchEncoding")
_TOKENIZER_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "_special_tokens_map", "_pad_token")
_serials: dict[int, tuple[weakref.ref[Any], int]] = {}
_counter = itertools.count()


class Unreadable(Exception):
    """It is in memory that may be gone, or that a file is behind."""


@dataclass(frozen=True)
class Fingerprint:
    token: int
    is_whole: bool  # or else a small change can leave the token as it was


def is_generator(value: object) -> bool:
    """Whether merely using a value changes it."""
    return is_a(value, "random.Random", "numpy.Generator", "numpy.RandomState", "torch.Generator")


def fingerprint(value: object, allowance: Allowance) -> Fingerprint:
    """Raises OutOfTime when the allowance is used up. How much was left of it has no bearing on the token."""
    sampler = _Sampler(allowance)
    return Fingerprint(hash((id(value), sampler.token(value, WORK_PER_VALUE, 0))), sampler.is_whole)


class _Sampler:
    def __init__(self, allowance: Allowance) -> None:
        self.allowance, self.spent, self.is_whole = allowance, 0, True

    def spend(self, work: int) -> None:
        self.allowance.spend(work)
        self.spent += work

    def token(self, value: Any, work: int, depth: int) -> int:
        self.spend(OBJECT)
        kind = type(value)
        if kind is int or kind is str or kind is bytes or kind is float or kind is bool or value is None:
            return self._items([value], 1, work, depth)
        if depth > MOST_DEPTH:
            return self._unopened(value)
        if issubclass(kind, dict):
            count, most = dict.__len__(value), work // (4 * ITEM) + 1
            parts = [self._first(view(value), count, most) for view in (dict.keys, dict.values)]
            return hash(tuple(self._items(part, count, work // 2, depth) for part in parts))
        if base := next((base for base in _CONTAINERS if issubclass(kind, base)), None):
            return self._container(value, base, work, depth)
        if is_tensor(value):
            return self._tensor(value, work) if framework_of(value) == "torch" else id(value)  # never handed over
        if kind is bytearray or kind is Array:
            return self._bytes(value, work)
        package = package_of(kind)
        if package == "numpy" and is_a(value, "numpy.ndarray"):
            return self._owned_array(value, work, depth)
        if package == "numpy" and is_a(value, "numpy.number", "numpy.bool", "numpy.bool_"):
            return hash(value.tobytes())
        if package == "pandas":
            return self._pandas(value, work, depth)
        if is_generator(value) and (kind is random.Random or package in ("numpy", "torch")):
            return self.token(_generator_state(value), work, depth + 1)
        if package == "transformers" and is_a(value, "transformers.PreTrainedTokenizerBase"):
            return self.token(_tokenizer_state(value), work, depth + 1)
        if package == "tokenizers" and is_a(value, "tokenizers.AddedToken"):
            return self.token(value.content, work, depth + 1)
        if is_a(value, "datasets.Dataset"):
            return self.token(own_attributes(value).get("_fingerprint"), work, depth + 1)
        if is_a(value, *_RECORDS, *_WRAPPERS):
            return self.token(own_attributes(value), work, depth + 1)
        return self._unopened(value)

    def _unopened(self, value: object) -> int:
        self.is_whole = False
        return id(value)

    def _bytes(self, value: Any, work: int) -> int:
        if (size := len(value) * getattr(value, "itemsize", 1)) > work:
            return hash((size, self._unopened(value)))
        self.spend(size)
        return zlib.crc32(value)

    def _first(self, items: Any, count: int, most: int) -> list[Any]:
        self.spend(min(count, most) * ITEM // 2)
        return list(itertools.islice(items, most))

    def _container(self, value: Any, base: Any, work: int, depth: int) -> int:
        count = base.__len__(value)
        if base not in (list, tuple):
            return self._items(self._first(base.__iter__(value), count, work // (2 * ITEM) + 1), count, work, depth)
        step = 1 if count * ITEM <= work else count * 4 * SCATTERED // work + 1
        self.spend(count // step * (ITEM // 4 if step == 1 else SCATTERED))
        return self._items(base.__getitem__(value, slice(None, None, step)), count, work, depth)

    def _items(self, items: Sequence[Any], count: int, work: int, depth: int) -> int:
        """`items` are all or some of `count`."""
        self.is_whole &= len(items) == count
        self.spend(len(items) * ITEM * 3 // 4)
        first = type(items[0]) if items else int
        if any(first is kind for kind in (int, str, bytes, float, bool, type(None))):
            kinds = list(map(type, items))
            # Ids, as comparing or hashing classes would ask their metaclass.
            if set(map(id, kinds)) == {id(first)}:
                return hash((count, self._atoms(items, first, work)))
        return hash((count, *self._objects(items, work, depth)))

    def _atoms(self, items: Sequence[Any], kind: type, work: int) -> int:
        if kind is float:
            return zlib.crc32(Array("d", items))
        if kind is int:
            size = sum(map(int.bit_length, items)) // 8
        else:
            size = sum(map(len, items)) if kind in (str, bytes) else 0
        if size > work:  # they cannot change, and hashing them would read all of them
            self.is_whole = False
            return hash((size, *map(id, items)))
        self.spend(size)
        marks = bytes(map((-1).__eq__, items)) if kind is int and -1 in items else b""  # -1 hashes as -2 does
        return hash((tuple(items), marks))

    def _objects(self, items: Sequence[Any], work: int, depth: int) -> list[int]:
        """Each has its share of the work. A few from all over come first, in case it does not last."""
        end, tokens = self.spent + work, list[int]()
        share = min(work, max(work // max(1, len(items)), LEAST_SHARE))
        spread = items[:: len(items) // SPREAD] if len(items) > 4 * SPREAD else ()
        for item in itertools.chain(spread, items):
            if self.spent > end:
                self.is_whole = False
                break
            tokens.append(self.token(item, share, depth + 1))
        return tokens

    def _tensor(self, tensor: Any, work: int) -> int:
        self.spend(TENSOR)
        if package_of(type(tensor)) != "torch":
            return self._unopened(tensor)
        with quietly():
            if tensor.device.type != "cpu" or tensor.requires_grad or not pytorch.is_dense(tensor):
                return id(tensor)  # never handed over
            if not is_private(tensor) or not pytorch.has_values(tensor):
                raise Unreadable
            version = 0 if tensor.is_inference() else tensor._version
            # A write through NumPy or `.data` leaves the version as it was.
            return hash((version, self._array(pytorch.view_of(tensor, f"V{tensor.element_size()}"), work, 0)))

    def _owned_array(self, array: Any, work: int, depth: int) -> int:
        self.spend(ARRAY)
        if not is_private(array):
            raise Unreadable
        if not is_a(array, "numpy.MaskedArray"):
            return self._array(array.__array__(), work, depth)
        return hash((self._array(array.data, work // 2, depth), self.token(array.mask, work // 2, depth + 1)))

    def _array(self, array: Any, work: int, depth: int) -> int:
        if array.dtype.kind == "T" or (array.dtype.hasobject and array.dtype.kind != "O") or array.itemsize > work:
            return self._unopened(array)  # a single element can be of any size
        sample = array.T if array.flags.f_contiguous else array
        each = ITEM if array.dtype.hasobject else array.itemsize + 10 * (not sample.flags.c_contiguous)
        if array.size * each > work:
            step = array.size * (array.itemsize + SCATTERED) * 4 // work + 1
            while math.gcd(step, array.size) > 1:  # so that it meets every column
                step += 1
            self.spend(array.size // step * (array.itemsize + SCATTERED))
            sample, self.is_whole = sample.flat[::step], False
        if array.dtype.hasobject:
            self.spend(sample.size * ITEM // 4)
            return hash((array.shape, self._items(sample.ravel().tolist(), array.size, work, depth)))
        self.spend(sample.size * each)
        return hash((array.shape, array.dtype.str, zlib.crc32(sample.tobytes())))

    def _pandas(self, value: Any, work: int, depth: int) -> int:
        if is_a(value, "pandas.DataFrame", "pandas.Series"):
            return hash((value.shape, *map(_serial, value.axes), self.token(value._mgr.blocks, work, depth + 1)))
        if is_a(value, "pandas.Block"):
            return self.token(value.values, work, depth)
        if is_a(value, "pandas.Index"):
            return _serial(value)
        if is_a(value, "pandas.BaseMaskedArray"):
            return self.token((value._data, value._mask), work, depth)
        if hasattr(value, "_pa_array"):  # it is replaced whenever the column changes
            return _serial(value._pa_array)
        return self.token(value._ndarray, work, depth) if hasattr(value, "_ndarray") else self._unopened(value)


def _serial(value: object) -> int:
    """For what cannot change. Its `id` could be given to the object that replaces it."""
    key = id(value)
    if key not in _serials:
        _serials[key] = weakref.ref(value, lambda _, known=_serials: known.pop(key, None)), next(_counter)  # type: ignore[misc]
    return _serials[key][1]


def _tokenizer_state(tokenizer: Any) -> list[Any]:
    """`len` of a fast one copies its whole vocabulary, so the first id without a token is searched for."""
    own = own_attributes(tokenizer)
    settings = [own.get(name) for name in _TOKENIZER_SETTINGS]
    backend: Any = own.get("_tokenizer")
    if not is_a(backend, "tokenizers.Tokenizer"):
        return [len(own.get("_added_tokens_decoder", ())), *settings]
    size = backend.get_vocab_size(False)
    for step in (1 << bit for bit in reversed(range(24))):
        size += step if backend.id_to_token(size + step - 1) is not None else 0
    return [size, *settings]


def _generator_state(generator: Any) -> object:
    if is_a(generator, "random.Random"):
        return generator.getstate()
    if is_a(generator, "numpy.Generator"):
        return generator.bit_generator.state
    if is_a(generator, "numpy.RandomState"):
        return generator.get_state()
    return generator.get_state() if generator.device.type == "cpu" else id(generator)
