"""A reproduction as it is being cut down, and its code cells."""

from __future__ import annotations

import itertools
import os
import re
from dataclasses import dataclass, field

from dltriage.render.privacy import scrubbed
from dltriage.repro.code import DEVICE, Piece, portable
from dltriage.repro.data import DataFile, writing_cell
from dltriage.repro.modules import own_modules
from dltriage.repro.paths import Paths
from dltriage.repro.stand_ins import StandIn


@dataclass(frozen=True)
class Draft:
    pieces: list[Piece]
    paths: Paths
    framework: str
    waits_for_gpu: bool  # an assert surfaces only at the next synchronisation
    seed: int = 0
    data: list[DataFile] = field(default_factory=list)
    stand_ins: list[StandIn] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @property
    def modules(self) -> dict[str, str]:
        return own_modules([piece.text for piece in self.pieces])

    @property
    def code(self) -> list[str]:
        """The user's own cells."""
        groups = itertools.groupby(self.pieces, key=lambda piece: piece.cell)
        return [_joined([piece.text for piece in pieces]) for _, pieces in groups]

    def cells(self, in_place: bool = False) -> list[str]:
        """Those after the install cell. `in_place` is for the user's own folder, with their files as they are."""
        if in_place:
            return [self._switch(), self._seeds(), *self.code]
        modules = self.modules
        code = [self.paths.rewritten(text) for text in self.code]
        code[-1] += "\nif torch.cuda.is_available():\n    torch.cuda.synchronize()" * self.waits_for_gpu
        files = [
            *(writing_cell(name, self.paths.rewritten(_following_the_switch(text))) for name, text in modules.items()),
            *(file.cell for file in self.data),
            *_grouped([stand_in.cell for stand_in in self.stand_ins]),
        ]
        names = [*modules, *(file.name for file in self.data), *(found.name for found in self.stand_ins)]
        everything = "\n".join([*code, *modules.values()])
        folders = {
            *filter(None, map(os.path.dirname, names)),
            *(name for name in self.paths.folders if name in everything),
        }
        making = [f"for folder in {sorted(folders)}:\n    os.makedirs(folder, exist_ok=True)"] * bool(folders)
        return [scrubbed(cell) for cell in (self._switch(), *making, *files, self._seeds(), *code)]

    def _switch(self) -> str:
        lines = [
            "USE_GPU = True  # False: on the CPU, where the error names its true line. Restart after a change.",
            "",
            "import os",
            'os.environ["CUDA_LAUNCH_BLOCKING"] = "1"',
            'if not USE_GPU:\n    os.environ["CUDA_VISIBLE_DEVICES"] = ""',
            f"import {self.framework}",
        ]
        if self.framework != "paddle" and any(
            DEVICE in text for text in (*self.code, *map(portable, self.modules.values()))
        ):
            lines.append(f'{DEVICE} = "cuda" if USE_GPU and {self.framework}.cuda.is_available() else "cpu"')
        return "\n".join(lines)

    def _seeds(self) -> str:
        own = "seed" if self.framework == "paddle" else "manual_seed"
        calls = (f"{call}({self.seed})" for call in ("random.seed", "numpy.random.seed", f"{self.framework}.{own}"))
        return "import random, numpy\n" + "; ".join(calls) + ";"


def _following_the_switch(module: str) -> str:
    text = portable(module) if "cuda" in module else module
    if DEVICE not in text:
        return text
    futures = list(re.finditer(r"(?m)^from __future__ .*\n", text))
    at = futures[-1].end() if futures else 0
    return f"{text[:at]}from __main__ import {DEVICE}\n{text[at:]}"


def _joined(statements: list[str]) -> str:
    text = statements[0]
    for before, statement in itertools.pairwise(statements):
        is_apart = any(part.startswith(("def ", "class ", "@", "async def ")) for part in (before, statement))
        text += "\n" * (1 + is_apart) + statement
    return text


def _grouped(cells: list[str]) -> list[str]:
    """Pictures share one cell."""
    pictures = [cell for cell in cells if cell.startswith("from PIL")]
    lines = dict.fromkeys(line for cell in pictures for line in cell.split("\n"))
    return [*(cell for cell in cells if cell not in pictures), *["\n".join(lines)] * bool(pictures)]
