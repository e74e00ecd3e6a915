"""The last resort: the error is a tensor operation's, and no other reader knows it."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.judge.hypothesis import NO_GROUNDS
from dltriage.messages import say, shorten
from dltriage.report import Evidence


@reads(r"")
def any_operation(log: Logged, _: Match[str]) -> Reading | None:
    is_in_a_layer = log.was_raised_in(r"torch[/\\]nn[/\\](functional|modules[/\\](conv|instancenorm|pooling))\.py")
    is_about_tensors = re.search(r"(?i)\btensors?\b|dimension|dtype", log.error.message) or (
        is_in_a_layer and log.type in ("RuntimeError", "ValueError", "NotImplementedError")
    )
    is_frameworks = re.search(r"\b(torch|paddle|oneflow)[/\\]", log.stack) or log.type in (
        "RuntimeError",
        "NotImplementedError",
    )
    if log.kind != "exception" or not is_about_tensors or not is_frameworks:
        return None
    return Reading(
        "tensor-operation",
        say("A tensor operation refused its operands"),
        say("No known cause fits, and the log does not show the operands."),
        check="[(x.shape, x.dtype, x.device) for x in operands]",
        evidence=[Evidence(say("Error"), shorten(log.error.message, 200))],
        grounds=NO_GROUNDS,
    )
