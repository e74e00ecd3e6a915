"""What the code imports: the user's own files, which are inlined, and packages, which are installed."""

from __future__ import annotations

import ast
import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping

from dltriage.history.source import Source, file_source, is_user_file
from dltriage.probes.objects import own_attributes, version_of

# What a host has built its other packages on. They are installed only where they are missing.
KEPT_AS_FOUND = frozenset(
    "numpy oneflow paddlepaddle pandas pillow scikit-learn scipy torch torchaudio torchvision".split()
)
_ENCODING = re.compile(r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")
_NOT_NEEDED = frozenset({"dltriage", "google", "IPython"})


def own_modules(code: list[str], at_failure: Mapping[str, str]) -> dict[str, str]:
    """Their text, by the path that makes them importable from an empty folder. A patch may have changed one since."""
    found: dict[str, str] = {}
    waiting = [name for text in code for name in _imported(Source(text), "")]
    for name in waiting:
        names = own_attributes(sys.modules.get(name))
        file = str(names.get("__file__"))
        path = name.replace(".", "/") + ("/__init__.py" if "__path__" in names else ".py")
        if path not in found and name != "__main__" and is_user_file(file):
            kept = at_failure.get(os.path.abspath(file))
            source = (file_source(file) if kept is None else None) or Source(kept or "", path=file)
            found[path] = _ENCODING.sub(r"\1utf-8", source.text, 1)  # as it will be written
            waiting += _imported(source, str(names.get("__package__") or ""))
    return found


def packages_for(code: list[str]) -> dict[str, str]:
    """The installed versions, by the names that pip knows."""
    tops = {name.partition(".")[0] for text in code for name in _imported(Source(text), "")}
    if "transformers" in tops:
        tops |= {"torch", *["accelerate"] * any("Trainer" in text or "device_map" in text for text in code)}
    tops -= {*sys.stdlib_module_names, *_NOT_NEEDED}
    owners = importlib.metadata.packages_distributions()
    names = sorted({owners[top][0].lower() for top in tops if top in owners})
    return {name: version_of(name).partition("+")[0] for name in names}


def is_from_an_index(package: str) -> bool:
    """The name of one from a folder or a repository may be a stranger's there. conda records its own builds so too."""
    return package in KEPT_AS_FOUND or not any(
        found.read_text("direct_url.json") and (found.read_text("INSTALLER") or "").strip() != "conda"
        for found in importlib.metadata.distributions(name=package)
    )


def _imported(source: Source, package: str) -> Iterator[str]:
    """Every module that its imports may load, with the packages above each."""
    for node in ast.walk(source.tree):
        names = [item.name for item in node.names] if isinstance(node, (ast.Import, ast.ImportFrom)) else []
        if isinstance(node, ast.ImportFrom):
            try:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue
            names = [f"{base}.{name}" for name in names]
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:count]) for count in range(1, len(parts) + 1))
