"""How the user's code names the GPU."""

from __future__ import annotations

from dltriage.history import syntax
from dltriage.libraries.huggingface import is_pretrained_model
from dltriage.origin.steps import Scope, Step
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import layout_of, parameters_of


def is_on(value: object, device: str) -> bool:
    layout = layout_of(value)
    return layout is not None and layout.device == device


def names_a_gpu(value: object) -> bool:
    return (type(value) is str or is_a(value, "torch.device")) and str(value).partition(":")[0] == "cuda"


def device_text(step: Step, before: Step | None = None) -> str:
    """An expression for the GPU in the place of `step`. Inside a model it follows the model, wherever that is moved."""
    scope, excluded = step.scope, syntax.names_in((before or step).node)
    if scope.function and scope.is_method and is_a(scope.owner, "torch.Module"):
        for name in syntax.positional_parameters(scope.function):
            if is_on(scope.lookup(name, step.node), "cuda") and name not in excluded:
                return f"{name}.device"
        if getattr(scope.function, "name", "") != "__init__":
            return "next(self.parameters()).device"
    known = (
        name
        for name, value in {**scope.globals, **scope.locals}.items()
        if not name.startswith("_") and names_a_gpu(value)
    )
    return next(known, None) or _device_of_a_model(scope) or '"cuda"'


def _device_of_a_model(scope: Scope) -> str | None:
    """Of one that this code names, so that it exists wherever the code runs."""
    for name in sorted(syntax.names_in(scope.function or scope.source.tree)):
        model = scope.variables.get(name, scope.globals.get(name))
        if is_on(next(parameters_of([model]), None), "cuda"):
            return f"{name}.device" if is_pretrained_model(model) else f"next({name}.parameters()).device"
    return None
