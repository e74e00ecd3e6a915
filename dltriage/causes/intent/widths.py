"""Whether an input of another size than its layer was built for is meant."""

from __future__ import annotations

import itertools
from typing import Any

from dltriage.causes.intent import holdings
from dltriage.causes.intent.facts import Doubt, intent_of, prepared_differently
from dltriage.judge.hypothesis import Intent
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.mismatch.sized_layer import SizedLayer
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module, submodules
from dltriage.wording.shapes import feature_map, shape_in_words

_OUTPUTS = ("out_features", "out_channels", "embedding_dim", "hidden_size")
LEAST_SIDE = 8  # of a picture


def width_for(found: SizedLayer, written: Step | None) -> Intent:
    """The model's own layers have to account for the size, or else a list of columns that the user wrote."""
    mismatch, given = found.mismatch, found.given
    actual, before = given.shape[found.axis], feature_map(given)
    if _follows_convolutions(mismatch, given) and (before or (len(given.shape) == 2 and not given.stages)):
        return flattened_for(mismatch, given, written, found.size, before)
    if found.is_first:
        lists = holdings.lists_of_names(mismatch.case)
        read = {holdings.setting_name(step.node) for made in given.trail for step in holdings.settings_in(made)}
        has_sign = any(names.step and len(names.names) == actual and names.variable in read for names in lists)
        return intent_of(has_sign, _other_axis(found), prepared_differently(mismatch.tracer, given.trail))
    reshaping = next(
        (stage for stage, earlier in itertools.pairwise(given.stages) if stage.shape != earlier.shape), None
    )
    if reshaping and reshaping.operation == "cat":
        return intent_of(True)
    outputs = (attribute(layer, name) for layer in _earlier_layers(mismatch, given) for name in _OUTPUTS)
    is_an_output = any(type(size) is int and size == actual for size in outputs)
    return intent_of(is_an_output or (reshaping and reshaping.weights), _other_axis(found))


def flattened_for(
    mismatch: CallMismatch, given: Operand, written: Step | None, size: int, before: tuple[int, ...] | None
) -> Intent:
    """What convolutions leave of a picture is easy to get wrong by hand. The size of the picture itself is not."""
    pooled = None
    if before and len(before) > 2 and before[1] == size:
        pooled = Doubt(say("{size} is the number of channels, so a global pooling may be missing.", size=size))
    return intent_of(
        _follows_convolutions(mismatch, given),
        pooled,
        _other_picture_size(mismatch, given, written, before),
        prepared_differently(mismatch.tracer, given.ancestry),
    )


def _earlier_layers(mismatch: CallMismatch, given: Operand) -> list[Any]:
    called = [step.callee for step in given.ancestry if is_module(step.callee) and not step.children]
    return [layer for outer in (*mismatch.layers_before, *called) for _, layer in submodules(outer)]


def _follows_convolutions(mismatch: CallMismatch, given: Operand) -> bool:
    return any(stage.operation.startswith("conv") for stage in given.stages) or any(
        is_a(layer, "torch._ConvNd") for layer in _earlier_layers(mismatch, given)
    )


def _other_axis(found: SizedLayer) -> Doubt | None:
    """An axis of the size that is needed, which the input has elsewhere, or has lost since the last layer."""
    given = found.given
    if found.size in given.shape[1:] and found.size > 1:
        text = say(
            "Another axis of `{name}` has the size {size}: two may be swapped.", name=given.name, size=found.size
        )
        return Doubt(text, [given.given])
    for stage, earlier in itertools.pairwise(given.stages):
        if stage.weights:
            break
        if found.size in earlier.shape[1:] and found.size not in stage.shape[1:]:
            text = say(
                "`{operation}` turns {before} into {after}: it takes away the axis of {size}, which may be the wrong "
                "dimension.",
                operation=stage.operation,
                before=shape_in_words(earlier.shape),
                after=shape_in_words(stage.shape),
                size=found.size,
            )
            return Doubt(text, [*[step for step in given.ancestry if step.callee_name == stage.operation][:1]])
    return None


def _other_picture_size(
    mismatch: CallMismatch, given: Operand, written: Step | None, before: tuple[int, ...] | None
) -> Doubt | None:
    """The size is worked out by dividing a setting, and the pictures do not have that setting's size."""
    running = (part.value for step in mismatch.tracer.running() for part in step.arguments)
    values = (*running, *(step.value for step in given.ancestry))
    sides = {size for value in values for size in (shape_of(value) or ())[1:]}
    divided = holdings.settings_in(written) if written and "//" in written.text and before and sides else ()
    for setting in divided:
        is_side = type(setting.value) is int and setting.value >= LEAST_SIDE
        if is_side and setting.value not in (*sides, *(before or ())):
            text = say(
                "The size follows from `{setting}`, which is {size}, and the input was not brought to that size.",
                setting=setting.text,
                size=setting.value,
            )
            return Doubt(text)
    return None
