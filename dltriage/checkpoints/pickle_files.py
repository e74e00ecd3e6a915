"""The files that are built on a pickle: torch's zip and legacy formats, and Paddle's `.pdparams`."""

from __future__ import annotations

import zipfile
from typing import IO, cast

from dltriage.checkpoints.contents import Checkpoint
from dltriage.checkpoints.inert import Machine
from dltriage.checkpoints.pickled_tensors import storage_of
from dltriage.checkpoints.source import Inflated, Source, Unreadable, damaged
from dltriage.checkpoints.state_dicts import checkpoint_in
from dltriage.messages import listing, say, shorten

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_LOCAL_HEADER, _AT_LENGTHS = b"PK\x03\x04", 26


def read_zip(source: Source) -> Checkpoint:
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], source))
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError, OverflowError):
        raise Unreadable(
            say("It is truncated or damaged: the directory at the end of the zip archive is missing or broken.")
        ) from None
    entry = next((item for item in archive.infolist() if item.filename.partition("/")[2] == "data.pkl"), None)
    if entry is None:
        names = listing((f"`{shorten(name)}`" for name in archive.namelist()), 3) or say("nothing")
        raise Unreadable(say("It is a zip archive, but not from `torch.save`: it holds {names}.", names=names))
    if not 0 <= entry.header_offset < source.size:
        raise damaged(say("its zip directory points outside the file"))
    if entry.compress_type == zipfile.ZIP_STORED:
        root = Machine(_stored(source, entry)).run()
    elif entry.compress_type == zipfile.ZIP_DEFLATED and not entry.flag_bits & 1:
        try:
            with archive.open(entry) as file:
                root = Machine(Inflated(file, min(entry.compress_size, source.size), source.budget)).run()
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise damaged(say("its pickle cannot be unpacked")) from None
    else:
        raise Unreadable(say("It is a zip archive that is encrypted, or compressed in a way that torch cannot read."))
    return checkpoint_in(root, "torch", source.budget)


def _stored(source: Source, entry: zipfile.ZipInfo) -> Source:
    """Straight from the file, as `zipfile` reads all that it is asked to seek over."""
    source.seek(entry.header_offset)
    if not source.take(_AT_LENGTHS).startswith(_LOCAL_HEADER):
        raise damaged(say("its zip directory does not match its content"))
    source.skip(source.number(2) + source.number(2))
    return source


def read_pickle(source: Source) -> Checkpoint:
    first = Machine(source).run()
    if type(first) is int and first == _LEGACY_MAGIC:
        return _legacy(source)
    found = checkpoint_in(first, "pickle", source.budget)
    if found.auto_names:
        found.format = "pdparams"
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
