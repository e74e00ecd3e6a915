"""The process was killed from outside, or ran out of host memory.

Slurm says when a job hits its time or memory limit. A bare `Killed` is usually the system's out-of-memory killer.
"""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import ProcessRule, Reading, reads
from dltriage.judge.hypothesis import NO_GROUNDS
from dltriage.messages import say, size_in_words


class ProcessKilled(ProcessRule):
    name = "process-killed"
    wording = r"DataLoader worker .* (is killed by signal|exited unexpectedly)|can't allocate memory"


@reads(r"")
def killed(log: Logged, _: Match[str]) -> Reading | None:
    if log.type == "TimeLimit":
        return Reading(
            "process-killed",
            say("Slurm cancelled the job at its time limit"),
            say("Nothing in the code failed. If the output stops long before the end, the job may have hung."),
            say("Ask for more with `--time`, or save checkpoints and resume."),
            "sacct -j JOB --format=Elapsed,Timelimit",
        )
    advice = say("Ask for more RAM (`--mem` in Slurm), lower `num_workers`, or keep less data in memory.")
    if log.type == "OutOfMemory":
        why = say("The job used more RAM than its limit allows, so the system killed it. It is not the GPU's memory.")
        return Reading(
            "process-killed",
            say("The job ran out of memory on the host (RAM), and was killed"),
            why,
            advice,
            "sacct -j JOB --format=MaxRSS,ReqMem",
        )
    if asked := re.search(r"can't allocate memory: you tried to allocate (\d{1,20}) bytes", log.error.message):
        headline = say("A tensor of {size} did not fit into host memory (RAM)", size=size_in_words(int(asked[1])))
        return Reading(
            "process-killed",
            headline,
            say("The tensor is too large, or the process has a memory limit."),
            advice,
            "ulimit -v; free -g",
        )
    if re.search("DataLoader worker .* exited unexpectedly", log.error.message):
        why = say(
            "It was killed or it crashed, most often for want of RAM or shared memory. Without workers, the cause "
            "shows itself."
        )
        return Reading(
            "process-killed",
            say("A DataLoader's worker died without a word"),
            why,
            check="num_workers=0",
            grounds=NO_GROUNDS,
        )
    in_worker = "signal: Killed" in log.error.message
    if not in_worker and not (
        log.kind == "crash" and re.search(r"Killed|SIGKILL|exitcode: -9|已杀死", log.error.message)
    ):
        return None
    return Reading(
        "process-killed",
        say("A DataLoader's worker was killed (SIGKILL)") if in_worker else say("The process was killed (SIGKILL)"),
        say(
            "That is usually the system's out-of-memory killer, when RAM runs out. A limit or a person can send it too."
        ),
        advice,
        "dmesg | grep -i 'killed process'",
    )
