"""`dltriage explain`: print the card of a log, or of the errors saved in a notebook."""

from __future__ import annotations

import contextlib
import json
import sys

from dltriage.capture.logs.decoding import pieces_of
from dltriage.cli.request import unreadable
from dltriage.cli.streams import print_result
from dltriage.explaining.logs import explain_pieces
from dltriage.messages import say
from dltriage.render.text import render_for_terminal


def explain_file(path: str, as_json: bool) -> int:
    name = say("The input") if path == "-" else path
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            report = explain_pieces(pieces_of(file, name), name)
    except OSError as error:
        raise unreadable(name, error) from None
    print_result(json.dumps(report.to_dict(), indent=2) if as_json else render_for_terminal(report))
    return 0
