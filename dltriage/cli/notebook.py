"""`dltriage run FILE.ipynb`: execute a notebook in a real kernel, and print the card of its failure."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import replace

from dltriage.capture.logs.cells import SavedCell
from dltriage.cli.kernel import Kernel, started_kernel
from dltriage.cli.output import BRIEF, print_brief, print_report
from dltriage.cli.request import RunRequest, cells_to_run
from dltriage.journal import store
from dltriage.journal.watched import is_supported
from dltriage.messages import UserError, say
from dltriage.render.card import device_in_words
from dltriage.report import Error, Report

_SAVE_THE_BRIEF = (
    "__import__('dltriage.shell.magic').shell.magic.active().cards.assisting.save_brief({path!r}, {file!r})"
)


def run_notebook(request: RunRequest) -> int:
    if request.fix or request.arguments:
        raise UserError(
            say("`--fix` and arguments after `--` are for scripts, and {path} is a notebook.", path=request.file)
        )
    cells, report = cells_to_run(request.file), None
    folder = os.path.dirname(os.path.abspath(request.file))
    with started_kernel(folder, sys.stderr if request.as_json else sys.stdout) as kernel:
        journal = kernel.private_folder
        settings = {"widgets": False, "guard": request.guard, "journal_folder": journal, "language": request.language}
        kernel.execute(f"get_ipython().config.DLTriage.update({settings!r})\n%load_ext dltriage", silent=True)
        if error := _first_error(kernel, cells):
            _follow_up(kernel, request)
            report = _crash(kernel) or kernel.report or Report(error)
        elif request.check:
            kernel.report = None
            kernel.execute("%dltriage check")
            report = kernel.report
        if request.for_agent:
            if kernel.report:
                kernel.execute(
                    _SAVE_THE_BRIEF.format(path=os.path.join(journal, BRIEF), file=request.file), silent=True
                )
            print_brief(report, request.file, journal)
    if not request.for_agent:
        print_report(report, request.as_json)
    return int(report is not None and bool(error or report.findings))


def _first_error(kernel: Kernel, cells: list[SavedCell]) -> Error | None:
    for cell in cells:
        kernel.report = None  # an earlier cell's card does not explain this one's error
        if error := kernel.execute(cell.source, cell.id):
            return error
    return None


def _follow_up(kernel: Kernel, request: RunRequest) -> None:
    if request.rerun and kernel.report and (device := kernel.report.suggested_rerun):
        print(say("Rerunning on the {device}…", device=device_in_words(device)), file=sys.stderr, flush=True)
        kernel.execute(f"%dltriage rerun {device}{' --full' * request.full}")
    if request.repro and kernel.report:
        flags = " --made-up-data" * request.made_up_data + " --overwrite" * request.overwrite
        kernel.execute(f"get_ipython().run_line_magic('dltriage', {f'repro {shlex.quote(request.repro)}{flags}'!r})")


def _crash(kernel: Kernel) -> Report | None:
    if not kernel.exit_status or not is_supported():
        return None
    from dltriage.explaining.crashes import explain_crash

    entry = store.await_death(kernel.private_folder, [f"kernel:{kernel.connection_file}"])
    return explain_crash(replace(entry, status=kernel.exit_status)) if entry else None
