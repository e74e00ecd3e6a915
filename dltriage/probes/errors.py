"""Exceptions, read without running a method that the user may have written."""

from __future__ import annotations

from collections.abc import Iterator
from types import TracebackType
from typing import Any

from dltriage.probes.objects import ancestry, is_a

MOST_LINKS = 50
MOST_MEMBERS = 1000
_PLAIN_ARGUMENTS = ("torch.KeyErrorMessage", "numpy.number")


def _field(error: BaseException, name: str) -> Any:
    return vars(BaseException)[name].__get__(error)


def traceback_of(error: BaseException) -> TracebackType | None:
    found: TracebackType | None = _field(error, "__traceback__")
    return found


def message_of(error: BaseException) -> str:
    if issubclass(type(error), OSError):
        number, text, name = (vars(OSError)[field].__get__(error) for field in ("errno", "strerror", "filename"))
        if type(number) is int and type(text) is str:
            return f"[Errno {number}] {text}" + (f": {name!r}" if type(name) is str else "")
    plain = (item for item in _field(error, "args") if type(item) in (str, int, float) or is_a(item, *_PLAIN_ARGUMENTS))
    return ", ".join(map(str, plain))


def is_group(error: BaseException) -> bool:
    return is_a(error, "builtins.BaseExceptionGroup", "exceptiongroup.BaseExceptionGroup")


def cause_of(error: BaseException) -> BaseException | None:
    """What it was raised `from`. For a group, it is the member most likely to come from a tensor operation."""
    if not is_group(error):
        found: BaseException | None = _field(error, "__cause__")
        return found
    members = list(_members(error))
    preferred = (item for kind in (RuntimeError, IndexError) for item in members if issubclass(type(item), kind))
    return next(preferred, members[0] if members else None)


def _members(group: BaseException) -> Iterator[BaseException]:
    waiting = [group]
    for _ in range(MOST_MEMBERS):
        if not waiting:
            return
        error = waiting.pop()
        if is_group(error):
            base = next(kind for kind in reversed(ancestry(type(error))) if "exceptions" in vars(kind))
            waiting += reversed(vars(base)["exceptions"].__get__(error))
        else:
            yield error


def chain_of(error: BaseException) -> list[BaseException]:
    """An error and those that led to it, earliest first."""
    chain: list[BaseException] = []
    current: BaseException | None = error
    while current is not None and len(chain) < MOST_LINKS and all(current is not seen for seen in chain):
        chain.append(current)
        cause = cause_of(current)
        current = _field(current, "__context__") if cause is None else cause
    return chain[::-1]
