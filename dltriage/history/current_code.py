"""Find running code in a file that has been edited since: it may have moved, or be gone.

`%autoreload` needs this too. In IPython 9 it compiles an edited function alone, so that its lines count from 1.
"""

from __future__ import annotations

import dis
import functools
import os
import warnings
from collections.abc import Iterator
from types import CodeType

from dltriage.history.source import Source

# Whether these are there depends on the layout of the code, and on what else its file holds.
_INCIDENTAL = frozenset({"EXTENDED_ARG", "NOP", "NOT_TAKEN", "PUSH_NULL"})
_REWRITTEN_BY_TORCH = ("__compiled_fn", "__resume_at", "torch_dynamo_resume")


def current_code_of(code: CodeType, source: Source) -> CodeType | None:
    """The same code as `source` now has it. None if it no longer does."""
    if source.is_main or not source.is_users or not _is_newer_than_this_process(str(source.path)):
        return code
    if any(name.startswith(_REWRITTEN_BY_TORCH) for name in (code.co_name, *code.co_names)):
        return code
    return _same_code_in(code, code.co_firstlineno, source.text)


def current_offset(code: CodeType, offset: int, current: CodeType) -> int:
    """Where `current` has the instruction that `code` has at `offset`."""
    if current is code:
        return offset
    before = sum(instruction.offset <= offset for instruction in _instructions(code))
    return _instructions(current)[max(0, before - 1)].offset


def _is_newer_than_this_process(path: str) -> bool:
    import psutil  # it is slow to import, and loading the extension has no need of it

    try:
        return os.path.getmtime(path) > psutil.Process().create_time()
    except (OSError, psutil.Error):
        return False


@functools.lru_cache(maxsize=256)
def _same_code_in(code: CodeType, line: int, text: str) -> CodeType | None:
    meaning = _meaning(code)
    alike = [found for found in _codes_in(text) if found.co_name == code.co_name and _meaning(found) == meaning]
    return min(alike, key=lambda found: abs(found.co_firstlineno - line), default=None)


@functools.lru_cache(maxsize=24)
def _codes_in(text: str) -> list[CodeType]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return list(_with_inner(compile(text, "<current>", "exec", dont_inherit=True)))
        except (SyntaxError, ValueError, RecursionError):
            return []


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [instruction for instruction in dis.get_instructions(code) if instruction.opname not in _INCIDENTAL]


def _meaning(code: CodeType) -> list[tuple[str, object]]:
    def operand(instruction: dis.Instruction) -> object:
        is_place = instruction.opcode in dis.hasjrel or isinstance(instruction.argval, CodeType)
        return None if is_place else instruction.argval

    return [(found.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(found)) for found in _instructions(code)]
