"""Files that are not cut into rows: rebuilt without their values, copied if they are small settings, or missing."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from dltriage.checkpoints.contents import Tensor
from dltriage.checkpoints.reading import read_checkpoint
from dltriage.export.data import FEW_ROWS, are_records, writing_cell
from dltriage.messages import UserError, say

MOST_COPIED = 30_000
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".py")
PICTURES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_TOKENIZER_FILES = ("vocab.txt", "merges.txt", "chat_template.jinja")


@dataclass(frozen=True)
class StandIn:
    name: str
    cell: str
    told: str  # what the user reads about it
    is_model: bool = False
    settings: str | None = None  # the text of a copied file whose strings may be replaced

    def renamed(self, name: str) -> StandIn:
        return replace(self, name=name, cell=self.cell.replace(repr(self.name), repr(name)))


def is_part_of_a_model(path: str) -> bool:
    folder, name = os.path.split(path)
    is_its_own = name == "config.json" or name.startswith(("model", "pytorch_model", "generation_config"))
    return is_its_own and _model_config(folder) is not None


def stand_in_for(path: str, name: str, may_copy: bool) -> StandIn | None:
    suffix = Path(path).suffix.lower()
    with contextlib.suppress(OSError, ValueError, ImportError, UserError):
        if is_part_of_a_model(path):
            return _model(os.path.dirname(path), os.path.dirname(name))
        if suffix in PICTURES:
            return _picture(path, name)
        if suffix in (".bin", ".ckpt", ".pt", ".pth"):
            return _checkpoint(path, name)
        is_vocabulary = is_tokenizer_file(path)
        if (is_vocabulary or suffix in _SETTINGS) and os.path.getsize(path) <= MOST_COPIED:
            if may_copy or is_vocabulary or not _may_hold_data(path):
                text = Path(path).read_text(encoding="utf-8").removesuffix("\n") + "\n"
                if is_vocabulary:
                    return StandIn(name, writing_cell(name, text), say("`{name}` is embedded whole.", name=name))
                return StandIn(name, "", say("`{name}` is embedded.", name=name), settings=text)
    return None


def _may_hold_data(path: str) -> bool:
    """Settings have names for keys, and neither records nor long runs of like values."""
    import yaml

    if not path.lower().endswith((".json", ".yaml", ".yml")):
        return False
    text = Path(path).read_text(encoding="utf-8")
    try:
        waiting = [json.loads(text) if path.lower().endswith(".json") else yaml.load(text, yaml.BaseLoader)]
    except yaml.YAMLError:
        return True
    for item in itertools.islice(waiting, MOST_COPIED):  # YAML can refer to itself
        is_mapping = isinstance(item, dict)
        values = list(item.values()) if is_mapping else item if isinstance(item, list) else []
        if is_mapping and not all(re.fullmatch(r"[a-z_][\w.-]*|[A-Z_\d]+", str(key), re.ASCII) for key in item):
            return True
        if are_records(values) or (len(values) > FEW_ROWS and not is_mapping):
            return True
        waiting += values
    return path.lower().endswith(".json") and len(text) >= 2000


def is_settings_file(path: str) -> bool:
    return Path(path).suffix.lower() in _SETTINGS and not is_part_of_a_model(path)


def is_tokenizer_file(path: str) -> bool:
    folder, name = os.path.split(path)
    is_named = name in _TOKENIZER_FILES or name.startswith(("tokenizer", "vocab.", "special_tokens", "added_tokens"))
    return is_named and os.path.exists(os.path.join(folder, "tokenizer_config.json"))


def _model_config(folder: str) -> dict[str, object] | None:
    with contextlib.suppress(OSError, ValueError):
        config = json.loads(Path(folder, "config.json").read_text(encoding="utf-8"))
        if isinstance(config, dict) and "model_type" in config:
            return config
    return None


def _model(folder: str, name: str) -> StandIn:
    config = {key: value for key, value in (_model_config(folder) or {}).items() if key != "_name_or_path"}
    kinds = config.get("architectures")
    kind = kinds[0] if isinstance(kinds, list) and kinds and str(kinds[0]).isidentifier() else None
    settings = "".join(f"    {key!r}: {value!r},\n" for key, value in config.items())
    made = f"transformers.{kind}" if kind else "transformers.AutoModel.from_config"
    constants = "from math import inf, nan\n" * bool(re.search(r"\b(inf|nan)\b", settings))
    cell = (
        f"{constants}import transformers\n\nsaved_config = transformers.AutoConfig.for_model(**{{\n{settings}}})\n"
        f"{made}(saved_config).save_pretrained({name or '.'!r})"
    )
    return StandIn(
        name, cell, say("The model `{name}` is rebuilt from its config, with random weights.", name=name), True
    )


def _picture(path: str, name: str) -> StandIn:
    from PIL import Image

    with Image.open(path) as picture:
        cell = f"from PIL import Image\nImage.new({picture.mode!r}, {picture.size}).save({name!r})"
    return StandIn(name, cell, say("Pictures are replaced by blank ones of the same size and mode."))


def _zeros(tensor: Tensor) -> str:
    dtype = tensor.dtype if tensor.dtype and tensor.dtype.isidentifier() else "float32"  # the file chose that word
    return f"torch.zeros({list(tensor.shape)}, dtype=torch.{dtype})"


def _checkpoint(path: str, name: str) -> StandIn:
    lines = ["import torch", "", "saved = {}"]
    for place, tensors in read_checkpoint(path).parts.items():
        if not all(isinstance(key, str) for key in place) or "optim" in "".join(map(str, place)):
            continue
        if not place and list(tensors) == [""]:
            lines[-1] = f"saved = {_zeros(tensors[''])}"
            break
        entries = "".join(f"    {key!r}: {_zeros(tensor)},\n" for key, tensor in tensors.items())
        lines.append("saved" + "".join(f".setdefault({key!r}, {{}})" for key in place) + f".update({{\n{entries}}})")
    cell = "\n".join([*lines, f"torch.save(saved, {name!r})"])
    return StandIn(
        name, cell, say("`{name}` is rebuilt with its names and shapes, and zeros for its values.", name=name)
    )
