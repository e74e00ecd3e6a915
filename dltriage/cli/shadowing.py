"""A file beside a script hides the standard module of its name: from the script, as under Python, and not from us."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder


@contextlib.contextmanager
def scripts_own_imports(folder: str, preloaded: set[str]) -> Iterator[None]:
    """`preloaded` are the modules that Python itself starts with. After a failure, ours are back."""
    imported = (sys.stdlib_module_names & sys.modules.keys()) - preloaded
    hidden = {name for name in imported if (found := PathFinder.find_spec(name, [folder])) and found.has_location}
    ours = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in hidden}
    standard = _StandardModules(list(sys.path))
    sys.path.insert(0, folder)
    try:
        yield
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            sys.modules.update(ours)
            sys.meta_path.insert(0, standard)
        raise


class _StandardModules:
    def __init__(self, path: list[str]) -> None:
        self._path = path

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self._path) if name in sys.stdlib_module_names else None
