"""Failure -> Report: run the rules, keep their bugs to themselves, and rank what they find."""

from __future__ import annotations

import logging
import os

from dltriage.capture.failure import Failure
from dltriage.messages import say
from dltriage.probes.frameworks import versions_in_use
from dltriage.probes.tensors import reading_the_gpu
from dltriage.report import Report
from dltriage.rules.case import Case
from dltriage.rules.catalogue import rules_for

log = logging.getLogger("dltriage")
_CONFIDENCE_ORDER = ("confirmed", "likely", "possible")


def diagnose(failure: Failure, case: Case | None = None) -> Report:
    is_guarded = failure.refusal is not None
    with reading_the_gpu(is_guarded or (failure.witness is not None and not failure.is_device_assert)):
        report = _judge(failure, case or Case(failure))
    if is_guarded and failure.witness is None:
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
        try:
            finding = rule().check(case)
        except Exception as error:
            if os.environ.get("DLTRIAGE_DEBUG"):
                raise
            log.debug("the rule %s failed", rule.name, exc_info=True)
            note = say("The rule {rule} was skipped: it raised {error}.", rule=rule.name, error=type(error).__name__)
            report.notes[:] = report.notes or [note]
            continue
        if finding:
            answered.add(rule.group)
            case.findings[:] = [finding] if rule.replaces_others else [*case.findings, finding]
    report.findings = sorted(case.findings, key=lambda finding: _CONFIDENCE_ORDER.index(finding.confidence))
    if report.findings:
        report.traceback, report.versions = failure.short_traceback(), versions_in_use()
    if case.lacks and report.findings and failure.history.executions:
        report.suggested_rerun = case.rerun_device
    return report
