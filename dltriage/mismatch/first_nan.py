"""Which operation first made the NaN or infinity in an operand."""

from __future__ import annotations

import ast

from dltriage.capture.failure import FirstNaN
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.survey import Survey, stored_surveys
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import UNKNOWN, is_a
from dltriage.probes.tally import FINITE, NOT_ZERO, fully_masked_rows, shape_of, tally_of
from dltriage.probes.tensors import is_module, layout_of

_SIGNS = {ast.Div: "div", ast.Mult: "mul", ast.Add: "add", ast.Sub: "sub", ast.Pow: "pow"}


def find_first_nans(mismatch: RangeMismatch) -> list[tuple[FirstNaN, Step]]:
    """The operation that made the NaN, then the one that made the infinity behind it. Empty if unknown."""
    found, first_nan = [], mismatch.observer.first_nan_of(mismatch.check.value) if mismatch.observer else None
    while first_nan:
        scope = mismatch.tracer.scope_of(first_nan.frame) if first_nan.frame else None
        if scope and first_nan.frame and first_nan.frame.node:
            live = next((step for step in mismatch.trail if step.node is first_nan.frame.node), None)
            found.append((first_nan, live or Step(first_nan.frame.node, scope)))
        first_nan = first_nan.after
    if found and found[-1][0].operation not in ("tensor", "as_tensor", "asarray"):
        return found
    return _by_evaluation(mismatch.trail) or _by_evaluation(mismatch.tracer.inputs_of(mismatch.trail))[-1:]


def operands_of(step: Step) -> list[ast.expr]:
    node = step.node
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.AugAssign):
        return [node.target, node.value]
    if not isinstance(node, ast.Call):
        return []
    is_method = isinstance(node.func, ast.Attribute) and not is_a(
        step.scope.evaluate(node.func.value), "builtins.module"
    )
    return [node.func.value, *node.args] if is_method and isinstance(node.func, ast.Attribute) else node.args


def _by_evaluation(trail: Trail) -> list[tuple[FirstNaN, Step]]:
    """From live values, NumPy's and pandas' too: the steps whose result is worse than their operands."""
    found: list[tuple[FirstNaN, Step]] = []
    for step in trail:
        name = step.callee_name or _SIGNS.get(type(getattr(step.node, "op", None)), "")  # type: ignore[arg-type]
        result = tally_of(step.value, FINITE) if name and shape_of(step.value) and not _is_composite(step) else None
        if not result or not result.bad:
            continue
        layout, values = layout_of(step.value), [step.scope.evaluate(node) for node in operands_of(step)]
        inputs = [tally_of(value, FINITE) for value in values if shape_of(value) or value is UNKNOWN]
        if not inputs or any(tally is None or tally.nans or (tally.bad and not result.nans) for tally in inputs):
            continue
        masked = fully_masked_rows(values[0], -1) if "softmax" in name else 0
        found.append(
            (
                FirstNaN(
                    name,
                    None,
                    [tally_of(value, NOT_ZERO) for value in values],
                    layout.dtype if layout else "array",
                    result.nans > 0,
                    masked,
                ),
                step,
            )
        )
        if not any(tally and tally.bad for tally in inputs):
            return found
    return []


def _is_composite(step: Step) -> bool:
    """A layer or a function of the user's is many operations, and any of them may be the first."""
    return is_module(step.callee) or any(inner.scope.function is not step.scope.function for inner in step.children)


def data_with_gaps(mismatch: RangeMismatch) -> Survey | None:
    """The largest stored input that holds NaN or infinity of its own."""
    trail = mismatch.tracer.inputs_of(mismatch.trail) if mismatch.check.operand == "input" else mismatch.trail
    found = [survey for survey in stored_surveys(trail, FINITE) if 0 < survey.tally.bad < survey.tally.size]
    return max(found, key=lambda survey: survey.tally.size, default=None)
