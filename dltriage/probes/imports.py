"""Act on a module once it has been imported, without importing it; and import without being interrupted."""

from __future__ import annotations

import contextlib
import importlib.abc
import importlib.machinery
import importlib.util
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any


class _ImportHooks(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self.before: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name not in self.waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        if spec is not None and spec.loader is not None:
            spec.loader = _HookedLoader(spec.loader, self)
        return spec


class _HookedLoader(importlib.abc.Loader):
    def __init__(self, loader: Any, hooks: _ImportHooks) -> None:
        self._loader, self._hooks = loader, hooks

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        name = module.__spec__.name
        for hook in self._hooks.before.pop(name, []):
            hook(module)
        self._loader.exec_module(module)
        for hook in self._hooks.waiting.pop(name, []):
            hook(sys.modules.get(name, module))


_hooks = _ImportHooks()


def when_imported(name: str, hook: Callable[[Any], None]) -> None:
    if name in sys.modules:
        hook(sys.modules[name])
        return
    _hooks.waiting[name].append(hook)
    if _hooks not in sys.meta_path:
        sys.meta_path.insert(0, _hooks)


def before_import(name: str, hook: Callable[[Any], None]) -> None:
    """For a module that `when_imported` waits for."""
    if name not in sys.modules:
        _hooks.before[name].append(hook)


def cancel_when_imported(name: str, hook: Callable[[Any], None]) -> None:
    for hooks in (_hooks.waiting.get(name, []), _hooks.before.get(name, [])):
        if hook in hooks:
            hooks.remove(hook)
    if _hooks in sys.meta_path and not any(_hooks.waiting.values()):
        sys.meta_path.remove(_hooks)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """An interrupt waits for the block's end. Within an import it would leave a package broken, for the user too."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    caught: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if caught:
            signal.raise_signal(signal.SIGINT)
