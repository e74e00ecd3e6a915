"""Which imports a rerun's process makes before its first job."""

from __future__ import annotations

import ast
import sys

from dltriage.history.log import History
from dltriage.history.source import is_user_file
from dltriage.probes.objects import own_attributes

# Importing these runs none of the user's code, so it may start before the user has asked for anything.
_WARM_PACKAGES = frozenset(
    "accelerate datasets ignite lightning numpy pandas peft pytorch_lightning sklearn timm torch torchvision "
    "transformers".split()
)


def _is_library(package: str) -> bool:
    """Many a project has a `datasets.py` of its own."""
    file = own_attributes(sys.modules.get(package)).get("__file__")
    return package in _WARM_PACKAGES and isinstance(file, str) and not is_user_file(file)


def warm_imports(history: History) -> tuple[list[str], list[str]]:
    """Those that a job will need, and those to make while there is none."""
    texts = {run.source.text: run.source for run in history.executions if "import" in run.source.text}
    found = []
    for node in (node for source in texts.values() for node in source.tree.body):
        if isinstance(node, ast.Import):
            found += [(item.name, f"import {item.name}") for item in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [
                (node.module, f"from {node.module} import {item.name}") for item in node.names if item.name != "*"
            ]
    lines = [line for module, line in found if module in sys.modules and _is_library(module.partition(".")[0])]
    models = [name for name in sys.modules if name.startswith("transformers.models.") and ".modeling_" in name]
    code = "".join(run.source.text for run in history.executions)
    needed = dict.fromkeys(models[:8], "transformers" in code) | {"torch._dynamo": "optim" in code}
    lazy = [(f"import {name}", is_needed) for name, is_needed in needed.items() if name in sys.modules]
    return list(dict.fromkeys([*lines, *(line for line, is_needed in lazy if is_needed)])), [
        line for line, is_needed in lazy if not is_needed
    ]
