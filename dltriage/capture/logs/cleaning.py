"""Take off a line what terminals, loggers, launchers and chats have put around it."""

from __future__ import annotations

import re

LONGEST = 20_000
_ESCAPES = re.compile(r"(?:\x1b|\^\[|\\x1b|\\u001b|␛)(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b]{0,300}(?:\x07|\x1b\\))")
_HUGE_NUMBER = re.compile(r"(\d{100})\d+")  # Python refuses to read one
_SPACES = str.maketrans(
    {"\xa0": " ", "\u202f": " ", "\u3000": " ", "\t": "    ", "“": '"', "”": '"', "\u2018": "'", "\u2019": "'"}
    | dict.fromkeys("\0\ufeff\u200b\x08")
)
_TIME = r"\d{1,2}:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_DATE = r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}|(?:[A-Z][a-z]{2},? ){1,2} ?\d{1,2})"
_LEVEL = r"(?:DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|stderr|stdout|STDERR|STDOUT)"
_PREFIX = re.compile(
    rf" {{0,8}}(?:\[?(?:{_DATE}[T _,]{{1,2}})?{_TIME}(?: \d{{4}}(?=\[))?\]?"
    r"|\[(?:rank|default) ?(?P<rank>\d{1,6})\]|\[\d+,(?P<mpi>\d{1,6})\]<std\w+>|(?P<task>\d{1,4}):(?= |$)"
    rf"|\[{_LEVEL} *\]|{_LEVEL}(?::[\w.]+:|(?= +[-|])| F\b)|\([\w.]+ pid=\d+[^)]{{0,40}}\)|[\w.-]{{1,40}}[-_]\d+ +\|"
    r"|\d+\.\ds +\d+(?= )|>(?= |>|$))(?::| [-|](?= ))? ?"
)
# What starts a line of a traceback. Whatever stands before it is a prefix.
_ANCHOR = re.compile(
    r'Traceback \(most recent call last\):|File "[^"]+", line \d|-{60,}$|╭─|Fatal Python error|Cell In ?\['
)


class Cleaner:
    def __init__(self) -> None:
        self._learned: re.Pattern[str] | None = None

    def clean(self, line: str) -> tuple[str, int | None]:
        """The line itself, and the rank that wrote it if a prefix says so."""
        line = line if len(line) <= LONGEST else line[: LONGEST // 2] + " … " + line[-LONGEST // 2 :]
        line = _HUGE_NUMBER.sub(r"\1", line)
        line, rank = _ESCAPES.sub("", line).translate(_SPACES).rstrip(), None
        for _ in range(6):
            if not (found := _PREFIX.match(line) or (self._learned and self._learned.match(line))) or not found[0]:
                break
            named = found.groupdict()
            number = named.get("rank") or named.get("mpi") or (named.get("task") if rank is None else None)
            line, rank = line[found.end() :], rank if number is None else int(number)
        anchor = _ANCHOR.search(line)
        before = line[: anchor.start()].rstrip() if anchor else ""
        if anchor and before and not re.search(r"Original|Group|C\+\+$|^\W*[|+]$|Warning|Error", before):
            if len(before) < 120 and "%|" not in before:
                self._learned = _like(before)
            line = line[anchor.start() :]
        return re.sub(r"^ *[|+] ", "", line.strip("`") if line.startswith("`") else line), rank


def _like(prefix: str) -> re.Pattern[str]:
    """The same with other numbers, spacing and log levels."""
    parts = re.findall(rf"{_LEVEL}|\d+|\s+|.", prefix)
    general = (
        r"\d+" if part.isdigit() else " *" if part.isspace() else _LEVEL if len(part) > 1 else re.escape(part)
        for part in parts
    )
    return re.compile("".join(general) + " ?")
