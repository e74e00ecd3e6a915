"""The running transformers Trainer, and the places where the user's code hands over a dataset."""

from __future__ import annotations

import ast
import re
from typing import Any

from dltriage.history import syntax
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.patch.changes import Change
from dltriage.probes.huggingface import is_tokenizer
from dltriage.probes.objects import UNKNOWN, attribute, is_a, package_of
from dltriage.rules.inquiry import edits
from dltriage.rules.inquiry.containers import parts_of
from dltriage.rules.inquiry.scene import Scene

_DATASET_PARAMETERS = ("train_dataset", "eval_dataset", "test_dataset")

LABELS_REFUSED = r"Model\.forward\(\) got an unexpected keyword argument 'labels'"


def base_model_given_labels(scene: Scene) -> Any:
    """transformers 4 refuses them, where 5 ignores them."""
    model = scene.failure.frames[-1].locals.get("self") if re.search(LABELS_REFUSED, scene.message) else None
    return model if is_a(model, "transformers.PreTrainedModel") and package_of(type(model)) == "transformers" else None


def running_trainer(scene: Scene) -> Any:
    owners = (frame.locals.get("self") for frame in scene.failure.frames if frame.package in ("transformers", "trl"))
    return next((owner for owner in owners if is_a(owner, "transformers.Trainer")), None)


def trainer_call(scene: Scene) -> Step | None:
    trainer = running_trainer(scene)
    trail = () if trainer is None else scene.tracer.trace_object(trainer)
    made = [step for step in trail if step.callee_name.endswith("Trainer")]
    return next(iter(made or relatives.calls_named(scene.tracer, "Trainer", "Seq2SeqTrainer")[::-1]), None)


def given_to(scene: Scene, call: Step, name: str) -> Step | None:
    """What a call passes for a keyword, be it written there or in a dict that is spread into it."""
    keywords = getattr(call.node, "keywords", [])
    if own := next((item.value for item in keywords if item.arg == name), None):
        return Step(own, call.scope)
    spread = (
        step for item in keywords if item.arg is None for step in scene.tracer.trace_near(call, item.value, (name,))
    )
    return next((step for step in spread if not step.path and step.variable == name), None)


def passing(scene: Scene, call: Step, name: str, text: str, imports: str) -> list[Change]:
    """The changes that give a call this keyword, with the name from transformers that it needs."""
    given = given_to(scene, call, name)
    mend = [edits.rewritten(given, text)] if given else edits.with_keywords(call, **{name: text})
    return [*edits.imported(given or call, "transformers", imports), *mend]


def columns_of(dataset: Any) -> list[str]:
    """Of a dataset, or of the first of its splits."""
    dataset = next(parts_of(dataset), None) if is_a(dataset, "datasets.DatasetDict") else dataset
    table = attribute(dataset, "_data") if is_a(dataset, "datasets.Dataset") else None  # past a subclass's properties
    return list(attribute(table, "column_names") or ())


def dataset_arguments(scene: Scene, column: str) -> list[Step]:
    """Each `datasets.Dataset` with that column that is given to the trainer or to a DataLoader."""
    trainer = trainer_call(scene)
    calls = [*([trainer] if trainer else []), *relatives.calls_named(scene.tracer, "DataLoader", "predict", "evaluate")]
    spread = (
        given_to(scene, trainer, name) for name in _DATASET_PARAMETERS if trainer and f"{name}=" not in trainer.text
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


def stored_column(scene: Scene, key: str) -> tuple[str, list[Step]]:
    """A batch's key as the datasets call it, and those datasets. Collators rename `label` to `labels`."""
    for name in ("label", "labels") if key.startswith("label") else (key,):
        arguments = dataset_arguments(scene, name)
        if any(name in columns_of(step.value) for step in arguments):
            return name, arguments
    return key, dataset_arguments(scene, key)


def column_origins(scene: Scene, arguments: list[Step], column: str) -> list[Step]:
    """The assignments that a column came through, nearest first, and then where it was written."""
    trail = scene.tracer.trace_near(arguments[0], arguments[0].node, (..., column)) if arguments else ()
    written = [step for step in trail if step.write and step.scope.function is None]
    return [*written[:1], *written[-1:], *arguments[:1], *written[1:-1]]


def tokenizer_name(scene: Scene) -> str | None:
    names = [
        name for name, value in scene.failure.namespace.items() if is_tokenizer(value) and not name.startswith("_")
    ]
    return names[0] if len({id(scene.failure.namespace[name]) for name in names}) == 1 else None
