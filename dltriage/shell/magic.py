"""`%dltriage` and its subcommands."""

from __future__ import annotations

import argparse
import math
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from dltriage.messages import UserError, harmless, language, say, speaking
from dltriage.shell.extension import Extension

_active: dict[int, Extension] = {}
# `%reload_ext` unloads and loads within one cell, and what has been recorded still holds.
_unloaded_in: dict[tuple[int, int], Extension] = {}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(
            say(
                "{problem}. Use `%dltriage`, `%dltriage rerun cpu|cuda [--timeout S] [--full]`, "
                "`%dltriage verify [N]`, `%dltriage apply [N]`, `%dltriage repro [FILE.ipynb]`, `%dltriage markdown`, "
                "`%dltriage check`, `%dltriage brief`, `%dltriage ask`, "
                "`%dltriage crash`, `%dltriage guard on|off`, `%%dltriage judge` or `%%dltriage explain`.",
                problem=message,
            )
        )


def seconds(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise ValueError(text)
    return value


def _parser() -> _Parser:
    parser = _Parser(prog="%dltriage", add_help=False)
    commands = parser.add_subparsers(dest="command")
    rerun = commands.add_parser("rerun", add_help=False)
    rerun.add_argument("device", choices=["cpu", "cuda"], nargs="?")
    rerun.add_argument("--timeout", type=seconds)
    rerun.add_argument("--full", action="store_true")
    check = commands.add_parser("check", add_help=False)
    check.add_argument("device", choices=["cpu", "cuda"], nargs="?")
    check.add_argument("--timeout", type=seconds)
    commands.add_parser("explain", add_help=False)
    commands.add_parser("more", add_help=False)
    commands.add_parser("crash", add_help=False)
    commands.add_parser("markdown", add_help=False)
    commands.add_parser("ask", add_help=False)
    commands.add_parser("brief", add_help=False).add_argument("--no-rerun", action="store_true")
    repro = commands.add_parser("repro", add_help=False)
    repro.add_argument("path", nargs="?")
    repro.add_argument("--made-up-data", action="store_true")
    repro.add_argument("--overwrite", action="store_true")
    repro.add_argument("--timeout", type=seconds)
    commands.add_parser("guard", add_help=False).add_argument("state", choices=["on", "off"], nargs="?")
    commands.add_parser("judge", add_help=False).add_argument("--timeout", type=seconds)
    commands.add_parser("verify", add_help=False).add_argument("number", type=int, nargs="?", default=1)
    commands.add_parser("apply", add_help=False).add_argument("number", type=int, nargs="?")
    return parser


def load(shell: Any) -> None:
    if id(shell) in _active:
        return
    extension = _active[id(shell)] = Extension(shell, _unloaded_in.pop(_moment(shell), None))
    _unloaded_in.clear()

    @no_var_expand  # type: ignore[untyped-decorator]
    def dltriage(line: str, cell: str | None = None) -> None:
        """Show the latest card again, or act on it.

        %dltriage more                      with all of its details
        %dltriage rerun cpu [--timeout S]   find the value and the line, in a fresh process
                            [--full]        with real arithmetic, and not by a fast scan
        %dltriage rerun cuda [--timeout S]  the same on the GPU, for faults that the CPU does not show
        %dltriage check [--timeout S]       watch a few steps of the latest training, for faults that raise nothing
        %%dltriage explain                  explain the log that is pasted into the cell
        %dltriage crash                     explain why the previous kernel died
        %dltriage guard on|off              check indices before they reach the GPU
        %dltriage verify [N]                try patch N in a fresh process
        %dltriage apply [N]                 get the cells with patch N applied, after trying it
        %%dltriage judge [--timeout S]      try the edit that is pasted into the cell
        %dltriage brief [--no-rerun]        show the text from which an assistant can solve it
        %dltriage ask                       send that to `DLTriage.assistant`, and try its edit
        %dltriage repro [FILE.ipynb]        write a notebook that reproduces the error on another machine
                        [--made-up-data] [--overwrite] [--timeout S]
        %dltriage markdown                  print the card as a bug report
        """
        problem = None
        with harmless():
            try:
                request = _parser().parse_args(_words_in(line))
                is_new = request.command in ("check", "crash", "explain", "guard")
                with speaking(language() if is_new else extension.cards.language):
                    _run(extension, request, cell)
            except UserError as error:
                problem = str(error)
        if problem:
            raise UsageError(problem)

    shell.register_magic_function(dltriage, "line_cell", "dltriage")
    extension.start()


def _words_in(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.escape = True, ""  # a backslash belongs to a Windows path
    try:
        return list(lexer)
    except ValueError:
        raise UserError(say("A quotation mark is not closed.")) from None


def _run(extension: Extension, request: argparse.Namespace, cell: str | None) -> None:
    cards = extension.cards
    if request.command == "judge" or (request.command in ("ask", "brief") and cell is None):
        _assist(extension, request, cell)
    elif (request.command == "explain") != (cell is not None):
        raise UserError(say("To explain a log, start a cell with `%%dltriage explain` and paste the log under it."))
    elif cell is not None:
        from dltriage.explaining.logs import explain_text

        cards.show_explained(explain_text(cell))
    elif request.command == "rerun":
        cards.rerun(cards.new_view(), request.timeout, request.device, request.full)
    elif request.command == "check":
        cards.check(extension.recorder.fingerprints, request.device, request.timeout)
    elif request.command == "verify":
        cards.verify(cards.new_view(), request.number)
    elif request.command == "apply":
        cards.apply(request.number)
    elif request.command == "repro":
        from dltriage.export.exporting import Wish

        wish = Wish(request.path, request.made_up_data, request.overwrite)
        cards.export(cards.new_view(), wish, request.timeout)
    elif request.command == "markdown":
        print(cards.markdown(), end="")
    elif request.command == "crash":
        if not extension.show_crash(only_news=False):
            print(
                say("dltriage: the journal holds no crash of this notebook.")
                if extension.settings.journal
                else say("dltriage: the crash journal is off.")
            )
    elif request.command == "guard":
        extension.settings.guard = extension.settings.guard if request.state is None else request.state == "on"
        print(
            say("dltriage: the guard is on. A bad index now raises an ordinary error, and the GPU survives.")
            if extension.settings.guard
            else say("dltriage: the guard is off.")
        )
    else:
        cards.show_latest(is_unfolded=request.command == "more")


def _assist(extension: Extension, request: argparse.Namespace, cell: str | None) -> None:
    cards, assisting = extension.cards, extension.cards.assisting
    if request.command != "judge" or not cards.failures.latest:
        cards.take_up_unexplained()
    if request.command == "judge":
        if cell is None:
            raise UserError(say("To judge an edit, start a cell with `%%dltriage judge` and paste the edit under it."))
        assisting.judge(cell, request.timeout)
    elif request.command == "ask" and extension.settings.assistant is not None:
        assisting.ask(cards.new_view())
    else:
        assisting.print_brief(not getattr(request, "no_rerun", False))


def unload(shell: Any) -> None:
    if extension := _active.pop(id(shell), None):
        extension.stop()
        _unloaded_in.clear()
        _unloaded_in[_moment(shell)] = extension
        for kind in ("line", "cell"):
            shell.magics_manager.magics[kind].pop("dltriage", None)


def _moment(shell: Any) -> tuple[int, int]:
    return id(shell), shell.execution_count


def active() -> Extension | None:
    return next(reversed(_active.values()), None)
