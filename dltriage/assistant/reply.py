"""Read an assistant's reply: its words, and its edit."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass

from dltriage.assistant.hiding import Hidden
from dltriage.assistant.reach import new_reach
from dltriage.edits.pasted import fenced_blocks, new_texts_in
from dltriage.history.source import Source
from dltriage.messages import UserError, say, shorten
from dltriage.render.markdown import fenced
from dltriage.report import Edit
from dltriage.workflow import Investigation

LONGEST_REPLY, MOST_WORDS_SHOWN = 200_000, 600  # in characters
_THOUGHTS = re.compile(r"(?s)\A\s*<think(?:ing)?>.*?</think(?:ing)?>")
_BLOCK = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)")
_FILE = re.compile(r"\s*# *File:? +(\S.*?)\s*\n")
_ELISION = re.compile(r"(?i)#.*(?:\.\.\.|…|unchanged|as before|as above|\brest\b|the same|existing|不变|省略|其余).*")
_DEFINITIONS = (ast.AsyncFunctionDef, ast.ClassDef, ast.FunctionDef)
MOST_DROPPED = 2  # variables and imports, which a repair may well make needless


class Reaching(UserError):
    """The edit is neither run nor offered."""


def is_a_reply(pasted: str) -> bool:
    """As against code of the user's own, in whose strings a fence may stand too."""
    return _BLOCK.search(pasted) is not None and not Source(pasted).tree.body


@dataclass
class Reply:
    text: str

    def __post_init__(self) -> None:
        if len(self.text) > LONGEST_REPLY:
            raise UserError(
                say("The reply is longer than {count} characters, so it was not read.", count=LONGEST_REPLY)
            )
        self.text = _THOUGHTS.sub("", re.sub(r"\r\n?", "\n", self.text.encode(errors="replace").decode()))

    @property
    def has_code(self) -> bool:
        return _BLOCK.search(self.text) is not None

    @property
    def words(self) -> str:
        return shorten(_BLOCK.sub(" ", self.text).replace("**", ""), MOST_WORDS_SHOWN)

    def edits(self, found: Investigation, hidden: Hidden, files: Mapping[str, Source]) -> list[Edit]:
        """Raises UserError, with what the assistant has to do otherwise."""
        if not self.has_code:
            raise UserError(say("The reply holds no edit: it has no fenced code block."))
        code = (block[0] for block in _BLOCK.finditer(self.text))
        text = self.text
        for block in code:
            text = text.replace(block, hidden.restored(block))
        blocks = list(fenced_blocks(text.split("\n")))
        edits = [
            _edit_of_a_file(name[1], block[name.end() :], files) for block in blocks if (name := _FILE.match(block))
        ]
        rest = [block for block in blocks if not _FILE.match(block)]
        if not edits or any(re.match(r"\s*#+\s*In\s*\[", block) for block in rest):
            text = "\n".join(fenced(block, "") for block in rest) if edits else text
            edits += [found.edit_of(cell, new) for cell, new in new_texts_in(text, found.history).items()]
        changed = [
            (Source(edit.before or "", path=edit.path), Source(edit.after or "", path=edit.path)) for edit in edits
        ]
        for edit, (before, after) in zip(edits, changed, strict=True):
            _require_python(edit, after)
            hidden.require_all(before.text, after.text)
            _require_the_whole(edit, before, after)
        if line := new_reach(changed, [*(run.source for run in found.history.executions), *files.values()]):
            raise Reaching(
                say(
                    "It was neither run nor offered, as it reaches for files, the network or other processes where "
                    "your code did not: `{code}`",
                    code=line.replace("`", "'"),
                )
            )
        return edits


def _edit_of_a_file(name: str, text: str, files: Mapping[str, Source]) -> Edit:
    if (source := files.get(name)) is None:
        raise Reaching(
            say("It was neither run nor offered, as `{name}` is no file of the brief.", name=shorten(name, 80))
        )
    return Edit(None, None, source.path, source.text, text.strip("\n") + "\n")


def _require_python(edit: Edit, after: Source) -> None:
    try:
        ast.parse(after.parsed.executed)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Source("", cell=edit.cell, path=edit.path).name
        raise UserError(
            say("{place} is not valid Python: {reason}.", place=place, reason=getattr(error, "msg", error))
        ) from None


def _require_the_whole(edit: Edit, before: Source, after: Source) -> None:
    """A trial runs only what the failure rests on, and would not miss the rest."""
    old, new = (list(ast.walk(source.tree)) for source in (before, after))
    definitions, variables = (
        _names(old, kinds) - _names(new, kinds) for kinds in (_DEFINITIONS, (ast.Name, ast.alias))
    )
    stand_ins = [
        sum(isinstance(node, ast.Pass) or getattr(node, "value", None) is ... for node in nodes) for nodes in (old, new)
    ]
    is_shortened = len(new) < len(old) and (
        stand_ins[1] > stand_ins[0] or {*_ELISION.findall(after.text)} - {*_ELISION.findall(before.text)}
    )
    if definitions or len(variables) > MOST_DROPPED or is_shortened:
        place = Source("", cell=edit.cell, path=edit.path).name
        raise UserError(say("It leaves out parts of {place}, of which the whole text is needed.", place=place))


def _names(nodes: list[ast.AST], kinds: tuple[type, ...]) -> set[str]:
    bound = (node for node in nodes if isinstance(node, kinds) and not isinstance(getattr(node, "ctx", None), ast.Load))
    return {getattr(node, "id", None) or getattr(node, "name", "") for node in bound}
