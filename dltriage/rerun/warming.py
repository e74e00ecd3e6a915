"""Which imports a rerun's process makes before its first job."""

from __future__ import annotations

import ast
import sys
from importlib.machinery import PathFinder

from dltriage.history.log import History
from dltriage.history.source import is_user_file
from dltriage.probes.objects import own_attributes

# Importing these runs none of the user's code, so it may start before the user has asked for anything.
_WARM_PACKAGES = frozenset(
    "accelerate datasets ignite lightning numpy pandas peft pytorch_lightning sklearn timm torch torchvision "
    "transformers".split()
)
# The first `from_pretrained` of a process compiles a thousand patterns.
_RENAMINGS = "import transformers.conversion_mapping as known; known.get_checkpoint_conversion_mapping('')"


def _is_library(package: str) -> bool:
    """Many a project has a `datasets.py` of its own."""
    file = own_attributes(sys.modules.get(package)).get("__file__")
    return package in _WARM_PACKAGES and isinstance(file, str) and not is_user_file(file)


def imported_by(history: History) -> list[str]:
    """Each import at the top level of a cell, as a line of its own."""
    texts = {run.source.text: run.source for run in history.executions if "import" in run.source.text}
    found = []
    for node in (node for source in texts.values() for node in source.tree.body):
        if isinstance(node, ast.Import):
            found += [f"import {item.name}" for item in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [f"from {node.module} import {item.name}" for item in node.names if item.name != "*"]
    return found


def _is_installed(package: str, history: History) -> bool:
    """For code that has not run here. A file of that name beside it is the user's own."""
    folders = {run.folder for run in history.executions if run.folder}
    return package in _WARM_PACKAGES and not PathFinder.find_spec(package, list(folders))


def warm_imports(history: History, has_run: bool) -> tuple[list[str], list[str]]:
    """Those that a job will need, and those to make while there is none."""
    found = [(line.split()[1], line) for line in imported_by(history)]
    if not has_run:
        lines = [line for module, line in found if _is_installed(module.partition(".")[0], history)]
        optimizes = any("optim" in run.source.text for run in history.executions) and any(
            "torch" in line for line in lines
        )
        return [*dict.fromkeys(lines), *["import torch._dynamo"] * optimizes], []
    lines = [line for module, line in found if module in sys.modules and _is_library(module.partition(".")[0])]
    models = [name for name in sys.modules if name.startswith("transformers.models.") and ".modeling_" in name]
    code = "".join(run.source.text for run in history.executions)
    needed = dict.fromkeys(models[:8], "transformers" in code) | {"torch._dynamo": "optim" in code}
    lazy = [(f"import {name}", is_needed) for name, is_needed in needed.items() if name in sys.modules]
    spare = [line for line, is_needed in lazy if not is_needed] + [_RENAMINGS] * (
        "from_pretrained" in code and bool(models)
    )
    return list(dict.fromkeys([*lines, *(line for line, is_needed in lazy if is_needed)])), spare
