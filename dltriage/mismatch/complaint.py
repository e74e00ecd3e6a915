"""Errors that only tell that training has gone wrong: the user's own check, anomaly mode, or a metric given NaN."""

from __future__ import annotations

import ast
import re

from dltriage.capture.failure import Failure
from dltriage.history.training import latest_training

_OF_TRAINING = re.compile(r"(?i)loss|\bnan\b|isnan|finite|diverg|acc\b|accura|overfit|grad|\b(mse|mae|f1|auc|r2)\b")
_OF_ANOMALY_MODE = re.compile(r"returned nan values|norm of order .* is non-finite|Input (\w+ )?contains NaN")


def is_a_complaint(failure: Failure) -> bool:
    frames = failure.user_frames
    if failure.framework != "torch" or failure.is_device_assert or not frames or failure.observer:
        return False
    source, node = frames[-1].source, frames[-1].node
    statement = source.statement_of(node) if source and node and frames[-1] is failure.frames[-1] else None
    guard = source.parent(statement) if source and isinstance(statement, ast.Raise) else statement
    condition = ast.unparse(guard.test) if isinstance(guard, (ast.Assert, ast.If)) else ""
    is_own = isinstance(statement, (ast.Assert, ast.Raise)) and not re.search(r"shape|size|dtype|dim|device", condition)
    is_own = is_own and _OF_TRAINING.search(f"{condition} {failure.error.message}") is not None
    return (is_own or _OF_ANOMALY_MODE.search(failure.message) is not None) and latest_training(
        failure.history
    ) is not None


def speaks_of_nan(failure: Failure) -> bool:
    lines = failure.short_traceback()[-2:]
    return re.search(r"(?i)\bnan\b|isnan|finite", " ".join([failure.error.message, *lines])) is not None
