"""A layer has another size in the checkpoint than in the model.

`strict=False` forgives missing keys, and never a size. If only the head differs and the model goes on to be trained,
the patch loads everything else and keeps the new head. Otherwise the model was built with other settings than the one
that was saved, and the patch changes the setting.
"""

import ast
from typing import Any

from dltriage.causes.call_rule import CallRule
from dltriage.checkpoints.align import Layers, layers_of
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import Limit, setting_of
from dltriage.mismatch.loading import LOADING, Loading, loading_in
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import submodules
from dltriage.report import Finding, Patch
from dltriage.wording.shapes import key_table

# For each axis of a weight, the settings that may size it.
_SETTINGS = (
    ("out_features", "out_channels", "num_embeddings", "num_features"),
    ("in_features", "in_channels", "embedding_dim", "input_size"),
)
_TRAINING = frozenset({"Adam", "AdamW", "SGD", "backward", "fit", "requires_grad_", "train"})


class Sizes(CallRule):
    name = "checkpoint-sizes"
    wording = LOADING

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        loading = loading_in(mismatch)
        file, model = (layers_of(loading.file), layers_of(loading.model)) if loading else ({}, {})
        resized = [
            name
            for name in model
            if name in file and file[name] != model[name] and file[name].keys() == model[name].keys()
        ]
        if loading is None or not resized:
            return None
        name = resized[0]
        saved, built = next(
            (file[name][entry], shape) for entry, shape in model[name].items() if file[name][entry] != shape
        )
        axis = next((at for at, pair in enumerate(zip(saved, built, strict=False)) if pair[0] != pair[1]), 0)
        layer = next(found for path, found in submodules(loading.module) if ".".join(path) == name)
        is_transposed = is_a(layer, "paddle.Linear") and len(built) == 2
        limit, size = _setting(mismatch, layer, axis ^ is_transposed, built[axis], saved[axis])
        slots = {"layer": name, "saved": saved[axis], "built": built[axis], "setting": limit.setting if limit else name}
        rebuild = _rebuild(limit, size) if limit else None
        is_head = (
            resized == list(model)[-len(resized) :]
            and len(resized) < len(model)
            and all(_differs_in_outputs(file, model, found, is_transposed) for found in resized)
        )
        if is_head:
            headline = say("The checkpoint's head `{layer}` has {saved} classes, and the model's has {built}", **slots)
            why = say("`strict=False` only forgives missing and extra keys, not a size mismatch.")
            advice = say(
                "To fine-tune, leave the head out and load the rest. To predict, build the model with {saved} classes.",
                **slots,
            )
            patches = [_without(loading, resized)] if _goes_on_to_train(mismatch) else [rebuild]
            if mismatch.failure.framework == "paddle":
                why = say("Paddle leaves out a layer of another size, which then keeps its random initial weights.")
                if loading.only_warned:
                    advice, patches = (
                        say(
                            "To fine-tune, that is what you want. To predict, build the model with {saved} classes.",
                            **slots,
                        ),
                        [],
                    )
        else:
            headline = say("`{layer}` has size {saved} in the checkpoint, and {built} in the model", **slots)
            why = say("The model is built with another `{setting}` than the one that was saved.", **slots)
            advice, patches = say("Build the model with the settings that it was trained with."), [rebuild]
        pairs = [
            (
                found if found in file else None,
                found,
                say("size") if found in resized else say("new") * (found not in file),
            )
            for found in model
        ]
        setter = limit.setter if limit else None
        return self.finding(
            mismatch,
            headline,
            why,
            advice,
            origins=[mismatch.site, setter, *loading.origins] if is_head else [setter, mismatch.site],
            patches=patches,
            evidence=[key_table(file, model, pairs)],
            side="requirement",
            grounds=FITS | MEASURED,
        )


def _differs_in_outputs(file: Layers, model: Layers, name: str, is_transposed: bool) -> bool:
    inputs = slice(None, -1) if is_transposed else slice(1, None)
    return all(file[name][entry][inputs] == shape[inputs] for entry, shape in model[name].items())


def _setting(mismatch: CallMismatch, layer: Any, axis: int, built: int, saved: int) -> tuple[Limit | None, int]:
    for setting in _SETTINGS[axis] if axis < 2 else ():
        if type(size := attribute(layer, setting)) is int and size == built:
            return setting_of(mismatch.case, layer, setting), saved
    hidden = attribute(layer, "hidden_size")  # a recurrent layer stacks its gates
    if type(hidden) is int and built % hidden == 0:
        return setting_of(mismatch.case, layer, "hidden_size"), saved * hidden // built
    return None, saved


def _rebuild(limit: Limit, size: int) -> Patch | None:
    setter = limit.setter
    if setter is None or setter.callee_name == "len":
        return None  # a vocabulary or a list of classes has changed, so its order may have too
    mend = [changes.replace_with_operation(setter.source, setter.node, str(size))]
    holder = setter.source.parent(setter.node)
    call = setter.scope.call
    if isinstance(holder, ast.arguments) and call and setter.parent and isinstance(call.node, ast.Call):  # a default
        mend = builders.with_keywords(call, **{setter.parent.text.partition(":")[0]: str(size)})
    return changes.make_patch(
        say("Build the model with the saved size, {size}", size=size),
        mend,
        say("the checkpoint is the model that you want"),
    )


def _goes_on_to_train(mismatch: CallMismatch) -> bool:
    for frame in mismatch.failure.user_frames:
        unit = frame.source.function_of(frame.node) or frame.source.tree if frame.source and frame.node else ast.Pass()
        later = [node for node in ast.walk(unit) if frame.span and getattr(node, "lineno", 0) >= frame.span[0]]
        names = {syntax.callee_name(node) for node in later} | {syntax.last_name(node) for node in later}
        if (
            names & _TRAINING
            or any(
                name.startswith(("train_", "fit_", "finetune", "fine_tune")) for name in map(syntax.callee_name, later)
            )
            or "requires_grad" in names
        ):
            return True
    site = mismatch.site
    return site is not None and "strict=False" in site.text


def _without(loading: Loading, heads: list[str]) -> Patch | None:
    given: Step | None = loading.given
    site = loading.mismatch.site
    if given is None or site is None or not isinstance(site.node, ast.Call):
        return None
    prefixes = ", ".join(builders.quoted(f"{name}.") for name in heads)
    tested = prefixes if len(heads) == 1 else f"({prefixes})"
    entries = f"{changes.operand(given.source, given.node)}.items()"
    state = f"{{key: value for key, value in {entries} if not key.startswith({tested})}}"
    is_complete = loading.file.keys() >= loading.model.keys()
    return changes.make_patch(
        say("Load everything but the head"),
        [builders.rewritten(given, state), *builders.with_keywords(site, strict="False")]
        if is_complete or "strict=False" in site.text
        else [],
        say("the new head is going to be trained; `strict=False` skips only its keys, as all others match"),
    )
