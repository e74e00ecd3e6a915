"""What a torch file would import if it were unpickled, read from its opcodes without running them."""

from __future__ import annotations

import pickletools
import re
import zipfile
from dataclasses import dataclass, field

MOST_BYTES = 64 * 2**20


@dataclass
class Imports:
    keys: dict[str, str] = field(default_factory=dict)  # each dotted name, with the dict key that came last before it
    dtypes: set[str] = field(default_factory=set)  # NumPy's codes, such as "f8"


def imports_of(path: str) -> Imports | None:
    """None for a file that is not a zip archive from `torch.save`."""
    found, key, after_dtype = Imports(), "", False
    try:
        with zipfile.ZipFile(path) as archive:
            entry = next(item for item in archive.infolist() if item.filename.endswith("/data.pkl"))
            data = archive.read(entry) if entry.file_size < MOST_BYTES else b""
        for opcode, argument, _ in pickletools.genops(data):
            if opcode.name == "GLOBAL":
                name = str(argument).replace(" ", ".").replace("__builtin__.", "builtins.")
                found.keys.setdefault(name, key)
                after_dtype |= name == "numpy.dtype"
            elif opcode.name == "BINUNICODE" and after_dtype and re.fullmatch(r"[biufcUSO]\d+", str(argument)):
                found.dtypes.add(str(argument))
            elif opcode.name == "BINUNICODE":
                key = str(argument)
    except (OSError, ValueError, StopIteration, zipfile.BadZipFile):
        return None
    return found
