"""When a trainer runs the loop, the batch has no trail through the user's code: jump to what the trainer was given."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from dltriage.history.frames import Frame
from dltriage.history.syntax import argument, callee_name
from dltriage.origin import libraries
from dltriage.origin.base import BaseTracer
from dltriage.origin.callees import Callee, live_callee, results
from dltriage.origin.paths import ELEMENT, inside
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, attribute, is_a
from dltriage.probes.tensors import is_module

_DRIVERS = ("transformers.trainer", "trl.", "lightning.", "pytorch_lightning.", "ignite.")
_LIGHTNING_STAGES = {"validation_step": "val", "test_step": "test", "predict_step": "predict"}


def is_driver(frame: Frame) -> bool:
    return frame.module.startswith(_DRIVERS)


def sources_in_trainer(tracer: BaseTracer, step: Step) -> list[Step] | None:
    """For an expression in a trainer's own code that the tracer cannot follow. None for any other."""
    frame, name = step.scope.frame, getattr(step.node, "id", "")
    if frame is None or frame.is_users:
        return None
    if frame.module == "paddle.hapi.model":
        return _in_paddle_model(tracer, step, frame) or None
    if frame.package == "ignite" and name == "y_pred":
        return _predictions(tracer, step) or None
    # A metric's output is (predictions, targets), where the batch is (inputs, targets).
    is_target = frame.module.startswith("ignite.metrics") and name == "output" and step.path[:1] == (1,)
    is_batch = name in ("batch", "inputs") and is_driver(frame)
    return list(sources_of_batch(tracer, step)) if is_batch or is_target else None


def _predictions(tracer: BaseTracer, step: Step) -> list[Step]:
    """ignite's own step calls the model through lambdas, so jump straight into its `forward`."""
    callee = live_callee(tracer, step.scope.locals.get("model"))

    def inputs(parameter: Step, position: int) -> Iterator[Step]:
        return sources_of_batch(tracer, parameter.to(parameter.node, (position, *parameter.path)))

    return list(results(step, callee.enter(tracer, step, feed=inputs), step.path)) if callee else []


def _in_paddle_model(tracer: BaseTracer, step: Step, frame: Frame) -> list[Step]:
    """It cuts each batch into a list of inputs and a list of labels, and calls its loss with `outputs + labels`."""
    node, name = step.node, getattr(step.node, "id", "")
    if isinstance(node, ast.BinOp) and step.path[:1] in ((0,), (1,)):
        return [step.to(node.left) if step.path[0] == 0 else step.to(node.right, (0, *step.path[1:]))]
    if name not in ("inputs", "labels"):
        return []
    entry, inputs = _entry(tracer, frame), frame.locals.get("inputs")
    if entry is None or entry.callee_name not in ("fit", "evaluate", "predict") or type(inputs) is not list:
        return []
    is_second = entry.callee_name == "fit" and frame.name == "eval_batch"
    given = _given(entry, int(is_second), "train_data" if frame.name == "train_batch" else "eval_data", "test_data")
    column = (step.path[0] if step.path and isinstance(step.path[0], int) else 0) + len(inputs) * (name == "labels")
    return [step.to(data, (ELEMENT, column, *step.path[1:]), entry.scope) for data in given]


def may_be_batch(parameter: Step) -> bool:
    value = parameter.scope.locals.get(getattr(parameter.node, "arg", ""), UNKNOWN)
    return not is_module(value) and not is_a(value, "builtins.int", "ignite.Engine")


def sources_of_batch(tracer: BaseTracer, step: Step) -> Iterator[Step]:
    drivers = [frame for frame in tracer.frames if is_driver(frame)]
    entry = _entry(tracer, drivers[-1]) if drivers else None
    if entry is None:
        return
    assert isinstance(entry.node, ast.Call)
    if drivers[-1].package in ("transformers", "trl"):
        yield from _transformers(tracer, step, entry, drivers)
    elif drivers[-1].package == "ignite":
        yield from (step.to(data, (ELEMENT, *step.path), entry.scope) for data in _given(entry, 0, "data"))
    else:
        yield from _lightning(tracer, step, entry, drivers)


def _entry(tracer: BaseTracer, driver: Frame) -> Step | None:
    """The user's call that started the innermost loop, such as `trainer.fit(...)`."""
    frame = driver.caller
    while frame and not (frame.is_users and isinstance(frame.node, ast.Call) and "super()" not in _text(frame)):
        frame = frame.caller
    scope = tracer.scope_of(frame) if frame else None
    return Step(frame.node, scope) if frame and frame.node and scope else None


def _text(frame: Frame) -> str:
    return frame.source.segment(frame.node) if frame.source and frame.node else ""


def _given(call: Step, position: int | None, *names: str) -> list[ast.expr]:
    found = argument(call.node, position, *names) if isinstance(call.node, ast.Call) else None
    return [found] if found else []


def _transformers(tracer: BaseTracer, step: Step, entry: Step, drivers: list[Frame]) -> Iterator[Step]:
    function = getattr(entry.node, "func", None)
    if not isinstance(function, ast.Attribute):
        return
    trainer = function.value
    evaluating = any(frame.name in ("evaluation_loop", "prediction_loop") for frame in drivers)
    given = _given(entry, 0, "eval_dataset", "test_dataset") if callee_name(entry.node) != "train" else []

    def rows(parameter: Step, position: int) -> list[Step]:
        path = (ELEMENT, *inside(parameter.path))
        if given:
            return [parameter.to(given[0], path, entry.scope)]
        return [parameter.to(trainer, ("eval_dataset" if evaluating else "train_dataset", *path), entry.scope)]

    settings = tracer.trace_near(entry, trainer, ("data_collator",))
    collator = next((found for found in settings if not found.path), None)
    yield from libraries.collated(tracer, step, collator, step.path, rows)


def _lightning(tracer: BaseTracer, step: Step, entry: Step, drivers: list[Frame]) -> Iterator[Step]:
    stage = next((_LIGHTNING_STAGES[frame.name] for frame in drivers if frame.name in _LIGHTNING_STAGES), "train")
    position = 2 if stage == "val" and callee_name(entry.node) == "fit" else 1
    path = (ELEMENT, *step.path)
    owners = [*_given(entry, 1, "datamodule"), *_given(entry, 0, "model")]
    for data in _given(entry, position, f"{stage}_dataloaders", "dataloaders"):
        if not _is_data_module(entry.scope.evaluate(data), drivers):
            yield step.to(data, path, entry.scope)
            return
    for owner in owners:
        holder = Step(owner, entry.scope)
        live = holder.value if holder.value is not UNKNOWN else _data_module(drivers)
        if callee := live_callee(tracer, attribute(live, f"{stage}_dataloader")):
            found = Callee(callee.source, callee.function, callee.owner, holder)
            yield from results(step, found.enter(tracer, step), path)
            return


def _data_module(drivers: list[Frame]) -> Any:
    return next((found for frame in drivers if (found := frame.locals.get("datamodule")) is not None), UNKNOWN)


def _is_data_module(value: object, drivers: list[Frame]) -> bool:
    live = _data_module(drivers) if value is UNKNOWN else value
    return is_a(live, "lightning.LightningDataModule", "pytorch_lightning.LightningDataModule")
