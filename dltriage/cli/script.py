"""`dltriage run train.py`: run the script in a process of its own, so that its death can be told too."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

from dltriage.cli import ranks
from dltriage.cli.fixing import fix
from dltriage.cli.output import print_brief, print_report
from dltriage.cli.request import RunRequest, script_text
from dltriage.cli.signal_relay import passing_signals_to
from dltriage.journal import store
from dltriage.journal.entry import Entry
from dltriage.journal.watched import is_supported
from dltriage.report import Report
from dltriage.rerun.leftovers import Scratch

_BOOT = (
    "import sys; preloaded = set(sys.modules); sys.path[:] = sys.argv[3:]; "
    "import dltriage.cli.script_process as process; process.run(*sys.argv[1:3], preloaded)"
)


def run_script(request: RunRequest) -> int:
    script_text(request.file)  # unusable input is refused before anything starts
    with Scratch() as folder:
        start = [json.dumps(asdict(request)), folder, *_search_path()]
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        command = [sys.executable, *flags, *["-u"] * _is_unbuffered(), "-c", _BOOT, *start]
        # The script gets the descriptors that the shell opened for it, as with `<(...)`.
        process = subprocess.Popen(command, close_fds=False, stdout=sys.stderr if request.as_json else None)
        with passing_signals_to(process):
            report = _wait_for_report(process, folder) or _crash(process, folder)
            is_shown = report is not None and ranks.present(report)
            if is_shown or ranks.own_rank() is None:
                print_brief(report, request.file, folder) if request.for_agent else print_report(
                    report, request.as_json
                )
            if request.fix and report:
                fix(report, request.file, request.as_json)
            status = process.wait()
    return 128 - status if status < 0 else status


def _search_path() -> list[str]:
    """Ours, without the first entry, which is the folder of the `dltriage` command."""
    package = str(Path(__file__).resolve().parents[2])
    return [*sys.path[not getattr(sys.flags, "safe_path", False) :], package]


def _is_unbuffered() -> bool:
    return bool(getattr(sys.stdout, "write_through", False))


def _wait_for_report(process: subprocess.Popen[bytes], folder: str) -> Report | None:
    """It is shown at once: a failed process can take long to end."""
    file = Path(folder, "report.json")
    while process.poll() is None and not file.exists():
        time.sleep(0.05)
    return Report.from_dict(json.loads(file.read_text())) if file.exists() else None


def _crash(process: subprocess.Popen[bytes], folder: str) -> Report | None:
    from dltriage.explaining.crashes import explain_crash

    if (
        not is_supported()
        or process.returncode >= 0
        or -process.returncode in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    ):
        return None
    ranks.claim_first_failure()
    entry = store.await_death(folder, [folder]) or Entry([], "", process.pid, 0.0)
    entry.status = process.returncode
    return explain_crash(entry, is_kernel=False)
