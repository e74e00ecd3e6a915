"""Find the tensor operation that raised, with its arguments, in the frames that it left behind."""

from __future__ import annotations

import ast
import builtins
from dataclasses import dataclass
from typing import Any

from dltriage.history.frames import Frame
from dltriage.history.syntax import argument, callee_name
from dltriage.probes.evaluate import evaluate
from dltriage.probes.objects import UNKNOWN, class_name
from dltriage.probes.operators import (
    OPERATORS,
    Check,
    Operator,
    OwnCheck,
    Refusal,
    operator_named,
    own_check,
    paddle_operator,
)
from dltriage.probes.tally import FINITE
from dltriage.probes.tensors import is_tensor

_PADDLE_FUNCTIONS = ("paddle.nn.functional", "paddle.tensor")


@dataclass
class Operation:
    operator: Operator
    arguments: dict[str, Any]  # by parameter name; UNKNOWN where a temporary value is gone
    frame: Frame  # whose running expression is the call
    written: dict[str, ast.expr] | None = None  # where that expression is a `raise`

    def expression(self, parameter: str) -> ast.expr | None:
        """How the argument for `parameter` is written in the call."""
        return (self.written or _written_arguments(self.frame, self.operator)).get(parameter)


def find_operation(
    frames: list[Frame], observed: tuple[str, Any, Any] | None = None, refusal: Refusal | None = None
) -> Operation | None:
    """`observed` is the name and the arguments of the call, where a rerun saw it fail."""
    functional = next((frame for frame in frames if _is_checked_function(frame)), None)
    if functional and functional.caller:
        operator = OPERATORS[functional.name]
        return Operation(operator, dict(functional.locals), _skip_dispatch(functional.caller))
    for frame in frames:
        if frame.module.startswith(_PADDLE_FUNCTIONS) and frame.caller and (checked := paddle_operator(frame.name)):
            named = {checked.keywords.get(key, key): value for key, value in frame.locals.items()}
            return Operation(
                checked, {"dim": 0, **named} if checked.family == "index" else named, _skip_dispatch(frame.caller)
            )
    if not frames:
        return None
    frame = _skip_dispatch(frames[-1])
    if observed:
        operator = operator_named(observed[0])
        return Operation(operator, operator.bind(*observed[1:]), frame)
    name = _operation_name(frame.node)
    operator = operator_named(name)
    arguments = {key: value_in(frame, node) for key, node in _written_arguments(frame, operator).items()}
    is_as_written = operator.name.endswith("item__") and any(operator.checks(arguments))  # with all its axes
    if refusal and not is_as_written:
        return Operation(refusal.operator, dict(refusal.arguments), frame)
    if not name:
        return None
    receiver = arguments.get("input", UNKNOWN)
    return Operation(operator, arguments, frame) if receiver is UNKNOWN or is_tensor(receiver) else None


def find_loss(frames: list[Frame], loss: Any) -> Operation:
    """The call that was given a loss which is not finite."""
    operator = OwnCheck(
        "backward", "probability", ("input",), lambda given: iter([Check("input", given["input"], FINITE)])
    )
    return Operation(operator, {"input": loss}, _skip_dispatch(frames[-1]))


def find_own_check(frame: Frame) -> Operation | None:
    """Where a library raised because a tensor's largest value is beyond a size."""
    guard = frame.source.enclosing(frame.node, ast.If) if frame.source and frame.node and not frame.is_users else None
    if guard is None or not isinstance(guard.body[0], ast.Raise) or guard.orelse:
        return None
    match guard.test.values[-1] if isinstance(getattr(guard.test, "op", None), ast.And) else guard.test:  # type: ignore[attr-defined]
        case ast.Compare(
            left=ast.Call(func=ast.Attribute(value=ast.Name() as tensor, attr="max")),
            ops=[ast.Gt() | ast.GtE() as sign],
            comparators=[bound],
        ) if is_tensor(value := value_in(frame, tensor)) and type(size := value_in(frame, bound)) is int:
            operator = own_check(tensor.id, size - isinstance(sign, ast.GtE))
            return Operation(operator, {tensor.id: value}, frame, {tensor.id: tensor})
    return None


def value_in(frame: Frame, node: ast.AST) -> Any:
    def lookup(name: str) -> Any:
        if name in frame.lost_names:
            return UNKNOWN
        return next((names[name] for names in (frame.locals, frame.globals, vars(builtins)) if name in names), UNKNOWN)

    return evaluate(node, lookup)


def _is_checked_function(frame: Frame) -> bool:
    return frame.module == "torch.nn.functional" and frame.name in OPERATORS


def _skip_dispatch(frame: Frame) -> Frame:
    """Go up past the frames that only hand a call on to a torch mode or to its kernel."""
    while frame.caller and (
        frame.name in ("__torch_function__", "handle_torch_function")
        or frame.module in ("torch.nn.functional", "torch._tensor", "torch.functional")
        or frame.package == "dltriage"
        or frame.module.startswith(("paddle.utils", "paddle.base", "decorator", *_PADDLE_FUNCTIONS))
    ):
        frame = frame.caller
    return frame


def _operation_name(node: ast.AST | None) -> str:
    if isinstance(node, ast.Subscript):
        return "__getitem__" if isinstance(node.ctx, ast.Load) else "__setitem__"
    return callee_name(node)


def _written_arguments(frame: Frame, operator: Operator) -> dict[str, ast.expr]:
    node = frame.node
    if isinstance(node, ast.Subscript):
        return {"input": node.value, "index": node.slice}
    if not isinstance(node, ast.Call):
        return {}
    written: dict[str, ast.expr] = {
        operator.keywords.get(item.arg, item.arg): item.value for item in node.keywords if item.arg
    }
    parameters = operator.parameters
    if isinstance(node.func, ast.Attribute) and class_name(value_in(frame, node.func.value)) != "module":
        written[parameters[0]], parameters = node.func.value, parameters[1:]
    for position, name in enumerate(parameters):
        if found := argument(node, position, name):
            written[name] = found
    return written
