"""A reproduction as it is being cut down, and its code cells."""

from __future__ import annotations

import functools
import itertools
import os
import re
from dataclasses import dataclass, field, replace

from dltriage.export.code import DEVICE, Piece, portable
from dltriage.export.commands import NOTHING, imported_names, without_commands, without_servers
from dltriage.export.data import DataFile, kept_in_the_folder, writing_cell
from dltriage.export.folder import folder_cell, locking_code
from dltriage.export.literals import Literal, changed_code, changed_file, literals_in_code, literals_in_file
from dltriage.export.modules import own_modules
from dltriage.export.paths import Paths
from dltriage.export.stand_ins import StandIn
from dltriage.render.privacy import scrubbed

FEW_LINES = 8  # so short a text file may well hold a key
_NEEDS_A_GPU = re.compile(r"\bcuda\.(?!is_available|device_count|manual_seed|empty_cache|\w+Tensor)(\w+)\(")
_WITHOUT_A_GPU = """\
if not torch.cuda.is_available():
    from unittest.mock import MagicMock
    for name in {names}:
        setattr(torch.cuda, name, MagicMock(return_value=0) if "memory_" in name else MagicMock())"""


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
    folders: list[str] = field(default_factory=list)  # that the code writes into, and does not make
    files_at_failure: dict[str, str] = field(default_factory=dict)
    secrets: frozenset[str] = frozenset()
    may_connect: bool = False  # the user has let the check use the network
    muted: frozenset[str] = frozenset()  # the callees that would reach a server
    blanks: dict[str, str] = field(default_factory=dict)  # strings that are left out, and what stands for each

    @functools.cached_property
    def modules(self) -> dict[str, str]:
        return own_modules([piece.text for piece in self.pieces], self.files_at_failure)

    @property
    def code(self) -> list[str]:
        """The user's own cells."""
        groups = itertools.groupby(self.pieces, key=lambda piece: piece.cell)
        return [_joined([piece.text for piece in pieces]) for _, pieces in groups]

    @functools.cached_property
    def all_code(self) -> str:
        """With the user's modules."""
        return "\n".join([*self.code, *self.modules.values()])

    @property
    def models_words(self) -> list[str]:
        return [word for found in self.stand_ins if found.model for word in found.model.words]

    @property
    def file_names(self) -> list[str]:
        return [*self.modules, *(file.name for file in self.data), *(found.name for found in self.stand_ins)]

    @property
    def folder_names(self) -> list[str]:
        """Those that are made before the code runs."""
        everything = "\n".join([*self._portable_code, *self._portable_files.values(), *self._variables.values()])
        named = (name for name in self.paths.folders if name in everything and not self._is_blanked(name))
        return sorted({*filter(None, map(os.path.dirname, self.file_names)), *named, *self.folders})

    @functools.cached_property
    def literals(self) -> list[Literal]:
        """The strings that `blanks` can leave out."""
        return [
            *(literal for text in self._portable_code for literal in literals_in_code(text)),
            *(literal for name, text in self._portable_files.items() for literal in literals_in_file(name, text)),
            *(Literal(row["line"]) for file in self.data if _is_short_text(file) for row in file.rows),
            *(Literal(phrase) for file in self.data for phrase in file.phrases),
            *(Literal(word, is_data=True) for word in self.models_words),
        ]

    def without_files(self, names: set[str]) -> Draft:
        return replace(
            self,
            data=[file for file in self.data if file.name not in names],
            stand_ins=[file for file in self.stand_ins if file.name not in names],
        )

    def cleaned(self, text: str) -> str:
        return scrubbed(text, self.secrets)

    def cells(self, in_place: bool = False, is_locked: bool = True) -> list[str]:
        """Those after the install cell. `in_place` is for the user's own folder, with their files as they are.

        A trial has the rerun's protection in place of the notebook's lock.
        """
        if in_place:
            return [self._switch(), self._seeds(), *self.code]
        code = [changed_code(text, self._shown) for text in self._portable_code]
        code[-1] += "\nif torch.cuda.is_available():\n    torch.cuda.synchronize()" * self.waits_for_gpu
        texts = {name: changed_file(name, text, self._shown) for name, text in self._portable_files.items()}
        files = [
            *(writing_cell(self.cleaned(name), text) for name, text in texts.items()),
            *map(self._data_cell, self.data),
            *_grouped([self._stand_in_cell(found) for found in self.stand_ins if found.settings is None]),
        ]
        saves = self.framework == "torch" and any("save" in text for text in (*code, *texts.values()))
        shares = any("shared_memory" in text for text in (*code, *texts.values()))
        folder = folder_cell(
            self.cleaned(self.paths.workplace),
            list(map(self.cleaned, self.folder_names)),
            [name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in self.modules],
            {name: self.cleaned(path) for name, path in self._variables.items()},
            locking_code(saves, shares, self.may_connect) * is_locked,
        )
        return [self._switch(), folder, *map(kept_in_the_folder, files), self._seeds(), *map(kept_in_the_folder, code)]

    def _data_cell(self, file: DataFile) -> str:
        shown = self._shown if _is_short_text(file) else self.cleaned
        return file.with_phrases(self._shown).with_strings(lambda text: shown(self.paths.brought_inside(text))).cell

    def _stand_in_cell(self, found: StandIn) -> str:
        if found.model:
            return changed_code(found.model.without(self.blanks, self.all_code).cell, self.cleaned)
        if not found.keys:
            return self.cleaned(found.cell)
        known = set(re.findall(r"\w+", f"{self.all_code} {[file.rows for file in self.data]}"))
        private = [key for key in found.keys if not known.issuperset(re.findall(r"\w+", key))]
        blanks = {key: f"entry_{at}" for at, key in enumerate(private)}
        return changed_code(found.cell, lambda string: blanks.get(string) or self.cleaned(string))

    def _shown(self, string: str) -> str:
        return self.blanks.get(string) or self.cleaned(string)

    def _is_blanked(self, folder: str) -> bool:
        """Whether all that named it is left out."""
        users = [literal.value for literal in self.literals if folder in literal.value] if self.blanks else []
        return bool(users) and all(value in self.blanks for value in users)

    @property
    def _variables(self) -> dict[str, str]:
        return {name: path for name, path in self.paths.variables.items() if name in self.all_code}

    @functools.cached_property
    def _portable_code(self) -> list[str]:
        imported = imported_names(self.code)
        return [self._portable(text, imported) for text in self.code]

    def _portable(self, code: str, imported: dict[str, str]) -> str:
        return without_servers(self.paths.rewritten(without_commands(code, imported)), self.muted)

    @functools.cached_property
    def _portable_files(self) -> dict[str, str]:
        """The modules and the settings, by their names."""
        files = {name: _following_the_switch(text) for name, text in self.modules.items()}
        files |= {found.name: found.settings for found in self.stand_ins if found.settings is not None}
        return {
            name: self._portable_module(text) if name.endswith(".py") else changed_file(name, text, self.paths.moved)
            for name, text in files.items()
        }

    def _portable_module(self, text: str) -> str:
        text = self._portable(text, imported_names([text]))
        return _importing(NOTHING, text) if self.muted else text

    def _switch(self) -> str:
        lines = [
            "USE_GPU = True  # False: on the CPU, where the error names its true line. Restart after a change.",
            "",
            "import os",
            'os.environ["CUDA_LAUNCH_BLOCKING"] = "1"',
            'if not USE_GPU:\n    os.environ["CUDA_VISIBLE_DEVICES"] = ""',
            f"import {self.framework}",
        ]
        lines += [f"from unittest.mock import {NOTHING}  # in the place of calls to servers"] * bool(self.muted)
        if "wandb" in self.all_code.lower():
            lines.append('os.environ["WANDB_MODE"] = "disabled"')
        if self.framework == "torch" and (names := _NEEDS_A_GPU.findall(self.all_code)):
            lines.append(_WITHOUT_A_GPU.format(names=sorted(set(names))))
        if self.framework != "paddle" and any(
            DEVICE in text for text in (*self.code, *map(portable, self.modules.values()))
        ):
            lines.append(f'{DEVICE} = "cuda" if USE_GPU and {self.framework}.cuda.is_available() else "cpu"')
        return "\n".join(lines)

    def _seeds(self) -> str:
        own = "seed" if self.framework == "paddle" else "manual_seed"
        calls = (f"{call}({self.seed})" for call in ("random.seed", "numpy.random.seed", f"{self.framework}.{own}"))
        return "import random, numpy\n" + "; ".join(calls) + ";"


def _is_short_text(file: DataFile) -> bool:
    return file.kind == "lines" and file.total <= FEW_LINES


def _following_the_switch(module: str) -> str:
    return _importing(DEVICE, portable(module) if "cuda" in module else module)


def _importing(name: str, text: str) -> str:
    """A module that uses one of the notebook's own names."""
    if name not in text:
        return text
    futures = list(re.finditer(r"(?m)^from __future__ .*\n", text))
    at = futures[-1].end() if futures else 0
    return f"{text[:at]}from __main__ import {name}\n{text[at:]}"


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
