"""Files that are not cut into rows: rebuilt without their values, copied if they are small settings, or missing."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from dltriage.checkpoints.contents import Tensor
from dltriage.checkpoints.reading import read_checkpoint
from dltriage.export.data import FEW_ROWS, MOST_COPIED, MOST_ROWS, are_records, reads_as_settings, writing_cell
from dltriage.export.documents import format_of, has_data_for_keys, items_of, loaded, parts_of
from dltriage.export.saved_models import SavedModel, is_part_of_a_model, read_model
from dltriage.messages import UserError, say

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".py")
PICTURES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_OF_A_LAYER = re.compile(r"(^|[._])(weight|bias)(_\w+)?$")
_TOKENIZER_FILES = ("vocab.txt", "merges.txt", "chat_template.jinja")


@dataclass(frozen=True)
class StandIn:
    name: str
    cell: str
    told: str  # what the user reads about it
    model: SavedModel | None = None
    settings: str | None = None  # the text of a copied file whose strings may be replaced
    keys: tuple[str, ...] = ()  # of tensors that are no layer's weights, so that they may be the names of samples

    def renamed(self, name: str) -> StandIn:
        return replace(self, name=name, cell=self.cell.replace(repr(self.name), repr(name)))


def stand_in_for(path: str, name: str, may_copy: bool) -> StandIn | None:
    suffix = Path(path).suffix.lower()
    with contextlib.suppress(OSError, ValueError, ImportError, UserError):
        if is_part_of_a_model(path) and (model := read_model(os.path.dirname(path), os.path.dirname(name))):
            told = say("The model `{name}` is rebuilt from its config, with random weights.", name=model.name)
            return StandIn(model.name, model.cell, told, model)
        if suffix in PICTURES:
            return _picture(path, name)
        if suffix in (".bin", ".ckpt", ".pt", ".pth"):
            return _checkpoint(path, name)
        is_vocabulary = is_tokenizer_file(path)
        if (is_vocabulary or is_settings_file(path)) and os.path.getsize(path) <= MOST_COPIED:
            text = Path(path).read_text(encoding="utf-8").removesuffix("\n") + "\n"
            if is_vocabulary:
                return StandIn(name, writing_cell(name, text), say("`{name}` is embedded whole.", name=name))
            if may_copy or not _may_hold_data(name, text):
                return StandIn(name, "", say("`{name}` is embedded.", name=name), settings=text)
    return None


def _may_hold_data(name: str, text: str) -> bool:
    """Settings have names for keys, and neither records nor long runs of like values."""
    if (document := loaded(name, text)) is None:
        return format_of(name) in ("json", "yaml") or (not name.endswith(".py") and text.count("\n") > MOST_ROWS)
    return (format_of(name) == "json" and len(text) >= 2000) or any(
        has_data_for_keys(part) or are_records(items_of(part)) or (isinstance(part, list) and len(part) > FEW_ROWS)
        for part in parts_of(document)
    )


def is_settings_file(path: str) -> bool:
    if is_part_of_a_model(path):
        return False
    with contextlib.suppress(OSError, ValueError):
        if Path(path).suffix.lower() not in _SETTINGS and os.path.getsize(path) <= MOST_COPIED:
            return reads_as_settings(Path(path).read_text(encoding="utf-8-sig"))
    return Path(path).suffix.lower() in _SETTINGS


def is_tokenizer_file(path: str) -> bool:
    folder, name = os.path.split(path)
    is_named = name in _TOKENIZER_FILES or name.startswith(("tokenizer", "vocab.", "special_tokens", "added_tokens"))
    return is_named and os.path.exists(os.path.join(folder, "tokenizer_config.json"))


def _picture(path: str, name: str) -> StandIn:
    from PIL import Image

    with Image.open(path) as picture:
        cell = f"from PIL import Image\nImage.new({picture.mode!r}, {picture.size}).save({name!r})"
    return StandIn(name, cell, say("Pictures are replaced by blank ones of the same size and mode."))


def _zeros(tensor: Tensor) -> str:
    dtype = tensor.dtype if tensor.dtype and tensor.dtype.isidentifier() else "float32"  # the file chose that word
    return f"torch.zeros({list(tensor.shape)}, dtype=torch.{dtype})"


def _checkpoint(path: str, name: str) -> StandIn:
    lines, keys = ["import torch", "", "saved = {}"], list[str]()
    for place, tensors in read_checkpoint(path).parts.items():
        if not all(isinstance(key, str) for key in place) or "optim" in "".join(map(str, place)):
            continue
        if not place and list(tensors) == [""]:
            lines[-1] = f"saved = {_zeros(tensors[''])}"
            break
        keys += () if any(map(_OF_A_LAYER.search, tensors)) else (*map(str, place), *tensors)
        entries = "".join(f"    {key!r}: {_zeros(tensor)},\n" for key, tensor in tensors.items())
        lines.append("saved" + "".join(f".setdefault({key!r}, {{}})" for key in place) + f".update({{\n{entries}}})")
    cell = "\n".join([*lines, f"torch.save(saved, {name!r})"])
    told = say("`{name}` is rebuilt with its names and shapes, and zeros for its values.", name=name)
    if keys:
        told = say("`{name}` is rebuilt with zeros, and only the names that stand in the code or the rows.", name=name)
    return StandIn(name, cell, told, keys=tuple(dict.fromkeys(keys)))
