"""A layer whose input does not have the size that it was built for."""

from __future__ import annotations

import math
from dataclasses import dataclass

from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.steps import Step
from dltriage.probes.graph import has_graph
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module, is_trained, parameters_of, submodules

# A kind of layer, the constructor argument that it checks its input against, and on which axis.
_SIZED = (
    ("torch.Linear", "in_features", -1),
    ("torch._ConvNd", "in_channels", 1),
    ("torch._NormBase", "num_features", 1),
    ("torch.GroupNorm", "num_channels", 1),
    ("torch.LayerNorm", "normalized_shape", -1),
    ("torch.RNNBase", "input_size", -1),
    ("torch.RNNCellBase", "input_size", -1),
)

_AXES = {"torch.BatchNorm2d": 4, "torch.BatchNorm3d": 5}


@dataclass
class SizedLayer:
    mismatch: CallMismatch
    given: Operand
    setting: str
    size: int
    axis: int

    @property
    def spatial(self) -> int:
        """How many axes a convolution slides along; 0 for any other layer."""
        return len(attribute(self.mismatch.layer, "kernel_size") or ())

    @property
    def axes(self) -> int | None:
        """How many a batch has for this layer, where that is fixed."""
        fixed = (axes for kind, axes in _AXES.items() if is_a(self.mismatch.layer, kind))
        return self.spatial + 2 if self.spatial else next(fixed, None)

    @property
    def unbatched_input(self) -> Step | None:
        """The model's argument, where it is one sample: convolutions take that, and the layers after them do not."""
        shape, layer = self.given.shape, self.mismatch.layer
        is_norm = is_a(layer, "torch._NormBase", "torch.GroupNorm") and shape[0] == self.size
        call = model_call(self.mismatch)
        if call is None or not call.arguments or not (is_norm or math.prod(shape) == self.size):
            return None
        sample = shape_of(call.arguments[0].value) or ()
        first = next((found for _, found in submodules(call.callee) if is_a(found, "torch._ConvNd")), None)
        if is_norm and len(shape) == (self.axes or 2) - 1 == len(sample):
            return call.arguments[0]
        is_one = first is not None and len(sample) == len(attribute(first, "kernel_size")) + 1
        return call.arguments[0] if is_one and sample[0] == attribute(first, "in_channels") else None

    @property
    def is_first(self) -> bool:
        """Whether no layer with weights comes before it, so that its input is the data itself."""
        before = any(True for _ in parameters_of(self.mismatch.layers_before))
        if self.mismatch.failure.framework != "torch" and has_graph(self.given.value):
            return False  # its stages cannot be read
        return not before and not any(stage.weights for stage in self.given.stages)

    @property
    def is_trained(self) -> bool:
        """Whether the layer has already worked on other inputs, or holds loaded weights."""
        weight = self.mismatch.weight
        return weight is not None and is_trained(weight.value)


def sized_layer(mismatch: CallMismatch) -> SizedLayer | None:
    """The failing layer, if its input's size or number of axes is not what it takes."""
    given = mismatch.operand("input")
    for kind, setting, axis in _SIZED if given and given.shape else ():
        size = attribute(mismatch.layer, setting) if is_a(mismatch.layer, kind) else None
        size = size[-1] if type(size) is tuple else size
        if given and type(size) is int:
            found = SizedLayer(mismatch, given, setting, size, axis)
            lacks_axes = len(given.shape) != found.axes if found.axes else len(given.shape) <= axis
            return found if lacks_axes or given.shape[axis] != size else None
    return None


def model_call(mismatch: CallMismatch) -> Step | None:
    """The user's call of the outermost model that holds the failing layer."""
    calls = (step for step in mismatch.tracer.running() if is_module(step.callee))
    return next((step for step in calls if any(layer is mismatch.layer for _, layer in submodules(step.callee))), None)
