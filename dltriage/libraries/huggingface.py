"""Models, configs and tokenizers of the transformers library."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dltriage.probes.containers import parts_of
from dltriage.probes.objects import attribute, is_a, is_trusted, own_attributes


def is_pretrained_model(value: object) -> bool:
    return is_a(value, "transformers.PreTrainedModel")


def is_tokenizer(value: object) -> bool:
    return is_a(value, "transformers.PreTrainedTokenizerBase") and is_trusted(value)


def setting(model: object, *names: str) -> tuple[str, int] | None:
    """The first of `names` that a model's config has as a number: its own spelling of the name, and the value."""
    config = attribute(model, "config")
    spellings = attribute(type(config), "attribute_map") or {}
    for name in names:
        if type(value := attribute(config, name)) is int:
            return spellings.get(name, name), value
    return None


def setting_that_sizes(model: object, rows: int, usual: tuple[str, ...]) -> tuple[str, int] | None:
    """The config entry behind a table: a usual one, which may leave out an offset, or else the only equal one."""
    for name in usual:
        if (found := setting(model, name)) and 0 <= rows - found[1] <= 2:
            return found
    equal = [
        (name, rows)
        for name, value in own_attributes(attribute(model, "config")).items()
        if type(value) is int and value == rows
    ]
    if "vocab_size" in usual:  # the table has been resized
        return equal[0] if len(equal) == 1 else setting(model, "vocab_size")
    return equal[0] if len(equal) == 1 else None


def checkpoint_of(value: object) -> str:
    """The name or folder that a model or tokenizer was loaded from."""
    name = attribute(value, "name_or_path")
    return name if type(name) is str else ""


def token_texts(tokenizer: Any, ids: Iterable[int]) -> dict[int, str]:
    known = [value for value in ids if 0 <= value < len(tokenizer)]
    return {value: text for value, text in zip(known, tokenizer.convert_ids_to_tokens(known), strict=True) if text}


def added_tokens(tokenizer: Any) -> dict[int, str]:
    return {value: str(text) for text, value in tokenizer.get_added_vocab().items()}


def columns_of(dataset: Any) -> list[str]:
    """Of a dataset, or of the first of its splits."""
    dataset = next(parts_of(dataset), None) if is_a(dataset, "datasets.DatasetDict") else dataset
    table = attribute(dataset, "_data") if is_a(dataset, "datasets.Dataset") else None  # past a subclass's properties
    return list(attribute(table, "column_names") or ())
