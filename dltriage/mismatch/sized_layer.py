"""A layer whose input does not have the size that it was built for."""

from __future__ import annotations

from dataclasses import dataclass

from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.probes.graph import has_graph
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import is_trained, parameters_of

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
            lacks_axes = len(given.shape) != found.spatial + 2 if found.spatial else len(given.shape) <= axis
            return found if lacks_axes or given.shape[axis] != size else None
    return None
