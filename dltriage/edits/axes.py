"""Change an operand's axes where the user's code has it: at the call, or else in the dataset."""

from __future__ import annotations

import ast
import re

from dltriage.edits import builders
from dltriage.edits.changes import Change
from dltriage.mismatch.call import Operand
from dltriage.mismatch.limit import constructor_of
from dltriage.mismatch.sized_layer import SizedLayer
from dltriage.probes.tensors import is_tensor

_MAKE_TENSORS = ("as_tensor", "float", "from_numpy", "long", "tensor")


def with_axes_changed(operand: Operand, suffix: str) -> list[Change]:
    """`suffix` is written for the batch. Under a trainer that calls the model itself, it goes on each sample."""
    if operand.given:
        return builders.appended_everywhere(operand.case, operand.given, suffix)
    packed, portable = operand.packed, _counted_from_the_end(suffix, len(operand.shape))
    if packed is None or portable is None:
        return []
    if is_tensor(packed.value) or packed.callee_name in _MAKE_TENSORS:
        return [builders.appended(packed, portable)]
    return [builders.rewritten(packed, f"{builders.library_name(packed, 'torch.as_tensor')}({packed.text}){portable}")]


def _counted_from_the_end(suffix: str, axes: int) -> str | None:
    """The same change in a form that suits one sample as well as a batch."""
    if suffix.startswith((".permute(0, 3, 1, 2)", ".permute(0, 4, 1, 2, 3)", ".transpose(1, 2)")):
        return f".movedim(-1, {1 - axes})"
    match = re.match(r"\.(squeeze|unsqueeze|flatten|argmax)\((?:dim=)?(\d)\)", suffix)
    return f".{match[1]}({int(match[2]) - axes - (match[1] == 'unsqueeze')}){suffix[match.end() :]}" if match else None


def changed_input(sized: SizedLayer, suffix: str, layer: str = "") -> list[Change]:
    """Call `suffix` on the input. In the middle of a `Sequential`, put `layer` there instead."""
    mismatch = sized.mismatch
    if not mismatch.layers_before:
        return with_axes_changed(sized.given, suffix)
    made = constructor_of(mismatch.case, mismatch.layer)
    holder = made.source.parent(made.node) if made else None
    if not (made and layer and isinstance(holder, (ast.Call, ast.List))):
        return []
    margin = made.origin.source[: made.origin.column]
    gap = " " if margin.strip() else f"\n{margin}"
    return [builders.rewritten(made, f"{builders.library_name(made, layer)},{gap}{made.text}")]
