"""Evidence about shapes: the operands side by side, and the layers that led to one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from dltriage.checkpoints.align import Layers
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.probes.graph import Stage
from dltriage.probes.objects import class_name, own_attributes
from dltriage.probes.tensors import is_module, parameters_of, submodules
from dltriage.report import Box, Evidence, Table

MOST_ROWS = 8

MOST_LAYERS_SHOWN = 8


def shape_in_words(shape: Iterable[int]) -> str:
    return str(tuple(shape))


def operands_row(*operands: tuple[Operand | None, Iterable[int]]) -> Evidence | None:
    """Each operand comes with the axes on which it clashes."""
    boxes = [
        Box(
            operand.name,
            list(layout.shape),
            layout.dtype,
            layout.device,
            [at % len(layout.shape) for at in axes if layout.shape],
        )
        for operand, axes in operands
        if operand and (layout := operand.layout)
    ]
    sentences = (
        say(
            "`{name}` is {shape}, {dtype}, on {device}.",
            name=box.name,
            shape=shape_in_words(box.shape),
            dtype=box.dtype,
            device=box.device,
        )
        for box in boxes
    )
    return Evidence(say("Operands"), " ".join(sentences), boxes=boxes) if boxes else None


def all_operands_row(mismatch: CallMismatch, tensors: Sequence[Operand] = ()) -> Evidence | None:
    named = (operand for operand in tensors or mismatch.tensors if operand.name)
    distinct = {(id(operand.value), operand.name): operand for operand in named}  # attention takes one thrice
    return operands_row(*((operand, ()) for operand in (*list(distinct.values())[:4], mismatch.weight)))


def running_layers(mismatch: CallMismatch) -> list[tuple[str, Any]]:
    """Every layer of the models that were running, or else of those in the user's variables, with its path."""
    owners = [frame.locals.get("self") for frame in mismatch.failure.frames if frame.code.co_varnames[:1] == ("self",)]
    variables = [value for frame in mismatch.failure.user_frames for value in frame.locals.values()]
    found: dict[int, tuple[str, Any]] = {}
    for root in filter(is_module, (*owners, *variables, *mismatch.failure.namespace.values())):
        for path, layer in submodules(root):
            found.setdefault(id(layer), (".".join(path), layer))
    return list(found.values())


def layer_of(mismatch: CallMismatch, stage: Stage) -> tuple[str, Any] | None:
    """The layer whose weights a stage used."""
    for path, layer in running_layers(mismatch) if stage.weights else ():
        if any(id(weight) in stage.weights for weight in own_attributes(layer).get("_parameters", {}).values()):
            return path, layer
    return None


def layers_row(mismatch: CallMismatch, operand: Operand) -> Evidence | None:
    """The shape after each layer, and after each other operation that changed it."""
    stages = operand.stages[::-1]
    first = next(parameters_of([layer for _, layer in running_layers(mismatch)[:1]]), None)
    is_first_layer = mismatch.weight is not None and mismatch.weight.value is first
    if (
        not stages
        and not is_first_layer
        and (mismatch.layers_before or (mismatch.caller and mismatch.caller.name == "forward"))
    ):
        mismatch.case.lack("shapes")  # no gradient was recorded, so only a rerun can see them
    kept = [stage for at, stage in enumerate(stages) if not at or stage.weights or stage.shape != stages[at - 1].shape]
    shown = []
    for stage in kept[-MOST_LAYERS_SHOWN:]:
        path, layer = layer_of(mismatch, stage) or (stage.operation, None)
        name = f"{class_name(layer)} {path}".strip() if layer is not None and not path[:1].isalpha() else path
        shown.append(f"`{name}` {shape_in_words(stage.shape)}")
    if not any(stage.weights for stage in kept):
        return None
    return Evidence(say("Layers"), " → ".join(["…"] * (len(kept) > MOST_LAYERS_SHOWN) + shown))


def feature_map(operand: Operand) -> tuple[int, ...] | None:
    """The shape that a flat operand had before it was flattened."""
    earlier = next((stage.shape for stage in operand.stages if stage.shape != operand.shape), ())
    return earlier if len(earlier) > 2 and operand.shape[1:] == (math.prod(earlier[1:]),) else None


def key_table(file: Layers, model: Layers, pairs: Sequence[tuple[str | None, str | None, str]]) -> Evidence:
    """Each pair is a layer of the file, one of the model, and a remark. Those without a remark are only counted."""

    def cells(name: str | None, layers: Layers) -> list[str]:
        return ["–", ""] if name is None else [name or ".", shape_in_words(next(iter(layers[name].values())))]

    odd = [pair for pair in pairs if pair[2]]
    rows = [[*cells(old, file), *cells(new, model), remark] for old, new, remark in odd[:MOST_ROWS]]
    slots = {"same": len(pairs) - len(odd), "file": len(file), "model": len(model), "odd": len(odd)}
    text = say(
        "In the file: {file}. In the model: {model}. Alike in name and shape: {same}. Different: {odd}.", **slots
    )
    return Evidence(say("Layers"), text, table=Table([say("file"), say("shape"), say("model"), say("shape"), ""], rows))
