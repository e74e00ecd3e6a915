"""Which batch an operand came from in a rerun, and which rows of the dataset put the bad values into it."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dltriage.capture.failure import Batch, Observer
from dltriage.mismatch.survey import by_row, fields_of, holds_offenders
from dltriage.origin.alterations import picked_column
from dltriage.origin.feeds import is_driver
from dltriage.origin.paths import ELEMENT, Path, first_field, inside, same_field
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tracer import Tracer
from dltriage.probes.objects import is_trusted
from dltriage.probes.tally import Tally, shape_of, tally_of
from dltriage.probes.tensors import is_module


@dataclass
class FailingBatch:
    batch: Batch
    field: Path
    rows: list[Any]
    column: int | None = None  # where the operand is only one of the field's


def failing_batch(observer: Observer, operand: Any, trail: Trail, failing: Tally) -> FailingBatch | None:
    """The earliest recent batch that holds the offenders in a field from which the operand comes.

    The rerun sees that for tensors. Where the values went through lists or NumPy, the trail has to say.
    """
    behind = observer.fields_behind(operand)
    is_computed = any(is_module(step.callee) or step.callee_name == "argmax" for step in trail)
    if not behind and (is_computed or observer.is_made_up(operand)):
        return None
    wanted = [inside(step.path) for step in trail if step.callee_name.endswith("DataLoader")]
    keys = {key for step in trail.steps if (key := first_field(step.path))}
    batches = observer.recent_batches()
    for batch in [batch for batch in batches if behind or batch.loader is batches[-1].loader]:
        found = [
            (path, tensor)
            for path, tensor in fields_of(batch.data)
            if ((batch.serial, path) in behind if behind else _is_followed(path, wanted, keys))
            and (tally := tally_of(tensor, failing.bounds))
            and holds_offenders(tally, failing)
        ]
        if found:
            path, tensor = min(
                found,
                key=lambda pair: (
                    not _is_followed(pair[0], wanted, keys),
                    abs(math.prod(pair[1].shape) - failing.size),
                ),
            )
            tally, column = Tally(failing.bounds), _column_taken(trail, operand, tensor)
            tally.add_rows(by_row(tensor, len(batch.rows), column))
            return FailingBatch(
                batch, path, [batch.rows[at] for at in tally.bad_rows] if tally.rows == len(batch.rows) else [], column
            )
    return None


def _column_taken(trail: Trail, operand: Any, tensor: Any) -> int | None:
    """0 for the operand `batch[:, 0]`."""
    at = next((at for step in trail if (at := picked_column(step)) is not None), None)
    *rest, count = shape_of(tensor) or (0,)
    return at if at is not None and -count <= at < count and shape_of(operand) == tuple(rest) != () else None


def _is_followed(path: Path, wanted: list[Path], keys: set[str]) -> bool:
    if key := first_field(path):
        return any(same_field(key, other) for other in keys) or any(not first_field(other) for other in wanted)
    return not wanted or any(other[: len(path)] == path or not other or other[0] is ELEMENT for other in wanted)


def rows_by_position(batch: Batch, tally: Tally | None, steps: Iterable[Step]) -> list[Any]:
    """The dataset rows behind an operand's bad rows, where it has one row for each sample, in the batch's order."""
    is_sorted = any(re.search(r"(?<!enforce_)sort", step.origin.source) for step in steps)
    if tally is None or tally.rows != len(batch.rows) or is_sorted:
        return []
    return [batch.rows[at] for at in tally.bad_rows]


def batch_with_nan(tracer: Tracer, observer: Observer, failing: Tally) -> FailingBatch | None:
    """The latest batch, where a model made NaN of some of its samples. A trainer may have fetched a later one."""
    for batch in observer.recent_batches()[-1:]:
        if not any(map(is_driver, tracer.frames)) and (loop := _loop_over(tracer, batch.loader)):
            rows = rows_by_position(batch, failing, tracer.trace(loop))
            return FailingBatch(batch, (), rows) if 0 < len(rows) < failing.rows else None
    return None


def _loop_over(tracer: Tracer, loader: Any) -> Step | None:
    """What a running loop of the user's goes over, if that is a plain DataLoader, which fetches nothing ahead."""
    for running in tracer.running() if is_trusted(loader) else ():
        loops = (node for node in running.source.ancestors(running.node) if isinstance(node, ast.For))
        for node in (node for loop in loops for node in ast.walk(loop.iter)):
            if running.scope.evaluate(node) is loader:
                return Step(node, running.scope, (ELEMENT,))
    return None
