"""Which of a project's other scripts and notebooks use a module. It goes by their text, and runs none of them."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from dltriage.capture.logs.cells import read_notebook
from dltriage.history.modules import text_of
from dltriage.history.source import Source
from dltriage.messages import UserError

MOST_SECONDS = 20.0
_TOP_OF_A_PROJECT = (".git", "pyproject.toml", "setup.py")
_NOT_ITS_CODE = ("site-packages", "dist-packages", "node_modules", "__pycache__", "wandb")  # the last keeps copies
_RUNS_BY_ITSELF = re.compile(r"""(?m)^if __name__ *== *["']__main__""")


def other_importers(module: str, script: str) -> list[str]:
    """Those that import `module`, also by way of others, and that a run of `script` does not try.

    Raises TimeoutError in a project that is too large to search.
    """
    target, start = Path(os.path.realpath(module)), Path(os.path.realpath(script))
    project = _Project({_top_above(target), _top_above(start)})
    tried = _reached(start, project.imported_by)
    others = _reached(target, project.importers_of) - {target, start}
    untried = (path for path in others if path not in tried or _RUNS_BY_ITSELF.search(project.text(path)))
    return sorted(str(path) for path in untried if path.name != "__init__.py")


def _top_above(file: Path) -> Path:
    """Without a mark of its top, a project is the working folder, or else the one that the file is imported from."""
    below_home = [top for top in file.parents if not Path.home().is_relative_to(top)]
    marked = [top for top in below_home if any((top / mark).exists() for mark in _TOP_OF_A_PROJECT)]
    working = [top for top in below_home if top == Path.cwd()]
    outside_packages = [top for top in file.parents if not (top / "__init__.py").exists()]
    return [*marked, *working, *outside_packages, file.parent][0]


def _reached(start: Path, neighbours: Callable[[Path], Iterable[Path]]) -> set[Path]:
    found, waiting = {start}, [start]
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found, waiting = found | new, [*waiting, *new]
    return found


class _Project:
    def __init__(self, tops: set[Path]) -> None:
        self._deadline = time.monotonic() + MOST_SECONDS
        self._files = {file for top in tops for file in self._files_under(top)}
        self._by_name: dict[str, list[Path]] = {}
        for file in self._files:
            if file.suffix == ".py":
                self._by_name.setdefault(_as_module(file).name, []).append(file)
        self._sources, self.imported_by = functools.cache(self._read), functools.cache(self._imported_by)

    def text(self, file: Path) -> str:
        return "\n".join(source.text for source in self._sources(file))

    def importers_of(self, module: Path) -> Iterator[Path]:
        name = _as_module(module).name  # only a file that names it, or lies in it, is worth parsing
        likely = (file for file in self._files if name in self.text(file) or name in file.parts)
        return (file for file in likely if module in self.imported_by(file))

    def _imported_by(self, file: Path) -> set[Path]:
        nodes = (node for source in self._sources(file) for node in ast.walk(source.tree))
        return {found for node in nodes for name in _names_imported(node) for found in self._resolved(name, file)}

    def _resolved(self, name: str, importer: Path) -> list[Path]:
        """A module beside the importer comes first. Else any that ends so may be meant, by way of `sys.path`."""
        parts, dots = tuple(filter(None, name.split("."))), len(name) - len(name.lstrip("."))
        beside = importer.parents[min(max(dots, 1), len(importer.parents)) - 1].joinpath(*parts)
        named = self._by_name.get(beside.name, [])
        exact = [file for file in named if _as_module(file) == beside]
        is_on_the_path = dots or not (importer.parent / "__init__.py").exists()
        if dots or (exact and is_on_the_path):
            return exact
        return [file for file in named if _as_module(file).parts[-len(parts) :] == parts]

    def _files_under(self, top: Path) -> Iterator[Path]:
        for folder, folders, names in os.walk(top):
            self._mind_the_time()
            is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
            folders[:] = [name for name in folders if not (is_environment or name[0] == "." or name in _NOT_ITS_CODE)]
            paths = (os.path.realpath(os.path.join(folder, name)) for name in names if name.endswith((".py", ".ipynb")))
            yield from (Path(path) for path in paths if os.path.isfile(path))

    def _read(self, file: Path) -> list[Source]:
        self._mind_the_time()
        if file.suffix != ".ipynb":
            return [Source(text_of(str(file)) or "", path=str(file))]
        with contextlib.suppress(OSError, UserError):
            content = file.read_bytes()
            cells = read_notebook(content.decode(json.detect_encoding(content), "replace"), file.name).cells
            return [Source(cell.source) for cell in cells if "import" in cell.source]
        return []

    def _mind_the_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError


def _as_module(file: Path) -> Path:
    return file.parent if file.name == "__init__.py" else file.with_suffix("")


def _names_imported(node: ast.AST) -> list[str]:
    """A relative name keeps its dots."""
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            package = "." * level + (module or "")
            return [package, *(package + "." * bool(module) + alias.name for alias in names)]
        case ast.Call(
            func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(name)), *_],
        ):
            return [name]
    return []
