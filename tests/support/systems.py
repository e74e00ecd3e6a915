"""Kernels on systems that offer less than this one."""

import os
from pathlib import Path

from tests.support.gpu import gpu_environment

_CALLS = {"landlock": 444, "seccomp": 317 if os.uname().machine == "x86_64" else 277}
_DENYING = """
def _deny(numbers):
    import ctypes, struct
    lines = [(0x20, 0, 0, 0)]
    for number in numbers:
        lines += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | 38)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *at) for at in [*lines, (6, 0, 0, 0x7FFF0000)]))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(lines) + 1, ctypes.addressof(program))) == 0
_deny({numbers})
"""
_WITHOUT_FORK = """
import os, runpy
del os.fork
for path in {others}:
    runpy.run_path(path)
"""


def take_away(kernel, *missing):
    """Of "landlock", "seccomp" and "fork", from the kernel and from all that it starts. No cell shows it."""
    code = _DENYING.format(numbers=[_CALLS[name] for name in missing if name != "fork"])
    code += "import os\nos.environ['REAL_RERUNS'] = '1'\n"  # a warm process would still have it all
    if "fork" in missing:
        paths = [path for path in {**os.environ, **gpu_environment()}.get("PYTHONPATH", "").split(os.pathsep) if path]
        others = [str(file) for path in paths for file in Path(path).glob("sitecustomize.py")]
        (folder := kernel.temporary / "site-packages").mkdir()
        (folder / "sitecustomize.py").write_text(_WITHOUT_FORK.format(others=others))
        code += f"del os.fork\nos.environ['PYTHONPATH'] = {os.pathsep.join([str(folder), *paths])!r}"
    result = kernel.collect(kernel.send(code, silent=True, store_history=False))
    assert result.error is None, result.message
