"""The rerun that checks the latest training."""

from __future__ import annotations

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from dltriage.history.log import History
from dltriage.history.training import Training
from dltriage.messages import say
from dltriage.probes import training_signs as signs
from dltriage.probes.tensors import reading_the_gpu
from dltriage.report import CHECK, Error, Report, Rerun
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.job import KEPT_WEIGHTS, Check, FailureSummary
from dltriage.rerun.runner import Runner

_GIVEN_A_NAN = re.compile(r"""(?i)\b(\w+) *= *\[?(?:float\(["']nan["']\)|\w+\.nan\b)""")


def runners_for(
    training: Training, history: History, namespace: Mapping[str, Any], fingerprints: FingerprintLog, has_met_nan: bool
) -> Iterator[Runner]:
    """From the start. A NaN that did not show there is then looked for from the kernel's weights, if they are sound."""
    placeholders = {name for run in history.executions for name in _GIVEN_A_NAN.findall(run.source.text)}
    computed = [name for name in namespace if name not in placeholders]
    with contextlib.suppress(RuntimeError), reading_the_gpu(True):  # it may be dead
        has_met_nan = has_met_nan or bool(signs.nan_loss_among(computed, namespace))
        has_met_nan = has_met_nan or signs.has_nan_weights(namespace)
    check = Check(training.index, training.follows_training, has_met_nan)
    summary = FailureSummary(Error(CHECK, ""), training.position, False, (), None, False, check=check)
    yield Runner(summary, history, namespace, fingerprints, "cpu")
    weights = {}
    with contextlib.suppress(RuntimeError), reading_the_gpu(True):
        weights = signs.healthy_weights(namespace) if has_met_nan else {}
    if weights:
        yield Runner(summary, history, ChainMap({KEPT_WEIGHTS: weights}, namespace), fingerprints, "cpu")  # type: ignore[arg-type]


def outcome_of_a_check(rerun: Rerun, found: Report | None, summary: FailureSummary) -> str:
    if found and found.findings:
        return found.findings[0].headline
    if rerun.outcome != "passed":
        return say("The check of the training could not be completed")
    if summary.check and summary.check.has_met_nan:
        return say("Your training met a NaN, and the check did not: it may come later, or only on the GPU")
    return say("The check found nothing wrong with the training")
