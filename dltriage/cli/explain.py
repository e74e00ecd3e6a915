"""`dltriage explain`: print the card of a log, or of the errors saved in a notebook."""

from __future__ import annotations

import contextlib
import json
import sys

from dltriage.capture.logs.decoding import pieces_of
from dltriage.explaining.logs import explain_pieces
from dltriage.messages import UserError, say
from dltriage.render.card import printable
from dltriage.render.text import render_for_terminal


def explain_file(path: str, as_json: bool) -> int:
    name = say("The input") if path == "-" else printable(path)
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            report = explain_pieces(pieces_of(file, name), name)
    except OSError as error:
        raise UserError(say("{path} cannot be read: {reason}.", path=name, reason=error.strerror)) from None
    if as_json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        print(render_for_terminal(report))
    return 0
