"""Who owns the memory of one of torch's storages on the host.

Python cannot tell `from_numpy` of an ordinary array from that of a closed mapping. The storage's C++ object can. Its
layout is learnt from storages that we make ourselves, and where that fails, only what torch can resize is vouched for.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dltriage.probes.memory.native import Block, object_at, word, words

_SAMPLE_BYTES = 72


@dataclass(frozen=True)
class _Layout:
    """Positions are in words."""

    deleter_at: int
    context_at: int
    allocator_at: int
    owner_at: int  # in the context of a storage that borrows
    code_at: int  # there too: what tells one kind of borrowing from another
    frees: int  # the deleters of memory from torch's allocator,
    borrows: int  # of memory that is another's,
    slices: int  # of a part of another storage,
    unmaps: int  # and of a mapping
    holds_an_object: frozenset[int]  # the codes of `from_numpy` and `frombuffer`


def block_of_storage(storage: Any, block_of: Callable[[object], Block | None]) -> Block | None:
    if storage.device.type != "cpu":
        return None
    block = Block(storage.data_ptr(), storage.nbytes())
    if storage.resizable() or not block.size or _is_shared_by_torch(storage):
        return block
    if (layout := _layout()) is None:
        return None
    address = storage._cdata
    while (deleter := word(address, layout.deleter_at)) == layout.slices:
        address = word(address, layout.context_at)
    context = word(address, layout.context_at)
    if deleter == layout.unmaps:
        return Block(block.start, block.size, is_mapped=True)
    if deleter == layout.borrows:
        is_known = word(context, layout.code_at) in layout.holds_an_object
        return block.within(block_of(object_at(word(context, layout.owner_at)))) if is_known else None
    is_allocated = deleter == layout.frees or word(address, layout.allocator_at)  # the second is pinned memory
    return block if is_allocated and address == storage._cdata else None


def _is_shared_by_torch(storage: Any) -> bool:
    """As a worker's batch is. No file of the user's is behind it."""
    if not storage.is_shared():
        return False
    try:
        return bool(storage._get_shared_fd() >= 0)
    except RuntimeError:  # it is shared by name, through torch's manager
        return True


@functools.cache
def _layout() -> _Layout | None:
    with contextlib.suppress(Exception), sys.modules["torch"]._C.DisableTorchFunction():
        return _learn(sys.modules["torch"])
    return None


def _learn(torch: Any) -> _Layout | None:
    import numpy

    array, buffer = numpy.zeros(_SAMPLE_BYTES, "uint8"), bytearray(_SAMPLE_BYTES)
    own = torch.UntypedStorage(_SAMPLE_BYTES, device="cpu")
    samples = [
        own,
        torch.from_numpy(array).untyped_storage(),
        torch.frombuffer(buffer, dtype=torch.uint8).untyped_storage(),
        own[1:],
        torch.UntypedStorage.from_file(torch.__file__, False, 1),
    ]
    plain, of_array, of_buffer, part, mapped = (words(sample._cdata, 12) for sample in samples)
    data_at = plain.index(own.data_ptr())
    context_at = plain.index(own.data_ptr(), data_at + 1, data_at + 3)
    deleter_at = data_at + (1 if context_at == data_at + 2 else 2)
    allocator_at = next(at for at in range(data_at, 12) if plain[at] == part[at] > 2**16 and not of_array[at])
    contexts = [words(sample[context_at], 5) for sample in (of_array, of_buffer)]
    owner_at = contexts[0].index(id(array))
    # A std::function names its code after what it has captured in GCC's library, and before it in the others.
    code_at = owner_at + 2 if owner_at < 2 else owner_at - 1
    codes = {
        context[code_at]
        for context, owner in zip(contexts, (array, buffer), strict=True)
        if context[owner_at] == id(owner)
    }
    deleters = [sample[deleter_at] for sample in (plain, of_array, part, mapped)]
    is_as_expected = not mapped[allocator_at] and part[context_at] == own._cdata
    if not is_as_expected or len(set(deleters)) < len(deleters) or 0 in codes:
        return None
    frees, borrows, slices, unmaps = deleters
    return _Layout(
        deleter_at, context_at, allocator_at, owner_at, code_at, frees, borrows, slices, unmaps, frozenset(codes)
    )
