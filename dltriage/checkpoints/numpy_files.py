"""NumPy's `.npz`: a zip archive of `.npy` files, each of which starts with its dtype and shape as text."""

from __future__ import annotations

import re
import zipfile

from dltriage.checkpoints.contents import Checkpoint, Tensor, Tensors, check_room, checked_shape
from dltriage.checkpoints.source import Source, damaged
from dltriage.checkpoints.zips import member
from dltriage.messages import say, shorten

LONGEST_HEADER = 2**16
_KINDS = {"f": "float", "i": "int", "u": "uint", "c": "complex"}


def numpy_dtype(code: str) -> str | None:
    """In torch's words. None for text, objects and records."""
    if code == "b1":
        return "bool"
    return f"{_KINDS[code[0]]}{int(code[1:]) * 8}" if re.fullmatch(r"[fiuc][0-9]{1,2}", code) else None


def is_npz(archive: zipfile.ZipFile) -> bool:
    return bool(archive.infolist()) and all(name.endswith(".npy") for name in archive.namelist())


def read_npz(source: Source, archive: zipfile.ZipFile) -> Checkpoint:
    tensors: Tensors = {}
    for entry in archive.infolist():
        check_room(name := entry.filename.removesuffix(".npy"), len(tensors))
        source.budget.step(20)
        with member(source, archive, entry) as array:
            tensors[name] = _described(array, name)
    return Checkpoint("npz", {(): tensors})


def _described(array: Source, name: str) -> Tensor:
    start, header = array.take(8), ""
    if start.startswith(b"\x93NUMPY"):
        header = array.take(min(array.number(2 if start[6] == 1 else 4), LONGEST_HEADER)).decode("latin-1")
    if not (shape := re.search(r"'shape': \(([0-9L, ]{0,1400})\)", header)):
        raise damaged(say("its header does not describe `{name}` as a tensor", name=shorten(name)))
    code = re.search(r"'descr': '[<>|=]?(\w+)'", header)
    sizes = [int(size) for size in re.findall("[0-9]+", shape[1])]
    return Tensor(checked_shape(sizes), numpy_dtype(code[1]) if code else None)
