"""Read an edit out of what a person has pasted, or an assistant has replied."""

from __future__ import annotations

import difflib
import re
import textwrap
from collections.abc import Iterator

from dltriage.edits.pasted_diffs import is_diff, texts_after_diff
from dltriage.history.log import History
from dltriage.history.source import Source
from dltriage.messages import UserError, listing, say

# A text with no header is an edit of the cell that it is most like, if it keeps most of that cell's words.
LEAST_KEPT, LEAST_ALIKE, LEAST_LEAD = 0.6, 0.4, 0.15
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_HEADER = re.compile(r"\s*#+\s*In\s*\[\s*(\d+)\s*\](.*)")
_END_OF_A_HEADER = re.compile(r"\s*(:?|, patched\..*)\s*")  # the second is how `%dltriage apply` prints it


def new_texts_in(pasted: str, history: History) -> dict[int, str]:
    """The whole new text of each cell that it changes, by the cell's number. Raises UserError if that is not clear."""
    cells = [run.source for run in history.executions if run.source.cell and not run.source.path]
    before = {cell.cell: cell.text for cell in cells}
    given = list(_texts(re.sub(r"\r\n?", "\n", pasted.lstrip("\ufeff")), _candidates(cells)))
    found: dict[int, str] = {}
    for number, text in given:
        old = before.get(number, "")
        # The blank lines around a cell are lost in pasting, and are no part of the edit.
        new = old[: len(old) - len(old.lstrip("\n"))] + text.strip("\n").rstrip() + old[len(old.rstrip()) :]
        if (new != old or number not in before) and found.setdefault(number, new) != new:
            raise UserError(say("There are two new texts for In [{cell}]. Give one edit at a time.", cell=number))
    if not found:
        names = listing(dict.fromkeys(Source("", cell=number).name for number, _ in given))
        raise UserError(say("This changes nothing: it is the text that {cells} had at the failure.", cells=names))
    return found


def _candidates(cells: list[Source]) -> list[Source]:
    """Each cell as it last ran."""
    newest = {cell.cell_id or cell.text: cell for cell in cells if not re.match(r"\s*%+dltriage", cell.text)}
    return list({cell.text: cell for cell in newest.values()}.values())


def _texts(pasted: str, cells: list[Source]) -> Iterator[tuple[int, str]]:
    """Beside a block that names its cell, or a diff, the other blocks are part of the prose."""
    blocks = [] if _is_code(pasted) else list(fenced_blocks(pasted.split("\n")))  # a string can hold a fence
    blocks = [block for block in blocks or [pasted] if block.strip()]
    parts = [part for block in blocks if not is_diff(block) for part in _under_headers(block, cells)]
    diffs = [block for block in blocks if is_diff(block)]
    if parts or diffs:
        yield from parts
        yield from texts_after_diff("\n".join(diffs), cells).items() if diffs else ()
    elif len(blocks) == 1:
        yield _most_like(blocks[0], cells), blocks[0]
    elif blocks:
        raise UserError(say("None of these code blocks names its cell. Start each with a line such as `# In [3]`."))
    else:
        raise UserError(say("There is no edit here. Give a cell's whole new text, under a line such as `# In [3]`."))


def fenced_blocks(lines: list[str]) -> Iterator[str]:
    at = 0
    while at < len(lines):
        if fence := _FENCE.fullmatch(lines[at]):
            closing = re.compile(rf"\s*{fence[1]}{fence[1][0]}*\s*")
            ends = [end for end in range(at + 1, len(lines)) if closing.fullmatch(lines[end])]
            if not ends:
                raise UserError(say("A code block is not closed, so its text may have been cut short."))
            margin = lines[at][: fence.start(1)]  # as in a list
            bodies = {end: "\n".join(line.removeprefix(margin) for line in lines[at + 1 : end]) for end in ends[:4]}
            is_in_a_string = any(bodies[ends[0]].count(quotes) % 2 for quotes in ('"""', "'''"))
            end = next((end for end, body in bodies.items() if is_in_a_string and _is_code(body)), ends[0])
            above = next((line for line in reversed(lines[:at]) if line.strip()), "")
            is_named_above = _HEADER.fullmatch(above) and not _HEADER.match(bodies[end])
            yield f"{above}\n{bodies[end]}" if is_named_above else bodies[end]
            at = end
        at += 1


def _under_headers(block: str, cells: list[Source]) -> Iterator[tuple[int, str]]:
    lines = block.strip("\n").split("\n")
    own = {line for cell in cells for line in cell.lines}  # a notebook that was once a script has such comments
    headers = [
        (at, int(found[1]))
        for at, line in enumerate(lines)
        if (found := _HEADER.fullmatch(line)) and line not in own and (not at or _END_OF_A_HEADER.fullmatch(found[2]))
    ]
    if headers and _is_code(start := "\n".join(lines[: headers[0][0]])) and re.search("[=(]", start):
        yield _most_like(start, cells), start
    for (at, number), (end, _) in zip(headers, [*headers[1:], (len(lines), 0)], strict=False):
        margin = lines[at][: lines[at].index("#")]
        yield number, "\n".join(line.removeprefix(margin) for line in lines[at + 1 : end])


def _most_like(text: str, cells: list[Source]) -> int:
    words, ranked = re.findall(r"\w+", text), []
    for cell in cells:
        old = re.findall(r"\w+", cell.text)
        matcher = difflib.SequenceMatcher(None, old, words, autojunk=False)
        if matcher.quick_ratio() >= LEAST_ALIKE and matcher.ratio() >= LEAST_ALIKE:
            if sum(size for *_, size in matcher.get_matching_blocks()) > LEAST_KEPT * len(old):
                ranked.append((matcher.ratio(), cell))
    if not ranked:
        raise UserError(
            say(
                "This is not much like any cell that ran before the failure. Give the cell's whole new text, under a "
                "line such as `# In [3]`."
            )
        )
    best = max(ratio for ratio, _ in ranked)
    close = [cell for ratio, cell in ranked if ratio > best - LEAST_LEAD]
    if len(close) > 1:
        raise UserError(
            say(
                "This is equally like {cells}. Say which it is for, in a first line such as `# {cell}`.",
                cells=listing(cell.name for cell in close),
                cell=close[-1].name,
            )
        )
    return close[0].cell or 0


def _is_code(text: str) -> bool:
    return bool(Source(textwrap.dedent(text)).tree.body)
