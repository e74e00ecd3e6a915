"""Parts of the code that an assistant is not shown. Each has a name in its place, and is put back into the reply."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from dltriage.history.source import Source
from dltriage.messages import UserError, say
from dltriage.render.privacy import scrubbed
from dltriage.report import Edit

Span = tuple[int, int]
NAME = re.compile(r"__hidden_\d+__")
LONGEST_LITERAL, ITEMS_SHOWN = 400, 2
_RAISING = re.compile(r"\b(?:assert|raise) .*")


class Hidden:
    """A part keeps its name from one brief to the next, so that the reply to any of them can be read."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._needed: dict[str, set[str]] = {}  # by the text of a cell or file

    def without(self, source: Source, spans: Iterable[Span]) -> str:
        pieces, done = list[str](), 0
        self._needed[source.text] = needed = set()
        for start, end in _joined(spans):
            part, margin = source.text[start:end], source.text[source.text.rfind("\n", 0, start) + 1 : start]
            pieces += [source.text[done:start], self._names.setdefault(part, f"__hidden_{len(self._names) + 1}__")]
            needed.update([part] * ("#" not in margin))
            done = end
        return "".join([*pieces, source.text[done:]])

    def restored(self, reply: str) -> str:
        parts = {name: part for part, name in self._names.items()}
        if unknown := [name for name in NAME.findall(reply) if name not in parts]:
            raise UserError(say("The reply has `{name}`, which is in no brief on this failure.", name=unknown[0]))
        return NAME.sub(lambda found: parts[found[0]], reply)

    def require_all(self, before: str, after: str) -> None:
        """What the assistant has not seen, it cannot have meant to delete."""
        for part in self._needed.get(before, ()):
            if part.partition("\n")[0] not in after:
                raise UserError(
                    say(
                        "The reply leaves out `{name}`, which stands for code that has to stay.", name=self._names[part]
                    )
                )


def _joined(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def private_spans(source: Source, secrets: Collection[str]) -> Iterator[Span]:
    """Secrets, names of people, and data that is written out in the code."""
    start = 0
    for line, shared in zip(source.lines, scrubbed(source.text, secrets).split("\n"), strict=True):
        if line != shared:
            head = next((at for at, pair in enumerate(zip(line, shared, strict=False)) if pair[0] != pair[1]), 0)
            pairs = zip(line[head:][::-1], shared[head:][::-1], strict=False)
            tail = next((at for at, pair in enumerate(pairs) if pair[0] != pair[1]), 0)
            while head and line[head - 1].isalnum():
                head -= 1
            while tail and line[-tail].isalnum():
                tail -= 1
            yield start + head, start + len(line) - tail
        start += len(line) + 1
    yield from _data_in(source, source.tree)


def _data_in(source: Source, outer: ast.AST) -> Iterator[Span]:
    for node in ast.iter_child_nodes(outer):
        if isinstance(node, ast.expr) and len(source.segment(node)) <= LONGEST_LITERAL:
            continue
        items: list[Any] = getattr(node, "elts", None) or (node.keys if isinstance(node, ast.Dict) else [])
        is_data = not any(isinstance(part, (ast.Call, ast.Name)) for part in ast.walk(node))
        if isinstance(node, (ast.Constant, ast.JoinedStr)):
            yield source.offsets(node)
        elif is_data and len(items) > 2 * ITEMS_SHOWN and all(items):
            last = node.values[-1] if isinstance(node, ast.Dict) else items[-1]
            yield source.offsets(items[ITEMS_SHOWN])[0], source.offsets(last)[1]
            yield from _data_in(source, node)
        else:
            yield from _data_in(source, node)


def without_data(reason: str, edits: list[Edit]) -> str:
    """An error that an assistant's edit raises may quote any of the data. Only a library's own words go back."""
    if (found := re.search(r"\w*(?:Error|Exception): ", reason)) is None:
        return reason
    head, message = reason[: found.end()], reason[found.end() :]
    old, new = ("\n".join(getattr(edit, side) or "" for edit in edits) for side in ("before", "after"))
    is_all_data = "KeyError" in head and message.strip("'\" .") not in new
    if is_all_data or {*_RAISING.findall(new)} - {*_RAISING.findall(old)}:
        return f"{head}…"
    for quoting in re.finditer(r"""(["'`])(\w+)\1|["'`{]|: |[\[(](?![-\d, x]*[\])])""", message):
        if not (quoting[2] and re.search(rf"\b{quoting[2]}\b", new)):
            return f"{head}{message[: quoting.start()].rstrip()} …"
    return reason
