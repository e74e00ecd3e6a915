"""What tensors and layers look like from outside, in any of the frameworks."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from dltriage.probes import oneflow, paddle, pytorch
from dltriage.probes.frameworks import Layout, framework_among
from dltriage.probes.objects import ancestry, attribute, class_name, is_a, is_trusted, own_attributes, package_of

MOST_READ_FROM_GPU = 1 << 26
_UNPACKED = {"Params4bit": 8, "Int8Params": 4}  # a rerun holds quantised weights as float32
_PROBES: dict[str, Any] = {"torch": pytorch, "paddle": paddle, "oneflow": oneflow}
_reads_gpu = ContextVar("reads_gpu", default=False)


def is_tensor(value: object) -> bool:
    return is_a(value, "torch.Tensor")


def is_module(value: object) -> bool:
    return is_a(value, "torch.Module")


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Keep tensor subclasses, modes and autograd out of our own reads."""
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as stack:
        if torch is not None:
            stack.enter_context(torch._C.DisableTorchFunction())
            stack.enter_context(torch.no_grad())
        yield


def framework_of(value: object) -> str:
    """Of a tensor or a layer, be it of the user's own class."""
    return framework_among(map(package_of, ancestry(type(value))))


def layout_of(value: Any) -> Layout | None:
    if not is_tensor(value):
        return None
    with quietly():
        found: Layout | None = _PROBES[framework_of(value)].layout_of(value)
        return found


def without_subclass(value: Any) -> Any:
    """A tensor of the user's own class as a plain one that shares its memory. Anything else stays as it is."""
    if is_trusted(value) or not is_tensor(value) or framework_of(value) != "torch":
        return value
    with quietly():
        return pytorch.without_subclass(value)


def stored(tensor: Any, name: str) -> Any:
    """An attribute as the framework keeps it, whatever a subclass makes of it."""
    with quietly():
        if is_trusted(tensor) or framework_of(tensor) != "torch":
            return getattr(tensor, name)
        return getattr(sys.modules["torch"].Tensor, name).__get__(tensor)


def is_trained(weight: Any) -> bool:
    """Whether it has had a gradient, or holds loaded values."""
    with quietly():
        return bool(_PROBES[framework_of(weight)].is_trained(weight))


def is_on_host(value: object) -> bool:
    layout = layout_of(value)
    return layout is not None and layout.device == "cpu"


@contextlib.contextmanager
def reading_the_gpu(allowed: bool) -> Iterator[None]:
    """For where the GPU is known to be alive and idle: under the guard, and in a rerun on it."""
    token = _reads_gpu.set(allowed)
    try:
        yield
    finally:
        _reads_gpu.reset(token)


def is_readable(value: object) -> bool:
    layout = layout_of(value)
    if layout is None or not layout.has_values:
        return False
    if layout.device == "cuda":
        return _reads_gpu.get() and math.prod(layout.shape) <= MOST_READ_FROM_GPU
    return layout.device == "cpu"


def as_numpy(tensor: Any) -> Any:
    """A tensor's values as an array, shared where they are on the host. Types that NumPy lacks are widened."""
    with quietly():
        return _PROBES[framework_of(tensor)].as_numpy(tensor)


def submodules(module: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """`named_modules`, with paths as tuples and no method of the module called."""
    seen, waiting = set(), [(path, module)]
    while waiting:
        path, module = waiting.pop()
        if id(module) not in seen and module is not None:
            seen.add(id(module))
            yield path, module
            children = own_attributes(module).get("_modules", {})
            waiting.extend(((*path, name), child) for name, child in reversed(children.items()))


def output_size(layer: object) -> tuple[str, int] | None:
    """The constructor argument that sets how many outputs a layer has, and its value."""
    for name in ("out_features", "out_channels"):
        if type(size := attribute(layer, name)) is int:
            return name, size
    return None


def weight_bytes(values: list[Any], only_trained: bool = False) -> int:
    """How much memory the parameters of the modules among `values` take, counting shared ones once."""
    sizes = {}
    with quietly():
        for parameter in (found for found in parameters_of(values) if found.requires_grad or not only_trained):
            packing = _UNPACKED.get(class_name(parameter), 1)
            sizes[id(parameter)] = math.prod(parameter.shape) * parameter.element_size() * packing
    return sum(sizes.values())


def parameters_of(values: list[Any]) -> Iterator[Any]:
    for value in filter(is_module, values):
        for _, module in submodules(value):
            parameters = own_attributes(module).get("_parameters", {}).values()
            yield from (
                item for item in parameters if is_tensor(item) and not is_a(item, "torch.UninitializedParameter")
            )


def weight_shapes(module: object) -> dict[str, tuple[int, ...]]:
    """Of a module's plain parameters, by name. Quantised and sharded ones have shapes of their own."""
    layers = submodules(module) if is_module(module) else ()
    named = (
        (".".join((*at, key)), item)
        for at, layer in layers
        for key, item in own_attributes(layer).get("_parameters", {}).items()
    )
    layouts = ((name, layout_of(item)) for name, item in named if class_name(item) == "Parameter")
    return {name: layout.shape for name, layout in layouts if layout and "float" in layout.dtype and all(layout.shape)}


def parameters_and_buffers(module: object) -> list[Any]:
    own = (own_attributes(layer) for _, layer in submodules(module))
    return [item for layer in own for store in ("_parameters", "_buffers") for item in layer.get(store, {}).values()]
