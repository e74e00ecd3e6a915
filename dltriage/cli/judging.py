"""`dltriage judge BROKEN EDITED`: put anyone's fix to the test that our own patches must pass."""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import sys
import warnings

from dltriage.cli.request import cells_to_run, content_of
from dltriage.cli.streams import print_result, show_progress
from dltriage.history.source import Source
from dltriage.judge.verdict import Judgement
from dltriage.messages import UserError, say, sentences
from dltriage.render.card import one_line
from dltriage.render.terminal import terminal_width, wants_colour
from dltriage.render.text import render_judgement


def judge_files(broken: str, edited: str, arguments: list[str], seconds: float, as_json: bool, for_agent: bool) -> int:
    is_notebook = _is_notebook(broken)
    if is_notebook != _is_notebook(edited):
        notebook, script = (broken, edited) if is_notebook else (edited, broken)
        raise UserError(
            say(
                "{notebook} is a notebook and {script} is a script. Give two of a kind.",
                notebook=notebook,
                script=script,
            )
        )
    if is_notebook and arguments:
        raise UserError(say("Arguments after `--` are for scripts, and {path} is a notebook.", path=broken))
    # The edit runs in the place of what it mends, wherever it has been saved.
    place = os.path.abspath(broken)
    before, after = (_cells(path) if is_notebook else [_script(path, place)] for path in (broken, edited))
    for path, sources in ((broken, before), (edited, after)):
        if not any(source.text.strip() for source in sources):
            raise UserError(say("{path} has no code to run.", path=path))
    if mistake := _syntax_error(broken, before):
        raise UserError(sentences(mistake, say("The judge needs a program that runs until it fails.")))
    if mistake := _syntax_error(edited, after):
        judgement = Judgement("fails", [mistake])
    else:
        judgement = _tried(before, after, os.path.dirname(place) if is_notebook else os.getcwd(), arguments, seconds)
    if as_json:
        print_result(json.dumps({"verdict": judgement.verdict, "reasons": judgement.reasons}))
    elif for_agent:
        print_result(_for_an_agent(judgement, broken))
    else:
        print_result(render_judgement(say("The edit"), judgement, terminal_width(), wants_colour(sys.stdout)))
    return int(judgement.verdict != "mends")


def _for_an_agent(judgement: Judgement, broken: str) -> str:
    step = {
        "mends": say("Put the edit into {path}, and run it.", path=broken),
        "hides": say("Do not use this edit. Find where the wrong value is made, mend it there, and judge again."),
        "fails": say("Do not use this edit. Change it, and judge again."),
        "unsure": say("Ask the user the question above before you use this edit.")
        if judgement.is_doubt
        else say("Remove the obstacle above if you can, and judge again. Do not call this edit verified."),
    }[judgement.verdict]
    lines = [f"verdict: {judgement.verdict}", *(f"reason: {one_line(reason)}" for reason in judgement.reasons)]
    return "\n".join([*lines, f"next: {step}"])


def _tried(before: list[Source], after: list[Source], folder: str, arguments: list[str], seconds: float) -> Judgement:
    from dltriage.rerun.programs import judge_programs
    from dltriage.rerun.runner import Limits

    try:
        return judge_programs(before, after, folder, Limits(seconds), show_progress, arguments)
    finally:
        show_progress("")


def _is_notebook(path: str) -> bool:
    if os.path.isdir(path):
        raise UserError(say("{path} is a folder. Name a notebook or a script in it.", path=path))
    if not os.path.exists(path):
        raise UserError(say("{path} does not exist.", path=path))
    if not path.lower().endswith((".ipynb", ".py")):
        raise UserError(say("{path} is not a notebook or a script: `dltriage judge` takes .ipynb and .py.", path=path))
    return path.lower().endswith(".ipynb")


def _cells(path: str) -> list[Source]:
    """They are numbered as a run from the top would number them."""
    return [Source(cell.source, cell=number) for number, cell in enumerate(cells_to_run(path), 1)]


def _script(path: str, place: str) -> Source:
    content = content_of(path)
    encoding = json.detect_encoding(content)  # Python would not run UTF-16, but `>` in PowerShell saves it
    try:
        text = importlib.util.decode_source(content) if encoding.startswith("utf-8") else content.decode(encoding)
    except (SyntaxError, UnicodeError):
        text = "\0"
    if "\0" in text:
        raise UserError(say("{path} is not a Python script: it is not text in a known encoding.", path=path))
    return Source(text.replace("\r\n", "\n"), path=place, is_script=True)


def _syntax_error(path: str, sources: list[Source]) -> str | None:
    for source in sources:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                ast.parse(source.parsed.executed)
        except (SyntaxError, ValueError, RecursionError) as error:
            line = (getattr(error, "lineno", None) or 1) + source.parsed.line_shift
            place = say("{place} line {line}", place=path if source.is_script else f"{path}, {source.name}", line=line)
            return say("{place} is not valid Python: {reason}.", place=place, reason=getattr(error, "msg", error))
    return None
