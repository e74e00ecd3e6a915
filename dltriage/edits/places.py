"""Which file an edit is for, now that its project may have been copied or moved."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from dltriage.edits.lines import FileLines
from dltriage.history.modules import user_modules
from dltriage.messages import UserError, say
from dltriage.report import Edit

MOST_LEVELS_UP = 2


def starting_folder() -> str:
    """Jupyter starts a kernel in its notebook's folder. IPython remembers that, whatever `%cd` has done since."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return getattr(shell, "starting_dir", None) or os.path.abspath(os.curdir)


def located(edit: Edit, folder: str | None = None) -> str:
    """The real path that would be written for a notebook that is now in `folder`. Raises UserError if there is none."""
    here, original = Path(os.path.realpath(folder or starting_folder())), Path(os.path.realpath(str(edit.path)))
    if edit.folder is None:
        found = _by_its_text(edit, original, here)
    elif _is_same(Path(edit.folder), here):
        found = original
    else:
        found = _in_the_same_place(edit, original, here)
    if found is None:
        raise UserError(
            say(
                "the patch is for {path}, and this notebook's project in {folder} has no such file of its own. Run the "
                "notebook here first",
                path=edit.path,
                folder=here,
            )
        )
    return str(found)


def _in_the_same_place(edit: Edit, original: Path, here: Path) -> Path | None:
    """The file that lies to the notebook as the original did. A link back to the original is not the copy's own."""
    path, then = _parsed(str(edit.path)), _parsed(str(edit.folder))
    if (shared := next((top for top in (then, *then.parents) if path.is_relative_to(top)), None)) is None:
        return None
    way = [os.pardir] * (len(then.parts) - len(shared.parts)) + list(path.relative_to(shared).parts)
    found = Path(os.path.realpath(here.joinpath(*way)))
    return found if found.is_file() and not _is_same(found, original) else None


def _by_its_text(edit: Edit, original: Path, here: Path) -> Path | None:
    """Format 1 does not say where the notebook was. So it is the one nearest file with that text and a like path."""
    parts, changes = _parsed(str(edit.path)).parts, edit._changes
    digests = (changes.before_sha256, changes.after_sha256)
    is_ours = original.is_relative_to(here) or Path(os.path.abspath(str(edit.path))).is_relative_to(here)
    is_ours = is_ours or any(_is_same(Path(path), original) for path in user_modules())
    for top in [here, *here.parents][: 1 if is_ours else MOST_LEVELS_UP + 1]:
        paths = {Path(os.path.realpath(top.joinpath(*parts[at:]))) for at in range(1, len(parts))}
        copies = [path for path in paths if _digest(path) in digests and not _is_same(path, original)]
        if copies:
            return copies[0] if len(copies) == 1 and not is_ours else None
    return original if is_ours else None


def _parsed(path: str) -> PurePath:
    """The report may come from another system."""
    return PureWindowsPath(path) if PureWindowsPath(path).drive else PurePosixPath(path)


def _is_same(one: Path, other: Path) -> bool:
    with contextlib.suppress(OSError):
        return one.samefile(other)
    return one == other


def _digest(path: Path) -> str | None:
    with contextlib.suppress(OSError, SyntaxError, UnicodeError):
        return FileLines(path.read_bytes()).digest if path.is_file() else None
    return None
