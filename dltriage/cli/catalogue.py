"""`dltriage rules`."""

from __future__ import annotations

import difflib
import json

from dltriage.causes.catalogue import all_rules
from dltriage.cli.streams import print_result
from dltriage.messages import UserError, say, translated


def print_rules(name: str | None, as_json: bool, as_markdown: bool) -> int:
    pages = {rule.name: _with_translated_title(rule.page()) for rule in sorted(all_rules(), key=lambda rule: rule.name)}
    if name is not None and name not in pages:
        if close := difflib.get_close_matches(name, pages, n=1):
            raise UserError(say("There is no rule {name}. The nearest is {other}.", name=name, other=close[0]))
        raise UserError(say("There is no rule {name}. `dltriage rules` lists them.", name=name))
    if as_json:
        print_result(
            json.dumps([{"rule": key, "page": page} for key, page in pages.items() if name in (None, key)], indent=2)
        )
    elif as_markdown:
        print_result(_document({key: page for key, page in pages.items() if name in (None, key)}))
    elif name is not None:
        print_result(f"{name}\n\n{pages[name]}")
    else:
        width = max(map(len, pages))
        print_result("\n".join(f"{key:{width}}  {page.splitlines()[0]}" for key, page in pages.items()))
    return 0


def _with_translated_title(page: str) -> str:
    title, newline, rest = page.partition("\n")
    return translated(title) + newline + rest


def _document(pages: dict[str, str]) -> str:
    table = (f"| [{name}](#{name}) | {page.splitlines()[0]} |" for name, page in pages.items())
    return "\n\n".join(
        [
            say("# Rules"),
            say("`dltriage rules --markdown` generates this page from the rules' own files."),
            "\n".join([say("| Rule | Mistake |"), "| --- | --- |", *table]),
            *(f"## {name}\n\n{page}" for name, page in pages.items()),
        ]
    )
