"""Find the strings and long numbers that a failure does without. A secret that nothing gives away is among them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from dltriage.export.draft import Draft
from dltriage.export.literals import Literal, may_tell_something
from dltriage.render.secret_forms import looks_random, may_be_secret_name
from dltriage.report import MARK

# A check on the CPU cannot show that these are needless: they matter on a GPU, online, or after the failing step.
_OPTION = re.compile(
    r"(?i)(?:^|_)(?:accelerator|activation|average|backend|device|devices|disabled|dtype|encoding|format|"
    r"implementation|map|method|mode|monitor|optim|padding|parallelism|precision|reduction|report_to|side|split|"
    r"strategy|task|tensors|truncation|type|location|checkpoint|(?:model|dataset)(?:_name|_id)?)$"
)
_QUANTITY = re.compile(
    r"(?i)^(?:max|min|n|num)_|(?:^|_)(?:classes|count|dims?|epochs|features|height|idx|index|len|length|"
    r"random_state|range|rate|samples|seed|size|steps|token_id|width)$"
)
_PUBLIC_NAME = ("from_pretrained", "load_dataset", "pipeline", "create_model", "load", "add_argument")
_NAMES_AN_ENTRY = ("get", "pop", "getenv", "setdefault", "log", "register_buffer")
_PART = re.compile(r"[^=:@;|,/?&\t]{4,}")
_PLAIN = re.compile(r"[A-Za-z_./-]+")
_WORDS = frozenset(
    "__main__ auto cuda cuda:0 cuda:1 epoch eval label labels loss mean none steps test text train utf-8 valid "
    "validation accuracy input_ids attention_mask logits".split()
)


def blanks_for(values: list[str]) -> dict[str, str]:
    """Different values stay different. A string's is fit for a file's name, and a number's is as long as it was."""
    return {
        value: str(10 ** (len(value) - 1) + number) if value.isdigit() else f"removed_{number}"
        for number, value in enumerate(values, 1)
    }


def _keeping_the_form(value: str, blank: str) -> list[str]:
    """Code that splits `NAME=value` or a URL may need its separators or its first word, and none of the rest."""
    if len(value) > 500 or not (first := re.search(r"[=:@;|\t]", value)):
        return []
    blanks = (value[:start] + _PART.sub(blank, value[start:]) for start in (0, first.end()))
    return [found for found in dict.fromkeys(blanks) if found != value]


def doubtful_strings(draft: Draft, headline: str) -> list[str]:
    """All but options, sizes, the numbers that the finding is about, and the names of entries, columns and files."""
    literals = draft.literals
    files = [*draft.file_names, *draft.missing, *draft.folder_names]
    names = {str(column) for file in draft.data for column in file.columns} | _WORDS
    names |= {part for file in files for part in (file, *file.split("/"))}
    names |= {literal.value for literal in literals if _is_a_name(literal)}
    names |= set(re.findall(r"\d+", re.sub("`.*?`", "", headline)))

    def is_doubtful(literal: Literal) -> bool:
        value = literal.value
        if not may_tell_something(literal) or value in names or value.removeprefix("./").strip("/") in names:
            return False
        letters = re.findall(r"[^\W_]", draft.cleaned(value).replace(MARK, ""))
        return len(letters) > (3 if value.isascii() and not literal.is_data else 1)

    return list(dict.fromkeys(literal.value for literal in dict.fromkeys(literals) if is_doubtful(literal)))


def _is_a_name(literal: Literal) -> bool:
    value, name = literal.value, literal.name
    if value.isdigit():
        return literal.is_key or bool(_QUANTITY.search(name))
    if looks_random(value, 12) or not re.fullmatch(r"[\w./,-]{1,80}", value):
        return False
    if literal.is_key or name in _NAMES_AN_ENTRY:
        return True
    return not may_be_secret_name(name) and (name in _PUBLIC_NAME or bool(_OPTION.search(name)))


@dataclass
class Search:
    """`attempt` runs the draft without some strings. It gives None if the failure stays, and else what went wrong."""

    strings: list[str]
    attempt: Callable[[dict[str, str]], str | None]
    has_time: Callable[[], bool]
    needless: dict[str, str] = field(default_factory=dict)
    untried: dict[str, str] = field(default_factory=dict)

    def run(self) -> None:
        """All at once, then by halves. An error that names a blank points at a needed string at once."""
        blanks = blanks_for(self.strings)
        waiting, named = [blanks] * bool(blanks), []
        while waiting and self.has_time():
            group = waiting.pop()
            problem = self._try(group)
            if problem is None or len(group) == 1:
                continue
            blamed = [value for value, blank in group.items() if re.search(rf"{blank}(?!\d)", problem)]
            if len(blamed) == 1:
                named.append({blamed[0]: group[blamed[0]]})
                waiting.append({value: blank for value, blank in group.items() if value != blamed[0]})
            else:
                # Plain words are the likeliest to be needed, so they are kept together, and the others go first.
                items = sorted(group.items(), key=lambda item: not _PLAIN.fullmatch(item[0]))
                waiting += [dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])]
        for group in named:  # a message may also quote a string that is not at fault
            if self.has_time():
                self._try(group)
            elif not all(map(_PLAIN.fullmatch, group)):
                waiting.append(group)
        needed = [value for value in blanks if value not in self.needless and not any(value in at for at in waiting)]
        for value in needed:
            for blank in _keeping_the_form(value, blanks[value]):
                if value not in self.needless and self.has_time():
                    self._try({value: blank})
        self.untried = {value: blank for group in waiting for value, blank in group.items()}

    def _try(self, group: dict[str, str]) -> str | None:
        if (problem := self.attempt(self.needless | group)) is None:
            self.needless |= group
        return problem
