"""The names by which the user knows a live object, and the models that were running."""

from __future__ import annotations

from typing import Any

from dltriage.libraries import huggingface
from dltriage.origin.paths import as_written
from dltriage.origin.tracer import Tracer
from dltriage.probes.objects import class_name
from dltriage.probes.tensors import is_module, submodules


def running_models(tracer: Tracer) -> list[Any]:
    """The transformers models whose methods were running, outermost first."""
    owners = (frame.locals.get("self") for frame in tracer.frames if "self" in frame.code.co_varnames[:1])
    return list({id(owner): owner for owner in owners if huggingface.is_pretrained_model(owner)}.values())


def variable_for(tracer: Tracer, value: object) -> str | None:
    """An expression that gives `value` in the user's code."""
    for name, _, path in tracer.names_for(value):
        return name + as_written(path)
    return None


def name_of(tracer: Tracer, layer: Any) -> str:
    if variable := variable_for(tracer, layer):
        return variable
    for frame in tracer.frames:
        root = frame.locals.get("self") if "self" in frame.code.co_varnames[:1] else None
        for path, module in submodules(root) if is_module(root) else ():
            if module is layer:
                return ".".join((class_name(root), *path))
    return class_name(layer)
