"""Which operation first made the NaN or infinity in an operand."""

from __future__ import annotations

import ast

from dltriage.capture.failure import Birth
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import UNKNOWN, is_a
from dltriage.probes.tally import FINITE, NOT_ZERO, fully_masked_rows, shape_of, tally_of
from dltriage.probes.tensors import is_module, layout_of
from dltriage.rules.inquiry.census import Census, stored_censuses
from dltriage.rules.inquiry.violation import Violation

_SIGNS = {ast.Div: "div", ast.Mult: "mul", ast.Add: "add", ast.Sub: "sub", ast.Pow: "pow"}


def first_birth(violation: Violation) -> list[tuple[Birth, Step]]:
    """The operation that made the NaN, then the one that made the infinity behind it. Empty if unknown."""
    found, birth = [], violation.witness.birth_of(violation.check.value) if violation.witness else None
    while birth:
        scope = violation.tracer.scope_of(birth.frame) if birth.frame else None
        if scope and birth.frame and birth.frame.node:
            live = next((step for step in violation.trail if step.node is birth.frame.node), None)
            found.append((birth, live or Step(birth.frame.node, scope)))
        birth = birth.after
    if found and found[-1][0].operation not in ("tensor", "as_tensor", "asarray"):
        return found
    return _by_evaluation(violation.trail) or _by_evaluation(violation.tracer.inputs_of(violation.trail))[-1:]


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


def _by_evaluation(trail: Trail) -> list[tuple[Birth, Step]]:
    """From live values, NumPy's and pandas' too: the steps whose result is worse than their operands."""
    found: list[tuple[Birth, Step]] = []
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
                Birth(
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


def data_with_gaps(violation: Violation) -> Census | None:
    """The largest stored input that holds NaN or infinity of its own."""
    trail = violation.tracer.inputs_of(violation.trail) if violation.check.operand == "input" else violation.trail
    found = [census for census in stored_censuses(trail, FINITE) if 0 < census.tally.bad < census.tally.size]
    return max(found, key=lambda census: census.tally.size, default=None)
