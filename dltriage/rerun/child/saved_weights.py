"""Record which saved weights reach the model, and which of the model's keep their random values."""

from __future__ import annotations

import functools
from typing import Any

import torch

from dltriage.judge.recording import Load, Recording, Shape
from dltriage.probes.imports import when_imported
from dltriage.rerun.protection.wrapping import wrap


def record_loads(recording: Recording, taught: Any) -> None:
    def conclude(load: Load, model: Any, missing: set[str]) -> None:
        for name, weight in model.named_parameters():
            if name in missing:
                load.skipped[name] = tuple(weight.shape)
            else:
                load.taken.append(tuple(weight.shape))
                taught[weight] = True
        load.tables = {f"{name}.weight" for name, part in model.named_modules() if isinstance(part, torch.nn.Embedding)}

    def load_state_dict(original: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        state: Any = args[0] if args else kwargs.get("state_dict")
        recording.loads.append(load := Load(_shapes_in(state)))
        own = {
            name: weight.untyped_storage().data_ptr() for name, weight in model.named_parameters() if not weight.is_meta
        }
        # `{**model.state_dict(), **saved}` gives a weight its own values back.
        unchanged = {
            name for name in own.keys() & load.offered.keys() if state[name].untyped_storage().data_ptr() == own[name]
        }
        result = original(model, *args, **kwargs)
        layers = [f"{name}." for name, part in model.named_modules() if name and part._parameters]
        load.unused = [
            key
            for key in result.unexpected_keys
            if key.startswith(tuple(layers)) and len(load.offered.get(key, ())) > 1
        ]
        conclude(load, model, {*result.missing_keys, *(() if recording.is_scan else unchanged)})
        return result

    def adapt(modeling: Any) -> None:
        original = modeling.PreTrainedModel.from_pretrained.__func__

        @functools.wraps(original)
        def from_pretrained(cls: type, *args: Any, **kwargs: Any) -> Any:
            recording.loads.append(load := Load({}))
            if recording.is_scan or kwargs.get("output_loading_info"):
                return original(cls, *args, **kwargs)
            model, outcome = original(cls, *args, **{**kwargs, "output_loading_info": True})
            refitted = [entry for entry in outcome.get("mismatched_keys", ()) if not isinstance(entry, str)]
            load.offered = {name: tuple(saved) for name, saved, _ in refitted}
            conclude(load, model, set(load.offered))
            return model

        modeling.PreTrainedModel.from_pretrained = classmethod(from_pretrained)

    wrap(torch.nn.Module, "load_state_dict", load_state_dict)
    when_imported("transformers.modeling_utils", adapt)


def _shapes_in(state: Any, prefix: str = "") -> dict[str, Shape]:
    """Also of a whole checkpoint that was given in the place of its weights."""
    found = {}
    for key, value in state.items() if hasattr(state, "items") else ():
        if isinstance(value, torch.Tensor):
            found[f"{prefix}{key}"] = tuple(value.shape)
        elif not prefix:
            found |= _shapes_in(value, f"{key}/")
    return found
