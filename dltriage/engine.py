"""Failure -> Report: run the rules, keep their bugs to themselves, and rank what they find."""

from __future__ import annotations

import logging
import os
import time

from dltriage.capture.failure import Failure
from dltriage.causes.catalogue import rules_for
from dltriage.causes.rule import Rule
from dltriage.messages import say
from dltriage.mismatch.case import Case
from dltriage.probes.budget import OutOfTime, at_most
from dltriage.probes.frameworks import versions_in_use
from dltriage.probes.memory.owners import judging_tables_once
from dltriage.probes.tensors import reading_the_gpu
from dltriage.report import Finding, Report

log = logging.getLogger("dltriage")
LAST_CHANCE_SECONDS = 0.5
OVERTIME_SECONDS = 2.0
_CONFIDENCE_ORDER = ("confirmed", "likely", "possible")


def diagnose(failure: Failure, case: Case | None = None) -> Report:
    is_guarded = failure.refusal is not None
    is_gpu_alive = is_guarded or (failure.observer is not None and not failure.is_device_assert)
    with reading_the_gpu(is_gpu_alive), judging_tables_once():
        report = _judge(failure, case or Case(failure))
    if is_guarded and failure.observer is None:
        report.notes.append(say("The guard stopped this call in time: the GPU and your weights are intact."))
    if isinstance(failure.exception, Warning) and report.findings:
        report.notes.append(
            say("Paddle only warned and went on: the layers that it skipped keep the weights they had.")
        )
    return report


def _judge(failure: Failure, case: Case) -> Report:
    report = Report(failure.error, restart_needed=failure.is_device_assert)
    answered: set[str | None] = set()
    for rule in rules_for(failure.framework):
        if rule.group is not None and rule.group in answered:
            continue
        if time.monotonic() > case.deadline + OVERTIME_SECONDS:
            break
        if finding := _check(rule, case, report):
            answered.add(rule.group)
            case.findings[:] = [finding] if rule.replaces_others else [*case.findings, finding]
    if time.monotonic() > case.deadline:
        _admit_haste(case, report)
    report.findings = sorted(case.findings, key=lambda finding: _CONFIDENCE_ORDER.index(finding.confidence))
    if report.findings:
        report.notes += _notes_on_outdated_files(failure)
        report.traceback, report.versions = failure.short_traceback(), versions_in_use()
    if case.lacks and report.findings and failure.history.executions:
        report.suggested_rerun = case.rerun_device
    return report


def _check(rule: type[Rule], case: Case, report: Report) -> Finding | None:
    """Past the deadline a rule has a moment more, which is enough for one that needs no tracing."""
    try:
        with at_most(max(0.0, case.deadline - time.monotonic()) + LAST_CHANCE_SECONDS):
            return rule().check(case)
    except OutOfTime:
        return None
    except Exception as error:
        if os.environ.get("DLTRIAGE_DEBUG"):
            raise
        log.debug("the rule %s failed", rule.name, exc_info=True)
        note = say("The rule {rule} was skipped: it raised {error}.", rule=rule.name, error=type(error).__name__)
        report.notes[:] = report.notes or [note]
        return None


def _notes_on_outdated_files(failure: Failure) -> list[str]:
    names = dict.fromkeys(frame.outdated_file for frame in failure.frames if frame.is_users)
    return [
        say("The code that ran is not what `{file}` now holds. After an edit, reload it or restart.", file=name)
        for name in filter(None, names)
    ]


def _admit_haste(case: Case, report: Report) -> None:
    """A better explanation may have been cut off, and a patch may have missed some of the places to change."""
    case.lack("time")
    report.notes.insert(0, say("Looking ran out of time, and was cut short."))
    for finding in case.findings:
        finding.confidence, finding.patches = max(finding.confidence, "likely", key=_CONFIDENCE_ORDER.index), []
