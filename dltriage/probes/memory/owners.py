"""Follow a value to the owner of its memory. Only owners that are known to keep their memory are accepted."""

from __future__ import annotations

import array
import contextlib
import ctypes
import mmap
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from dltriage.probes.memory import arrow
from dltriage.probes.memory.native import Block, capsule_name
from dltriage.probes.memory.pictures import owns_its_pixels
from dltriage.probes.memory.storages import block_of_storage

MOST_VALIDATED_BYTES = 2**30
_ANYWHERE = Block(0, 2**64)  # of an owner that frees its memory only as it dies, and does not say where that is
_verdicts = ContextVar[dict[int, tuple[object, bool]] | None]("verdicts", default=None)


class Borrowed:
    """Gives NumPy an array over the memory of `base`."""

    def __init__(self, base: object, interface: dict[str, Any]) -> None:
        self.base, self.__array_interface__ = base, interface


def is_private(value: object) -> bool:
    """Whether an array or a storage is in memory that no file is behind, so that reading can neither fault nor wait."""
    block = block_of(value)
    return block is not None and not block.is_mapped


def is_safe_to_read(value: object) -> bool:
    """False for an array, a storage, a table or a picture whose memory may be gone. Containers are not opened."""
    if _is(value, "numpy", "ndarray", "void") or _is(value, "torch", "UntypedStorage"):
        block = block_of(value)
        return block is not None and block.is_present()
    if _is(value, "PIL.Image", "Image"):
        return owns_its_pixels(value)
    is_arrow = _is(value, "pyarrow", "Array", "Buffer", "ChunkedArray", "RecordBatch", "Scalar", "Table", "Tensor")
    is_pandas = _is(value, "pandas", "DataFrame", "Series", "Index") or _is(
        value, "pandas.api.extensions", "ExtensionArray"
    )
    if not (is_arrow or is_pandas):
        return True
    known = _verdicts.get()
    known = {} if known is None else known
    if id(value) not in known:
        try:
            known[id(value)] = value, _is_sound(value) if is_arrow else all(map(is_safe_to_read, arrays_of(value)))
        except Exception:  # Arrow found it invalid, or it is built in a way that we do not know
            known[id(value)] = value, False
    return known[id(value)][1]


@contextlib.contextmanager
def judging_tables_once() -> Iterator[None]:
    """For while none of the user's code runs. A wide table has thousands of owners."""
    token = _verdicts.set({})
    try:
        yield
    finally:
        _verdicts.reset(token)


def block_of(value: Any) -> Block | None:
    """The memory that `value` gives access to, if its owner still has it."""
    try:
        return _block_of(value)
    except (ValueError, TypeError, BufferError, RuntimeError):  # closed, released, or with no memory at all
        return None


def _block_of(value: Any) -> Block | None:
    kind = type(value)
    if _is(value, "numpy", "ndarray"):
        return _block_of_array(value)
    if _is(value, "numpy", "void"):
        base = sys.modules["numpy"].void.base.__get__(value)
        return _ANYWHERE if base is None else _block_of(base)
    if _is(value, "torch", "Tensor"):
        with sys.modules["torch"]._C.DisableTorchFunction():
            return _block_of(sys.modules["torch"].Tensor.untyped_storage(value))
    if _is(value, "torch", "UntypedStorage"):
        return block_of_storage(value, _block_of)
    if kind is memoryview:
        return _block_of(value.obj)
    if kind in (bytes, bytearray, array.array, mmap.mmap) or (issubclass(kind, ctypes.Array) and value._b_needsfree_):
        import numpy

        whole = numpy.frombuffer(value, "uint8")
        return Block(whole.ctypes.data, whole.size, kind is mmap.mmap)
    if _is(value, "pyarrow", "Buffer"):
        return arrow.block_of_buffer(value, _block_of)
    if _is(value, "pyarrow", "Array", "ChunkedArray"):
        blocks = [_block_of(buffer) for buffer in arrow.buffers_of(value)]
        return Block(0, _ANYWHERE.size, any(block and block.is_mapped for block in blocks)) if all(blocks) else None
    return _block_of_keeper(value)


def _block_of_keeper(value: Any) -> Block | None:
    """The objects that libraries give to NumPy to hold."""
    module, name = (str(vars(type)[field].__get__(type(value))) for field in ("__module__", "__name__"))
    package = module.partition(".")[0]
    is_cython_view = name in ("memoryview", "_memoryviewslice") and package in ("pandas", "scipy", "sklearn")
    if type(value) is Borrowed or (package, name) == ("numpy", "DummyArray") or is_cython_view:
        return _block_of(value.base)
    if (package, name) == ("builtins", "PyCapsule"):
        label = capsule_name(value)
        if label in (b"arrow::Array", b"arrow::Buffer"):
            return arrow.block_of_capsule(value, _block_of)
        # One without a name frees the memory as it dies, as pybind11's does. DLPack's has a name, and promises nothing.
        return _ANYWHERE if label is None else None
    is_rusts = (package, name) == ("builtins", "PySliceContainer")
    return _ANYWHERE if is_rusts or package in ("paddle", "oneflow") else None


def _block_of_array(value: Any) -> Block | None:
    plain = sys.modules["numpy"].ndarray  # past a subclass's properties
    base, flags, shape, strides, size = (
        getattr(plain, name).__get__(value) for name in ("base", "flags", "shape", "strides", "itemsize")
    )
    if 0 in shape:
        return Block(0, 0)
    start = plain.ctypes.__get__(value).data
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    block = Block(start + sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + size)
    return block if flags.owndata else block.within(_block_of(base))


def _is_sound(value: Any) -> bool:
    """Arrow follows offsets that are stored with the data, so a file that was written anew can send it anywhere."""
    blocks = [block_of(buffer) for buffer in arrow.buffers_of(value)]
    mapped = [block for block in blocks if block and block.is_mapped]
    if not all(blocks) or sum(block.size for block in mapped) > MOST_VALIDATED_BYTES:
        return False
    if not all(block.is_present() for block in mapped):
        return False
    if mapped and not _is(value, "pyarrow", "Buffer"):
        value.validate(full=True)
    return True


def arrays_of(value: Any) -> list[Any]:
    """What one of pandas's objects keeps its values in."""
    if _is(value, "pandas", "DataFrame", "Series"):
        manager = object.__getattribute__(value, "_mgr")
        return [*manager.axes, *(block.values for block in manager.blocks)]
    if _is(value, "pandas", "RangeIndex"):
        return []
    if _is(value, "pandas", "MultiIndex"):
        return [*value._levels, *value._codes]
    parts = []
    for name in ("_data", "_mask", "_ndarray", "_pa_array", "_sparse_values", "_left", "_right"):
        with contextlib.suppress(AttributeError):
            parts.append(object.__getattribute__(value, name))
    return [*parts, value.categories] if _is(value, "pandas", "Categorical") else parts


def _is(value: object, module: str, *names: str) -> bool:
    """`isinstance` would ask the value for its `__class__`, and the library may not be imported."""
    members = getattr(sys.modules.get(module), "__dict__", {})
    return any(name in members and issubclass(type(value), members[name]) for name in names)
