"""Send Python's own file operations through the overlay.

The real run has already happened, so its folders exist and what it deleted is gone. For the user's own calls that is no
error: the rerun has to get as far as the real run did.
"""

from __future__ import annotations

import builtins
import contextlib
import errno
import importlib._bootstrap_external
import importlib.machinery
import io
import os
import pathlib
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from dltriage.rerun.protection.overlay import WRITING, overlay
from dltriage.rerun.protection.wrapping import called_by_user, rebind_everywhere, wrap


def install() -> None:
    wrap(builtins, "open", _open)
    wrap(os, "open", _os_open)
    for names, function in (
        ("stat lstat access readlink statvfs pathconf getxattr listxattr", _look),
        ("listdir", _listdir),
        ("scandir", _scandir),
        ("chdir", _chdir),
        ("mkdir", _mkdir),
        ("remove unlink rmdir", _remove),
        ("rename replace", _rename),
        ("link symlink", _link),
        ("truncate", _truncate),
        ("chmod fchmod chown fchown lchown utime setxattr removexattr", _change_metadata),
    ):
        for name in names.split():
            wrap(os, name, function)
            _keep_capabilities(getattr(os, name, None))
    wrap(shutil, "rmtree", _remove_tree)
    wrap(importlib.machinery.SourceFileLoader, "get_code", _get_code)
    wrap(importlib.machinery.FileFinder, "_fill_cache", _fill_cache)
    wrap(importlib._bootstrap_external, "_path_stat", _path_stat)
    rebind_everywhere(builtins, os, shutil)
    accessor = getattr(pathlib, "_NormalAccessor", None)  # Python 3.10 binds the functions to a class
    for name in list(vars(accessor)) if accessor else ():
        if name in ("stat", "listdir", "scandir", "chmod", "mkdir", "unlink", "rmdir", "rename", "replace", "open"):
            setattr(accessor, name, io.open if name == "open" else getattr(os, name))


def _keep_capabilities(function: Any) -> None:
    for capable in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if getattr(function, "__wrapped__", None) in capable:
            capable.add(function)


def refuse_stray_writes() -> None:
    """A last check on the ways to open a file that were not wrapped, such as `io.FileIO`."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and overlay.is_on and arguments[2] & WRITING:
            name = overlay.name_of(arguments[0])
            # `tempfile` names the folder here, and opens its file through `os.open`.
            if name and not os.fsdecode(arguments[0]).startswith(overlay.upper) and not os.path.isdir(name):
                raise PermissionError(errno.EACCES, "a rerun may not write here", name)
        elif event == "open" and overlay.is_on and overlay.is_pipe(arguments[0]):
            raise PermissionError(errno.EACCES, "a rerun may not take data out of a pipe", arguments[0])

    sys.addaudithook(audit)


def _name(path: Any, options: dict[str, Any], follow: bool = False) -> str | None:
    return overlay.name_of(path, options.get("dir_fd"), follow) if overlay.is_on else None


def _missing(path: Any) -> None:
    if not called_by_user():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))


def _open(original: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if "x" in mode and overlay.is_on and called_by_user():
        mode = mode.replace("x", "w")
    if kwargs.get("opener") is not None:  # it ends in os.open
        with_opener = overlay.redirect(file, mode) if not os.path.isdir(file) else file
        return original(with_opener, mode, *args, **kwargs)
    return original(overlay.redirect(file, mode), mode, *args, **kwargs)


def _os_open(original: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
    mode = "r" if not flags & WRITING else "w" if flags & os.O_TRUNC and not flags & os.O_EXCL else "a"
    return original(overlay.redirect(path, mode, kwargs.get("dir_fd")), flags, *args, **kwargs)


def _look(original: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    follow = original.__name__ not in ("lstat", "readlink") and kwargs.get("follow_symlinks", True)
    is_watched = overlay.is_on and overlay.may_differ(path, kwargs.get("dir_fd"))
    name = _name(path, kwargs, follow) if is_watched else None
    found = overlay.for_reading(name) if name else None
    return original(found if found and found != name else path, *args, **kwargs)


def _changed_folder(path: Any) -> str | None:
    name = _name("." if path is None else path, {}, follow=True) if overlay.touched else None
    changed = name and (
        overlay.for_reading(name) != name or any(os.path.dirname(other) == name for other in overlay.touched)
    )
    return name if changed else None


def _listdir(original: Any, path: Any = None) -> Any:
    name = _changed_folder(path)
    return [entry.name for entry in overlay.entries(name)] if name else original(path)


class _Entry:
    """A directory entry under the path that the caller asked for."""

    def __init__(self, entry: os.DirEntry[str], folder: Any) -> None:
        self._entry, self.path = entry, os.path.join("." if folder is None else os.fsdecode(folder), entry.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> str:
        return self.path


class _Listing:
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def close(self, *_: object) -> None:
        self._entries = iter(())

    __exit__ = close


def _scandir(original: Any, path: Any = None) -> Any:
    name = _changed_folder(path)
    return _Listing([_Entry(entry, path) for entry in overlay.entries(name)]) if name else original(path)


def _chdir(original: Any, path: Any) -> Any:
    name = _name(path, {}, follow=True)
    try:
        return original(name or path)
    except FileNotFoundError:
        return original(overlay.for_reading(name) if name else path)


def _mkdir(original: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    if not (name := _name(path, kwargs)):
        return original(path, *args, **kwargs)
    if not overlay.exists(name):
        return original(overlay.for_writing(name, keep=False))
    if not called_by_user():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))


def _remove(original: Any, path: Any, **kwargs: Any) -> Any:
    if not (name := _name(path, kwargs)):
        return original(path, **kwargs)
    if not overlay.exists(name):
        return _missing(path)
    if original.__name__ == "rmdir" and overlay.entries(name):
        raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), os.fspath(path))
    return overlay.delete(name)


def _remove_tree(original: Any, path: Any, ignore_errors: bool = False, *args: Any, **kwargs: Any) -> Any:
    if not (name := _name(path, kwargs)):
        return original(path, ignore_errors, *args, **kwargs)
    return overlay.delete(name) if overlay.exists(name) or ignore_errors else _missing(path)


def _rename(original: Any, src: Any, dst: Any, **kwargs: Any) -> Any:
    source, target = _name(src, {"dir_fd": kwargs.get("src_dir_fd")}), _name(dst, {"dir_fd": kwargs.get("dst_dir_fd")})
    if source and not overlay.exists(source):
        return _missing(src)
    if source and target:
        return overlay.move(source, target)
    if source:  # into the scratch folder
        original(overlay.for_writing(source, keep=True), dst)
        return overlay.delete(source)
    return original(src, overlay.for_writing(target, keep=False) if target else dst, **kwargs)


def _link(original: Any, src: Any, dst: Any, *args: Any, **kwargs: Any) -> Any:
    if name := _name(dst, kwargs):
        overlay.delete(name)
    if original.__name__ == "link" and (name or _name(src, {})):  # a write through a hard link would reach the original
        shutil.copyfile(src, name or dst)
        return None
    if not name:
        return original(src, dst, *args, **kwargs)
    target = overlay.name_of(os.path.join(os.path.dirname(name), os.fsdecode(src)))
    return original(overlay.for_reading(target) if target else src, overlay.for_writing(name, keep=False))


def _truncate(original: Any, path: Any, length: int) -> Any:
    return original(overlay.redirect(path, "a"), length)


def _change_metadata(original: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(path, int) and overlay.is_on:  # a copy's mode does not matter, and a reader's file is the real one
        return None
    return None if _name(path, kwargs) else original(path, *args, **kwargs)


def _fill_cache(original: Any, finder: Any) -> None:
    """So that a module which only the rerun has written can be imported."""
    original(finder)
    if name := _changed_folder(finder.path):
        with contextlib.suppress(OSError):
            finder._path_cache = set(os.listdir(name))


def _path_stat(original: Any, path: str) -> Any:
    return os.stat(path) if overlay.touched and overlay.may_have_changed(path) else original(path)


def _get_code(original: Any, loader: Any, name: str) -> Any:
    """Importing reads files from C. A module that the rerun has rewritten or patched is compiled from its copy."""
    path = overlay.redirect(loader.path, "r")
    if path == loader.path:
        return original(loader, name)
    with open(path, "rb") as file:
        return loader.source_to_code(file.read(), loader.path)
