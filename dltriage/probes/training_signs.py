"""What a kernel's variables tell of training that has gone wrong, with no tensor operation watched."""

from __future__ import annotations

import itertools
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dltriage.probes.objects import is_a, own_attributes
from dltriage.probes.tensors import (
    is_module,
    is_readable,
    is_tensor,
    layout_of,
    parameters_of,
    quietly,
    stored,
    weight_bytes,
)

MOST_WEIGHTS = 3000
MOST_KEPT_BYTES = 2**29
_OF_A_LOSS = re.compile(r"(?i)loss|cost|^hist")
_SIZES = re.compile(r"Using a target size \(torch.Size\(\[(.*?)\]\)\).*?input size \(torch.Size\(\[(.*?)\]\)\)")


def nan_loss_among(names: Iterable[str], namespace: Mapping[str, Any]) -> str | None:
    """The variable that holds it: a number, a list of them, or a trainer with its log."""
    for name in names:
        value = namespace.get(name)
        if is_a(value, "transformers.Trainer"):  # it logs a loss that is NaN as 0
            log = own_attributes(own_attributes(value).get("state")).get("log_history", [])
            last: dict[str, Any] = next((entry for entry in log[::-1][:5] if "loss" in entry), {})
            if _is_nan(last.get("loss")) or (last.get("loss") == 0 and _is_nan(last.get("grad_norm"))):
                return name
        elif _OF_A_LOSS.search(name) and _is_nan(value[-1] if type(value) is list and value else value):
            return name
    return None


def _is_nan(value: Any) -> bool:
    if is_tensor(value) and is_readable(value) and (layout := layout_of(value)) and not layout.shape:
        with quietly():
            return bool(value.isnan())
    return (type(value) is float or is_a(value, "numpy.floating")) and math.isnan(value)


def has_warned_of_a_broadcast(namespace: Mapping[str, Any]) -> bool:
    """torch also warns where an axis of length 1 does no harm."""
    for names in (namespace, own_attributes(sys.modules.get("torch.nn.modules.loss"))):
        for key in list(names.get("__warningregistry__", ()))[-50:]:
            if found := _SIZES.match(str(key[0])):
                shapes = [[int(size) for size in re.findall(r"\d+", part)][::-1] for part in found.groups()]
                both = math.prod(map(max, itertools.zip_longest(*shapes, fillvalue=1)))
                if both > max(map(math.prod, shapes)):
                    return True
    return False


def weight_versions(values: list[Any]) -> tuple[list[object], list[object]] | None:
    """Of the weights, and of their gradients. None where a step might not show in them, as a fused one does not."""
    optimizers = [value for value in values if is_a(value, "torch.Optimizer")]
    groups = [group for found in optimizers for group in own_attributes(found).get("param_groups", ())]
    is_plain = all(type(found).__module__.startswith("torch.optim.") for found in optimizers)
    if not groups or not is_plain or any(group.get("fused") for group in groups):
        return None
    every = itertools.chain(parameters_of(values), *(group["params"] for group in groups))
    if len(weights := list(itertools.islice(every, MOST_WEIGHTS))) == MOST_WEIGHTS:
        return None
    gradients = [stored(weight, "grad") for weight in weights]
    return [*map(_version, weights)], [gradient is not None and _version(gradient) for gradient in gradients]


def _version(tensor: Any) -> object:
    return id(tensor), stored(tensor, "_version")


def has_nan_weights(namespace: Mapping[str, Any]) -> bool:
    """One step spreads it to nearly all of them, so a few will do."""
    with quietly():
        return any(
            bool(weight.isnan().any())
            for _, model in _models_in(namespace)
            for weight in [found for found in parameters_of([model]) if found.requires_grad][-2:]
            if is_readable(weight)
        )


def healthy_weights(namespace: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Copies in host memory, by the name of their model. None at all if one is spoilt, or if they are many."""
    models = dict(_models_in(namespace))
    if weight_bytes(list(models.values())) > MOST_KEPT_BYTES or has_nan_weights(namespace):
        return {}
    with quietly():
        states = {name: model.state_dict() for name, model in models.items()}
        return {
            name: {key: value.detach().to("cpu", copy=True) for key, value in state.items()}
            for name, state in states.items()
            if state and all(map(is_readable, state.values()))
        }


def _models_in(namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((name, value) for name, value in list(namespace.items()) if name[:1] != "_" and is_module(value))
