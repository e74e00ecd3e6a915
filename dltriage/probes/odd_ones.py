"""What one expression gave turn by turn, and the few turns that were unlike the others. Only for a rerun."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from dltriage.probes.objects import is_a
from dltriage.probes.tally import shape_of

USUAL_SHARE = 0.6
LONGEST_TUPLE = 3


class Form(NamedTuple):
    shape: tuple[int, ...]
    detail: str = ""  # a picture's mode, or the number that comes with an array, as a sound's rate does

    def __str__(self) -> str:
        return f"{self.detail} {self.shape}".strip()


class Look(NamedTuple):
    form: Form
    file: str  # the one that had been opened last


@dataclass
class OddOnes:
    usual: Form
    usual_count: int
    odd: Form  # the latest
    files: list[str]  # where each turn read one of its own
    turns: list[int]  # from 1
    is_latest: bool  # the last turn was an odd one

    @property
    def items(self) -> list[str] | list[int]:
        return self.files or self.turns

    @property
    def is_a_short_batch(self) -> bool:
        return not self.files and self.odd.shape[1:] == self.usual.shape[1:] and self.odd.shape < self.usual.shape


def form_of(value: Any) -> Form | None:
    if type(value) is tuple and len(value) <= LONGEST_TUPLE:
        form = next(filter(None, (shape_of(part) for part in value)), None)
        is_sound = form and len(value) == 2 and any(type(part) is int and part >= 1000 for part in value)
        return Form(form, next(f"{part}," for part in value if type(part) is int)) if form and is_sound else None
    if is_a(value, "PIL.Image"):
        return Form(value.size, value.mode)
    shape = (len(value),) if type(value) is list else shape_of(value)
    return Form(tuple(shape)) if shape else None


def odd_ones_in(looks: list[Look]) -> OddOnes | None:
    by_file = {look.file: look.form for look in looks}
    has_own_files = len(by_file) > 2 and all(by_file[look.file] == look.form for look in looks)
    forms = list(by_file.values()) if has_own_files else [look.form for look in looks]
    (usual, count), *others = Counter(forms).most_common()
    if not others or count < max(2, len(forms) * USUAL_SHARE):
        return None
    turns = [number for number, look in enumerate(looks, 1) if look.form != usual]
    files = [file for file, form in by_file.items() if has_own_files and form != usual]
    return OddOnes(usual, count, looks[turns[-1] - 1].form, files, turns, turns[-1] == len(looks))
