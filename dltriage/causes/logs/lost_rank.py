"""A rank of a distributed run lost contact with the others, and the log does not show why.

Timeouts and closed connections are echoes. Where the log also holds the first real failure, the card explains that one
and only counts the echoes.
"""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import ProcessRule, Reading, reads
from dltriage.judge.hypothesis import NO_GROUNDS
from dltriage.messages import say

_LOST = r"Watchdog caught collective|NCCL (communicator|error|timeout)|gloo.{0,200}(Connection|Timed out)"


class LostRank(ProcessRule):
    name = "lost-rank"
    wording = _LOST


@reads(_LOST)
def lost(log: Logged, _: Match[str]) -> Reading:
    is_timeout = re.search("(?i)time(d )?out", log.text)
    return Reading(
        "lost-rank",
        say("A collective operation timed out while it waited for another rank")
        if is_timeout
        else say("A rank lost its connection to another"),
        say(
            "That is a consequence: another rank died, hung, or ran another number of steps, and this log does not "
            "show its error."
        ),
        say("Look for the first error in the other ranks' logs, and for code that only one rank runs."),
        "TORCH_DISTRIBUTED_DEBUG=DETAIL",
        grounds=NO_GROUNDS,
    )
