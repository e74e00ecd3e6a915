"""Record the torch calls that the invariants look at: models, losses, lookups, and the call that failed."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_map

from dltriage.judge.invariants.axes import RESHAPES
from dltriage.judge.recording import Call, Place, Site
from dltriage.probes.operators import Check, operator_named
from dltriage.rerun.child.marks import LOSS, Marks, only_looking, tensors_in
from dltriage.rerun.child.saved_weights import record_loads
from dltriage.rerun.child.trial.crossings import Crossings
from dltriage.rerun.child.trial.learning import Learning
from dltriage.rerun.child.trial.models import Models
from dltriage.rerun.child.trial.passes import record_passes
from dltriage.rerun.child.trial.recorder import Recorder
from dltriage.rerun.protection.wrapping import called_by_user

MASKED = -1e4  # and below, a score is not meant to count
_COMPARISONS = ("eq", "ne", "ge", "gt", "lt", "le")
_OWN_ACTIVATIONS = {"binary_cross_entropy_with_logits": "SigmoidBackward", "cross_entropy": "SoftmaxBackward"}


@dataclass
class _Operation:
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: list[Any]
    site: Site
    number: int
    checks: list[Check]


class Operations:
    def __init__(self, recorder: Recorder, marks: Marks) -> None:
        self._recorder, self._recording, self._marks = recorder, recorder.recording, marks
        recorder.copier.is_invented = lambda tensor: bool(marks.of(tensor).invented)
        self._learning, self._crossings = Learning(recorder), Crossings(marks)
        self._models = Models(recorder, self._learning)
        self._first_crossing: Call | None = None
        self._raised: Exception | None = None
        self._has_gone_on = False
        record_passes(recorder)
        record_loads(recorder.recording, self._learning.taught)

    def finish(self) -> None:
        self._recorder.is_over, self._recording.ends_without_gradients = True, not torch.is_grad_enabled()
        self._learning.finish()
        self._models.finish()
        ended_with = self._recorder.ended_with
        if not self._has_gone_on and all(error is not self._raised for error in ended_with):  # its code handled that
            self._recording.failed = None if ended_with else self._first_crossing

    def run(self, compute: Callable[..., Any], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._recorder.is_over or torch.jit.is_tracing():  # there even a size is a tensor
            return compute(args, kwargs)
        operation, call = self._operation(name, args, kwargs), None
        with only_looking():
            call = self._before(operation)
        try:
            result = compute(args, kwargs)
        except Exception as error:
            if self._recorder.baseline:
                raise
            call, broken = self._failure(operation, error)
            if not broken:
                raise
            result = compute(*tree_map(functools.partial(_within_bounds, broken), (args, kwargs)))
        with only_looking():
            self._after(operation, call, result)
        return result

    def _operation(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Operation:
        operator, tensors = operator_named(name), list(tensors_in((*args, *kwargs.values())))
        weights = (self._learning.name_of(tensor) for tensor in tensors if isinstance(tensor, torch.nn.Parameter))
        site, number = self._recorder.visit("loss" if LOSS.search(name) else name, next(weights, ""))
        checks = [check for check in operator.checks(operator.bind(args, kwargs)) if torch.is_tensor(check.value)]
        return _Operation(name, args, kwargs, tensors, site, number, checks)

    def _before(self, operation: _Operation) -> Call | None:
        name, site = operation.name, operation.site
        if crossing := self._crossings.error_in(name, operation.args, operation.tensors):
            self._recording.crossings.setdefault(site.line, crossing)
            self._first_crossing = self._first_crossing or self._described(operation, [], is_decisive=True)
        if name == "backward":
            self._learning.note_backward(site, operation.tensors[0])
        is_decisive = self._recorder.answers_to_the_failure(site, operation.number)
        if operation.checks or site.kind == "loss" or is_decisive:
            call = self._described(operation, operation.checks, is_decisive)
            self._recorder.keep(call, is_decisive)
            return call
        return None

    def _failure(self, operation: _Operation, error: Exception) -> tuple[Call, list[Check]]:
        """With the checks that values have failed: the run goes on past those."""
        is_about_range = operator_named(operation.name).is_range_error(str(error))
        broken = [check for check in operation.checks if is_about_range and _offends(check).any()]
        call = self._described(operation, broken, is_decisive=not self._has_gone_on)
        self._recorder.keep(call, is_decisive=not self._has_gone_on)
        if not self._has_gone_on:
            self._recording.failed, self._raised, self._has_gone_on = call, error, bool(broken)
            if broken:
                self._recorder.on_going_on()
        return call, broken

    def _described(self, operation: _Operation, checks: list[Check], is_decisive: bool) -> Call:
        operator, is_loss = operator_named(operation.name), operation.site.kind == "loss"
        names = (*(("input", "target") if is_loss else operator.parameters), *map(str, range(16)))
        given = {**dict(zip(names, operation.args, strict=False)), **operation.kwargs}
        wanted = {name: given.get(name) for name in (names[:2] if is_loss else given if is_decisive else ())}
        call = Call(operation.site, operation.number, operator.name, {}, torch.is_grad_enabled())
        if checks:
            call.family, call.checked, call.bounds = operator.family, checks[0].operand, checks[0].bounds
            wanted[checks[0].operand] = checks[0].value
        for name, value in wanted.items():
            if any(not isinstance(item, torch.nn.Parameter) for item in tensors_in([value])):
                parts = tuple(value) if type(value) is list else value
                call.operands |= self._recorder.copier.fields(parts, name, is_decisive)
        weights = (tensor for tensor in operation.tensors if isinstance(tensor, torch.nn.Parameter))
        call.weights = frozenset(map(self._learning.name_of, weights))
        made_by = type(getattr(given.get("input"), "grad_fn", None)).__name__
        call.is_activated = made_by.startswith(_OWN_ACTIVATIONS.get(operator.name, "\0"))
        self._models.describe(call)
        return call

    def _after(self, operation: _Operation, call: Call | None, result: Any) -> None:
        name, tensors = operation.name, operation.tensors
        self._crossings.note((*operation.args, *operation.kwargs.values()), tensors, result)
        # A target is meant to be a constant.
        self._learning.cuts.note_call(
            name, operation.args[:1] if operation.site.kind == "loss" else operation.args, result
        )
        if call:
            call.is_reduced = not torch.is_tensor(result) or not result.dim()
            _watch_gradient(call, result)
        if tensors and not (tensors[0].is_nested or tensors[0].is_meta) and tensors[0].layout == torch.strided:
            self._note(name.strip("_"), operation.site.line, tensors[0], operation.args, result)

    def _note(self, name: str, line: Place, first: Any, args: tuple[Any, ...], result: Any) -> None:
        recording, mark = self._recording, self._marks.of(first)
        if self._models.is_running and (first.is_cuda or mark.on_gpu):
            recording.uses_gpu.add(self._recorder.statement)
        if name in RESHAPES and called_by_user():
            recording.reshapes.add((line, tuple(first.shape), tuple(result.shape)))
        elif mark.invented or not first.numel() or not first.dim():
            return
        elif name.endswith("softmax"):
            top = first.amax(-1)
            recording.blind_rows |= {line} if ((top <= MASKED) & top.isfinite()).any() else set()
        elif name in _COMPARISONS and type(args[-1]) is int and not first.is_floating_point():
            low, high = int(first.min()), int(first.max())
            if args[-1] in (low, high) and name in ("eq", "ne"):
                recording.tested_markers.add((line, args[-1]))
            elif low < 0 and name not in ("eq", "ne"):
                recording.tested_markers.add((line, low))


def _watch_gradient(call: Call, result: Any) -> None:
    if not (call.values and call.values.is_whole and torch.is_tensor(result) and result.grad_fn and result.numel()):
        return
    shape = call.values.shape

    def note(gradient: Any) -> None:
        with only_looking(), torch._C.DisableTorchFunction():
            if gradient is not None:
                call.felt = (gradient != 0).reshape(math.prod(shape), -1).any(1).cpu().numpy()

    if tuple(result.shape[: len(shape)]) == shape:
        result.register_hook(note)


def _offends(check: Check) -> Any:
    value, bounds = check.value.detach(), check.bounds
    good = (value >= bounds.low) & (value <= bounds.high) & value.isfinite()
    return ~(good if bounds.ignored is None else good | (value == bounds.ignored))


def _within_bounds(broken: list[Check], value: Any) -> Any:
    check = next((check for check in broken if check.value is value), None)
    return value if check is None else value.masked_fill(_offends(check), 0.5 if value.is_floating_point() else 0)
