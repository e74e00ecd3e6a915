"""What a running transformers model was given, before its own layers changed it."""

from __future__ import annotations

from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.steps import Step, unique
from dltriage.probes.objects import is_a

_PREPARERS = ("PreTrainedTokenizerBase", "ProcessorMixin", "FeatureExtractionMixin", "ImageProcessingMixin")


def model_input(mismatch: CallMismatch, *names: str) -> Operand | None:
    """From the outermost call that has it: on the way in, it passes steps that a trail does not cross."""
    for frame in mismatch.failure.frames:
        is_models = frame.package == "transformers" and frame.name in ("forward", "generate")
        for name in names if is_models else ():
            if frame.locals.get(name) is not None and (start := mismatch.tracer.trace_parameter(frame, name).steps):
                return Operand(mismatch.case, name, frame.locals[name], Step(start[0].node, start[0].scope))
    return None


def preparing_calls(operand: Operand) -> list[Step]:
    """The calls of a tokenizer or a processor that made it."""
    kinds = [f"transformers.{name}" for name in _PREPARERS]
    return unique(
        step
        for step in operand.trail
        if is_a(step.callee, *kinds) or (step.receiver and is_a(step.receiver.value, *kinds))
    )
