"""Put the notebook on disk: whole or not at all, and never in the place of the user's own."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import uuid
from pathlib import Path

from dltriage.messages import UserError, say


def refuse_the_running_notebook(path: str) -> None:
    """Not every host tells its path, and one that does forgets a renaming, so its cells give it away too."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not os.path.isfile(path):
        return
    told = (os.environ.get("JPY_SESSION_NAME"), shell.user_ns.get("__vsc_ipynb_file__"))
    is_named = any(isinstance(name, str) and os.path.realpath(name) == os.path.realpath(path) for name in told)
    if is_named or _own_cells(path) & {text.strip() for text in shell.history_manager.input_hist_raw}:
        raise UserError(say("{path} is the notebook that is running, or a copy of it. Choose another name.", path=path))


def _own_cells(path: str) -> set[str]:
    """Of an earlier export, only the install cell: the others may be the user's."""
    try:
        cells = ["".join(cell["source"]).strip() for cell in json.loads(Path(path).read_bytes())["cells"]]
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return {text for text in cells[1:2] if "ANY_VERSION = " in text} or set(cells) - {""}


def write_notebook(path: str, text: str, overwrite: bool) -> None:
    draft = os.path.join(os.path.dirname(path), f".{uuid.uuid4().hex}.tmp")
    try:
        Path(draft).write_text(text, encoding="utf-8")
        if overwrite and os.path.exists(path):
            with contextlib.suppress(OSError):
                shutil.copymode(path, draft)
        elif not overwrite:
            Path(path).touch(exist_ok=False)  # the name may have been taken since it was chosen
        os.replace(draft, path)
    except OSError as error:
        raise UserError(say("{path} cannot be written: {reason}.", path=path, reason=error.strerror)) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
