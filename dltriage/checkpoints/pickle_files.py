"""The files that are built on a pickle: torch's zip and legacy formats, and Paddle's `.pdparams`."""

from __future__ import annotations

import zipfile

from dltriage.checkpoints.contents import Checkpoint, Tensor
from dltriage.checkpoints.inert import Machine
from dltriage.checkpoints.pickled_tensors import storage_of
from dltriage.checkpoints.source import Source, Unreadable
from dltriage.checkpoints.state_dicts import checkpoint_in
from dltriage.checkpoints.zips import member
from dltriage.messages import listing, say, shorten

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


def read_torch_zip(source: Source, archive: zipfile.ZipFile) -> Checkpoint:
    entry = next((item for item in archive.infolist() if item.filename.partition("/")[2] == "data.pkl"), None)
    if entry is None:
        names = listing((f"`{shorten(name)}`" for name in archive.namelist()), 3) or say("nothing")
        raise Unreadable(say("It is a zip archive, but not from `torch.save`: it holds {names}.", names=names))
    with member(source, archive, entry) as pickled:
        root = Machine(pickled).run()
    return checkpoint_in(root, "torch", source.budget)


def read_pickle(source: Source) -> Checkpoint:
    first = Machine(source).run()
    if type(first) is int and first == _LEGACY_MAGIC:
        return _legacy(source)
    found = checkpoint_in(first, "pickle", source.budget)
    if found.auto_names:
        found.format = "pdparams"
        for part in found.parts.values():  # NumPy has no bfloat16, so Paddle saves its bits
            part |= {name: Tensor(one.shape, "bfloat16") for name, one in part.items() if one.dtype == "uint16"}
    return found


def _legacy(source: Source) -> Checkpoint:
    """The version, the platform, the content and the storages' keys are a pickle each. The storages follow."""
    Machine(source).run()
    Machine(source).run()
    root = (machine := Machine(source)).run()
    Machine(source).run()
    sizes = {}
    for storage in machine.persistent:
        match storage.args:
            case ("storage", _, str(key), _, int(count), *_):
                sizes[key] = 8 + count * storage_of(storage)[1]
    source.require(sum(sizes.values()))
    return checkpoint_in(root, "torch-legacy", source.budget)
