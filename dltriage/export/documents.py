"""The records in a JSON, YAML or TOML document, wherever they lie in it, and the document with fewer of them."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import PurePath
from typing import Any

from dltriage.export.data import FEW_ROWS, MOST_ROWS, are_records, encodable_json

FORMATS = {".json": "json", ".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}


def format_of(name: str) -> str | None:
    return FORMATS.get(PurePath(name).suffix.lower())


def loaded(name: str, text: str) -> Any:
    """None for another format, or if it cannot be read."""
    import yaml

    with contextlib.suppress(ValueError, ImportError, RecursionError, yaml.YAMLError):
        if format_of(name) == "toml":
            import tomllib

            return tomllib.loads(text)
        if format_of(name) != "yaml":
            return json.loads(text) if format_of(name) else None
        try:
            document = yaml.safe_load(text)
        except yaml.constructor.ConstructorError:  # it has tags of its own
            document = yaml.load(text, yaml.BaseLoader)
        json.dumps(document, default=str, skipkeys=True)  # refuses one that holds itself
        return document
    return None


def dumped(name: str, document: Any) -> str:
    import yaml

    if format_of(name) == "yaml":
        return str(yaml.safe_dump(document, allow_unicode=True, sort_keys=False, default_flow_style=None))
    if format_of(name) == "toml":
        return "".join(f"{entry}\n" for entry in _toml_entries(document))
    return encodable_json(json.dumps(document, ensure_ascii=False)) + "\n"


def _toml_entries(table: dict[str, Any]) -> list[str]:
    def spelled(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(_toml_entries(value)) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(spelled, value)) + "]"
        return json.dumps(value, ensure_ascii=False) if isinstance(value, (str, bool)) else str(value)

    return [f"{spelled(key)} = {spelled(value)}" for key, value in table.items()]


def items_of(part: Any) -> list[Any]:
    return list(part.values()) if isinstance(part, dict) else part if isinstance(part, list) else []


def parts_of(part: Any) -> Iterator[Any]:
    yield part
    for item in items_of(part):
        yield from parts_of(item)


def has_data_for_keys(part: Any) -> bool:
    """Those of settings are spelled as names in code are."""
    keys = part if isinstance(part, dict) else ()
    return not all(re.fullmatch(r"[a-z_][\w.-]*|[A-Z_\d]+", str(key), re.ASCII) for key in keys)


def _is_a_run(part: Any) -> bool:
    items = items_of(part)
    if len(items) <= FEW_ROWS or all(isinstance(item, str) for item in items):  # strings are tried with the code's
        return len(items) > MOST_ROWS
    is_uniform = len(items) > MOST_ROWS and len(set(map(type, items))) <= 2
    return isinstance(part, list) or are_records(items) or has_data_for_keys(part) or is_uniform


def runs_in(part: Any) -> list[Any]:
    """The outermost long lists, and mappings of like items."""
    return [part] if _is_a_run(part) else [run for item in items_of(part) for run in runs_in(item)]


def most_records_in(document: Any) -> int:
    """Different ones, in one run. A list of names, or a mapping from names to numbers, has none."""
    counted = (
        {repr(item) for item in items_of(run) if items_of(item) or (isinstance(run, list) and type(item) is not str)}
        for run in runs_in(document)
    )
    return max(map(len, counted), default=0)


def fields_in(document: Any) -> list[str]:
    """The keys of records, at any depth. Other keys are settings: without one, a library might build a huge default."""
    tables = (part for part in parts_of(document) if isinstance(part, list) or _is_a_run(part))
    records = (part for table in tables for item in items_of(table) for part in parts_of(item))
    return list(dict.fromkeys(key for part in records if isinstance(part, dict) for key in part if type(key) is str))


def without_fields(document: Any, fields: Collection[str]) -> Any:
    def cut(part: Any) -> Any:
        return {key: part[key] for key in part if key not in fields} if isinstance(part, dict) else part

    return _rebuilt(document, cut)


def with_items(document: Any, kept: Mapping[int, list[int]]) -> Any:
    """`kept` has the places of the items that stay, by the `id` of their run."""

    def cut(part: Any) -> Any:
        if id(part) not in kept:
            return part
        items = list(part.items()) if isinstance(part, dict) else part
        return type(part)(items[at] for at in kept[id(part)])

    return _rebuilt(document, cut)


def _rebuilt(part: Any, change: Callable[[Any], Any]) -> Any:
    part = change(part)
    if isinstance(part, dict):
        return {key: _rebuilt(item, change) for key, item in part.items()}
    return [_rebuilt(item, change) for item in part] if isinstance(part, list) else part
