"""The `%%writefile` cells of the saved notebook that this kernel has not run: their files outlast a restart."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from dltriage.capture.logs.cells import read_notebook
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.messages import UserError

MOST_BYTES = 50 * 2**20


def unrun_writers(history: History) -> list[Execution]:
    """Empty where the host does not tell the kernel its notebook, as Jupyter and VS Code do."""
    told = getattr(sys.modules.get("__main__"), "__vsc_ipynb_file__", None) or os.environ.get("JPY_SESSION_NAME")
    try:
        content = Path(told).read_bytes() if type(told) is str and os.path.getsize(told) < MOST_BYTES else b""
        has_some = b"%%writefile" in content or b"%%file" in content
        cells = read_notebook(content.decode(errors="replace"), "").cells if has_some else []
    except (OSError, UserError):
        return []
    ran = {mark for run in history.executions for mark in (run.source.text, run.source.cell_id) if mark}
    return [
        Execution(Source(cell.source, cell=cell.count, cell_id=cell.id), observed=False)
        for cell in cells
        if cell.source.lstrip().startswith(("%%writefile", "%%file")) and not {cell.source, cell.id} & ran
    ]
