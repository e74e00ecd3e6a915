"""Look for a repair: see what the code gives on its way, sieve many small edits, and judge those that get past."""

from __future__ import annotations

import ast
import contextlib
import os
import time
from dataclasses import replace

from dltriage.causes.repairs.catalogue import repairs_for, scene_of
from dltriage.causes.repairs.leads import Leads, Sightings
from dltriage.causes.repairs.went_wrong import where_it_went_wrong
from dltriage.edits.changes import make_patch
from dltriage.history.flow import Statement
from dltriage.judge.comparison import Blame
from dltriage.judge.repair import MARGIN, Bar, Repair, Turn, in_order_of_merit
from dltriage.messages import UserError, say
from dltriage.rerun.job import Sieve
from dltriage.rerun.runner import QUICK_BYTES
from dltriage.rerun.switches import with_switches
from dltriage.rerun.trials import Trials
from dltriage.rerun.verdicts import record_verdict

SEARCH_SECONDS = 12.0
SEARCH_RUNS = 12  # or the time of so many runs up to the failure, if that is more
KEPT_FOR_TRIALS = 0.2  # of the time
QUICK_CELL_SECONDS = 5.0
FIRST_BATCH, LARGEST_BATCH = 16, 96
MOST_ON_THE_GPU = 2  # each takes a new process there
MOST_OFFERED = 2


class Search:
    """What it has found stays, should it be interrupted or run out of time."""

    def __init__(self, trials: Trials, blame: Blame, bar: Bar) -> None:
        self.mending: list[Repair] = []  # the best first, and then one that trains otherwise
        self.survivors: list[Repair] = []
        self.doubted: Repair | None = None  # the first that something speaks for, and whose trial raised a question
        self.turn: Turn | None = None
        self._trials, self._runs, self._blame, self._bar = trials, trials.runs, blame, bar
        runner = self._runner = trials.runs.runner
        self._can_fork = hasattr(os, "fork") and runner.device == "cpu" and runner.failure.framework == "torch"
        self._last_sieve, self._may_scan = 0.0, False
        self.tried = self._count = 0

    def run(self, leads: Leads) -> None:
        with contextlib.suppress(TimeoutError, UserError):
            is_on_gpu = self._runner.device != "cpu"
            undoings = leads.undoings[: MOST_ON_THE_GPU if is_on_gpu else None] * self._bar.may_undo
            next((repair for repair in undoings if self._mends(repair)), None)
            if not is_on_gpu and not self.mending and (sightings := self._sight(leads)):
                self.turn = where_it_went_wrong(scene := scene_of(leads, sightings, self._runner.history))
                if self.turn and self.turn.is_in_the_data:
                    self._bar = replace(self._bar, needs_support=True)
                self._try(list(filter(self._bar.admits, repairs_for(scene))))

    def _sight(self, leads: Leads) -> Sightings | None:
        """How long that takes sets the time for the rest."""
        start, runs = time.monotonic(), self._runs
        runs.progress(say("Following the values"))
        edited = runs.edited([], _is_quick)
        for roots in edited.planner.with_training() if leads.is_about_nan else ():  # it may be in the weights
            self._runner.trained = [(root.position, root.index) for root in roots[:-1]]
        plan = runs.plan(edited, is_whole=False)
        plan.job.method, plan.job.sights = runs.methods(plan)[0], leads
        is_large = plan.weight_bytes > QUICK_BYTES and plan.job.method == "full" and not runs.limits.full
        self._may_scan = is_large and leads.topic in ("shape", "scalar", "type")
        result = runs.run(plan, edited.planner)
        runs.deadline = start + min(runs.limits.seconds, max(SEARCH_SECONDS, SEARCH_RUNS * (time.monotonic() - start)))
        self._last_sieve = runs.deadline - (runs.deadline - start) * KEPT_FOR_TRIALS
        return None if result.got_past else result.sightings

    def _try(self, waiting: list[Repair]) -> None:
        size, self._count = FIRST_BATCH if self._can_fork else 1, len(waiting)
        while waiting and not self.mending and time.monotonic() < self._last_sieve:
            batch, waiting = waiting[:size], waiting[size:]
            if self._can_fork:
                batch, size = in_order_of_merit(self._sieved(batch)), min(size * 2, LARGEST_BATCH)
            self.survivors += batch
            for repair in batch:
                is_rival = not self.mending or repair.cost < self.mending[0].cost + MARGIN
                is_new = not any(map(repair.is_like, self.mending))
                if (
                    self._bar.lets_answer(repair)
                    and is_rival
                    and is_new
                    and len(self.mending) < MOST_OFFERED
                    and not self._mends(repair)
                ):
                    self.survivors.remove(repair)

    def _sieved(self, batch: list[Repair]) -> list[Repair]:
        """Of a large model a scan is asked first. Real losses are needed only to tell several survivors apart."""
        passed = self._past_the_failure(batch, by_scan=True) if self._may_scan else None
        self._may_scan = passed is not None
        if passed is None or len(passed) > 1:
            passed = self._past_the_failure(passed or batch, by_scan=False)
        self.tried += len(batch)
        return passed or []

    def _past_the_failure(self, batch: list[Repair], by_scan: bool) -> list[Repair] | None:
        """None where the run does not fail without an edit."""
        edits, held = with_switches({number: repair.changes for number, repair in enumerate(batch)})
        edited = self._runs.edited(edits)
        plan = self._runs.plan(edited, is_whole=False)
        plan.job.method = "scan" if by_scan else self._runs.methods(plan)[0]
        at_once = 1 if plan.weight_bytes > QUICK_BYTES and plan.job.method == "full" else len(batch)
        plan.job.sieve = Sieve(held, self._last_sieve - time.monotonic(), at_once, self.tried, self._count)
        result = self._runs.run(plan, edited.planner)
        if result.got_past or (by_scan and result.needs_values):
            return None
        found = []
        for number, repair in enumerate(batch):
            if (losses := result.answers.get(number)) is not None and "nan" not in losses:
                repair.losses = losses
                found.append(repair)
        return found

    def _mends(self, repair: Repair) -> bool:
        if (patch := make_patch(repair.title, repair.changes, say("this is the edit that you meant"))) is None:
            return False
        judgement = self._trials.screen(patch.edits, replace(self._blame, drops_no_data=repair.drops_no_data))
        if judgement.verdict == "mends":
            record_verdict(patch, judgement)
            repair.patch = patch
            self.mending.append(repair)
        elif judgement.is_doubt and repair.has_support and self.doubted is None:
            record_verdict(patch, judgement)
            repair.patch, self.doubted = patch, repair
        return judgement.verdict == "mends"


def _is_quick(statement: Statement) -> bool:
    """Slow steps are not run again: their results come from the kernel."""
    is_plain = not statement.calls or isinstance(statement.node, (ast.ClassDef, ast.FunctionDef))
    return is_plain or statement.execution.seconds < QUICK_CELL_SECONDS
