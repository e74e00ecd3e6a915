"""The running transformers Trainer, and the places where the user's code hands over a dataset."""

from __future__ import annotations

import ast
import re
from typing import Any

from dltriage.history import syntax
from dltriage.libraries.huggingface import columns_of, is_tokenizer
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN, is_a, package_of

_DATASET_PARAMETERS = ("train_dataset", "eval_dataset", "test_dataset")

LABELS_REFUSED = r"Model\.forward\(\) got an unexpected keyword argument 'labels'"


def base_model_given_labels(mismatch: CallMismatch) -> Any:
    """transformers 4 refuses them, where 5 ignores them."""
    model = mismatch.failure.frames[-1].locals.get("self") if re.search(LABELS_REFUSED, mismatch.message) else None
    return model if is_a(model, "transformers.PreTrainedModel") and package_of(type(model)) == "transformers" else None


def running_trainer(mismatch: CallMismatch) -> Any:
    owners = (frame.locals.get("self") for frame in mismatch.failure.frames if frame.package in ("transformers", "trl"))
    return next((owner for owner in owners if is_a(owner, "transformers.Trainer")), None)


def trainer_call(mismatch: CallMismatch) -> Step | None:
    trainer = running_trainer(mismatch)
    trail = () if trainer is None else mismatch.tracer.trace_object(trainer)
    made = [step for step in trail if step.callee_name.endswith("Trainer")]
    return next(iter(made or relatives.calls_named(mismatch.tracer, "Trainer", "Seq2SeqTrainer")[::-1]), None)


def given_to(mismatch: CallMismatch, call: Step, name: str) -> Step | None:
    """What a call passes for a keyword, be it written there or in a dict that is spread into it."""
    keywords = getattr(call.node, "keywords", [])
    if own := next((item.value for item in keywords if item.arg == name), None):
        return Step(own, call.scope)
    spread = (
        step for item in keywords if item.arg is None for step in mismatch.tracer.trace_near(call, item.value, (name,))
    )
    return next((step for step in spread if not step.path and step.variable == name), None)


def dataset_arguments(mismatch: CallMismatch, column: str) -> list[Step]:
    """Each `datasets.Dataset` with that column that is given to the trainer or to a DataLoader."""
    trainer = trainer_call(mismatch)
    calls = [
        *([trainer] if trainer else []),
        *relatives.calls_named(mismatch.tracer, "DataLoader", "predict", "evaluate"),
    ]
    spread = (
        given_to(mismatch, trainer, name) for name in _DATASET_PARAMETERS if trainer and f"{name}=" not in trainer.text
    )
    found = [step for step in spread if step and column in columns_of(step.value)]
    for call in calls:
        assert isinstance(call.node, ast.Call)
        for given in (*call.node.args, *call.node.keywords):
            step, name = (
                Step(getattr(given, "value", given) if isinstance(given, ast.keyword) else given, call.scope),
                getattr(given, "arg", ""),
            )
            is_derived = step.value is UNKNOWN and (
                name in _DATASET_PARAMETERS or (call.callee_name == "DataLoader" and call.node.args[:1] == [given])
            )
            root = step.scope.lookup(syntax.root_name(step.node), step.node)
            if column in columns_of(step.value) or (
                is_derived and is_a(root, "datasets.Dataset", "datasets.DatasetDict")
            ):
                found.append(step)
    return found


def stored_column(mismatch: CallMismatch, key: str) -> tuple[str, list[Step]]:
    """A batch's key as the datasets call it, and those datasets. Collators rename `label` to `labels`."""
    for name in ("label", "labels") if key.startswith("label") else (key,):
        arguments = dataset_arguments(mismatch, name)
        if any(name in columns_of(step.value) for step in arguments):
            return name, arguments
    return key, dataset_arguments(mismatch, key)


def column_origins(mismatch: CallMismatch, arguments: list[Step], column: str) -> list[Step]:
    """The assignments that a column came through, nearest first, and then where it was written."""
    trail = mismatch.tracer.trace_near(arguments[0], arguments[0].node, (..., column)) if arguments else ()
    written = [step for step in trail if step.write and step.scope.function is None]
    return [*written[:1], *written[-1:], *arguments[:1], *written[1:-1]]


def tokenizer_name(mismatch: CallMismatch) -> str | None:
    names = [
        name for name, value in mismatch.failure.namespace.items() if is_tokenizer(value) and not name.startswith("_")
    ]
    return names[0] if len({id(mismatch.failure.namespace[name]) for name in names}) == 1 else None
