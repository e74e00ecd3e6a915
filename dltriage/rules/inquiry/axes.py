"""Change an operand's axes where the user's code has it: at the call, or else in the dataset."""

from __future__ import annotations

import re

from dltriage.patch.changes import Change
from dltriage.probes.tensors import is_tensor
from dltriage.rules.inquiry import edits
from dltriage.rules.inquiry.scene import Operand

_MAKE_TENSORS = ("as_tensor", "float", "from_numpy", "long", "tensor")


def with_axes_changed(operand: Operand, suffix: str) -> list[Change]:
    """`suffix` is written for the batch. Under a trainer that calls the model itself, it goes on each sample."""
    if operand.given:
        return edits.appended_everywhere(operand.case, operand.given, suffix)
    packed, portable = operand.packed, _counted_from_the_end(suffix, len(operand.shape))
    if packed is None or portable is None:
        return []
    if is_tensor(packed.value) or packed.callee_name in _MAKE_TENSORS:
        return [edits.appended(packed, portable)]
    return [edits.rewritten(packed, f"{edits.library_name(packed, 'torch.as_tensor')}({packed.text}){portable}")]


def _counted_from_the_end(suffix: str, axes: int) -> str | None:
    """The same change in a form that suits one sample as well as a batch."""
    if suffix.startswith((".permute(0, 3, 1, 2)", ".permute(0, 4, 1, 2, 3)", ".transpose(1, 2)")):
        return f".movedim(-1, {1 - axes})"
    match = re.match(r"\.(squeeze|unsqueeze|flatten|argmax)\((?:dim=)?(\d)\)", suffix)
    return f".{match[1]}({int(match[2]) - axes - (match[1] == 'unsqueeze')}){suffix[match.end() :]}" if match else None
