"""A folder that `save_pretrained` has written, rebuilt from its config without the user's own words."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dltriage.export.code import mentions

_OF_THE_LIBRARY = ("architectures", "dtype", "model_type", "torch_dtype")


@dataclass(frozen=True)
class SavedModel:
    name: str
    config: dict[str, Any]

    @property
    def words(self) -> list[str]:
        """All that a user may have written, such as the names of the classes."""
        return [word for word in _words(self.config, is_config=True) if not re.fullmatch(r"LABEL_\d+|\d{0,5}", word)]

    def without(self, blanks: Mapping[str, str], code: str) -> SavedModel:
        """A setting that the code does not read goes whole: the library has a default for it, but takes no blank."""

        def changed(value: Any, is_config: bool) -> Any:
            if isinstance(value, list):
                return [changed(item, False) for item in value]
            if not isinstance(value, dict):
                return blanks.get(value, value) if isinstance(value, str) else value
            entries = {}
            for key, item in value.items():
                if key in _OF_THE_LIBRARY:
                    entries[key] = item
                elif not is_config and _is_a_lookup(value):
                    entries[blanks.get(key, key)] = changed(item, False)
                elif not (isinstance(item, str) and item in blanks) or mentions(code, key):
                    entries[key] = changed(item, key.endswith("config"))
            return entries

        return replace(self, config=changed(self.config, True))

    @property
    def cell(self) -> str:
        kinds = self.config.get("architectures")
        kind = kinds[0] if isinstance(kinds, list) and kinds and str(kinds[0]).isidentifier() else None
        settings = "".join(f"    {key!r}: {value!r},\n" for key, value in self.config.items())
        made = f"transformers.{kind}" if kind else "transformers.AutoModel.from_config"
        constants = "from math import inf, nan\n" * bool(re.search(r"\b(inf|nan)\b", settings))
        return (
            f"{constants}import transformers\n\nsaved_config = transformers.AutoConfig.for_model(**{{\n{settings}}})\n"
            f"{made}(saved_config).save_pretrained({self.name or '.'!r})"
        )


def _words(value: Any, is_config: bool) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (word for item in value for word in _words(item, False))
    elif isinstance(value, dict):
        for key in (key for key in value if key not in _OF_THE_LIBRARY):
            yield from [key] * (not is_config and _is_a_lookup(value))
            yield from _words(value[key], key.endswith("config"))


def _is_a_lookup(mapping: dict[str, Any]) -> bool:
    """Such as `label2id`, whose keys are data too."""
    return len({type(value) for value in mapping.values()}) == 1


def is_part_of_a_model(path: str) -> bool:
    folder, name = os.path.split(path)
    is_its_own = name == "config.json" or name.startswith(("model", "pytorch_model", "generation_config"))
    return is_its_own and read_model(folder, "") is not None


def read_model(folder: str, name: str) -> SavedModel | None:
    with contextlib.suppress(OSError, ValueError):
        config = json.loads(Path(folder, "config.json").read_text(encoding="utf-8"))
        if isinstance(config, dict) and "model_type" in config:
            return SavedModel(name, {key: value for key, value in config.items() if key != "_name_or_path"})
    return None
